import { html, nothing } from 'lit-html';
import { call } from '../call';
import { kernelFigures, modelFigures } from '../figures';
import { plural, size } from '../format';
import { zipBytesOf } from '../setting';
import type { OpenedModel } from '../state';
import type { Store } from '../store';
import { answersSection } from './answers';
import { filePicker } from './controls';
import { costSection } from './cost';
import { gainSection } from './gain';
import { kernelSections } from './kernels';
import { sizeSection } from './sizes';
import { speedSection } from './speed';
import { statusBar } from './status';
import { takeAwaySection } from './take-away';
import { detailSection, tableSection } from './tensors';

const MOST_LISTED = 200;

/** A browser leaves links out of a folder without a word, so the user must see what came. */
const listingOf = ({ listing, origin }: OpenedModel) =>
  html`<details id="listing" class="note">
    <summary>${plural(listing.length, 'file')} opened${origin === 'folder' ? '. Browsers leave out linked files' : ''}</summary>
    <ul>${listing.slice(0, MOST_LISTED).map(([path, bytes]) => html`<li>${path}, ${size(bytes)}</li>`)}</ul>
  </details>`;

function openSection(store: Store) {
  const { model } = store.state;
  const open = (id: string, label: string, isFolder: boolean) =>
    filePicker(id, label, (files) => store.open('model', () => files), { isFolder });
  function fetchModel(event: SubmitEvent) {
    event.preventDefault();
    const address = String(
      new FormData(event.currentTarget as HTMLFormElement).get('address'),
    ).trim();
    void store.open('model', (context) => call('download', address, context));
  }
  const { format, tensors = [] } = model?.info ?? {};
  const about =
    tensors.length > 0
      ? `${format}, ${plural(tensors.length, 'tensor')}`
      : 'No tensors were found, so this file is compressed exactly. For more, export the model as ONNX or safetensors.';
  return html`<section>
    <h2>Try your own model</h2>
    <p>Drop it anywhere on this page: ONNX, safetensors, TFLite, TF.js, GGUF, or a folder from Hugging Face. Nothing is uploaded.</p>
    <div class="row">
      ${open('file', 'Open a file', false)} ${open('folder', 'Open a folder', true)}
      <form class="row" @submit=${fetchModel}>
        <input id="address" name="address" required aria-label="URL or Hugging Face name" placeholder="URL or Hugging Face name" />
        <button type="submit">Fetch</button>
      </form>
    </div>
    <p id="about" class="note">${model ? about : nothing}</p>
    ${model ? listingOf(model) : nothing}
  </section>`;
}

export function page(store: Store) {
  const { state } = store;
  const { model } = state;
  // The model's results are kept while the other page is shown.
  const { kernels, figures } = store.results.gather((ask) => ({
    kernels: state.page === 'kernels' ? kernelFigures(state, ask) : undefined,
    figures: model && modelFigures(state, model, ask),
  }));
  const view = figures && { store, state, model: figures.model, figures };
  const sections = view && [
    sizeSection,
    costSection,
    answersSection,
    speedSection,
    ...(view.model.info.tensors.length > 0 ? [tableSection, detailSection] : []),
    takeAwaySection,
  ];
  const tab = (name: typeof state.page, label: string) =>
    html`<button type="button" id="show-${name}" aria-pressed=${state.page === name} @click=${() => store.change({ page: name })}>${label}</button>`;
  return html`<header>
      <div>
        <h1>tensorpress</h1>
        <p>Makes a neural network download faster and answer sooner in the browser.</p>
      </div>
      <nav aria-label="Pages">${tab('model', 'Compress')} ${tab('kernels', 'Kernels')} <a href="manual/docs/guide.html">Guide</a> <a href="manual/README.html">Manual</a></nav>
    </header>
    <main>
      <div class="grid">${kernels ? kernelSections(store, kernels) : html`${view && gainSection(view)}${openSection(store)}${view && sections?.map((section) => section(view))}`}</div>
      ${statusBar(store, kernels ?? figures ?? {}, view ? zipBytesOf(state, view.model) : 0)}
    </main>`;
}
