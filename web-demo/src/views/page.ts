import { html, nothing } from 'lit-html';
import { call } from '../call';
import { kernelFigures, modelFigures } from '../figures';
import { plural } from '../format';
import { zipBytesOf } from '../setting';
import type { Store } from '../store';
import { answersSection } from './answers';
import { filePicker } from './controls';
import { costSection } from './cost';
import { kernelSections } from './kernels';
import { sizeSection } from './sizes';
import { statusBar } from './status';
import { takeAwaySection } from './take-away';
import { detailSection, tableSection } from './tensors';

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
  return html`<section class="wide">
    <div class="row">
      <h2 id="name">${model?.origin === 'sample' ? 'The sample: a Fashion-MNIST classifier' : (model?.name ?? 'No model yet')}</h2>
      ${open('file', 'Open a file', false)} ${open('folder', 'Open a folder', true)}
      <form class="row" @submit=${fetchModel}>
        <input id="address" name="address" required aria-label="URL or Hugging Face name" placeholder="URL or Hugging Face name" />
        <button type="submit">Fetch</button>
      </form>
    </div>
    <p id="about" class="note">${model ? about : nothing}</p>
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
    ...(view.model.info.tensors.length > 0 ? [tableSection, detailSection] : []),
    takeAwaySection,
  ];
  const tab = (name: typeof state.page, label: string) =>
    html`<button type="button" id="show-${name}" aria-pressed=${state.page === name} @click=${() => store.change({ page: name })}>${label}</button>`;
  return html`<header>
      <div>
        <h1>tensorpress</h1>
        <p>Drop a model, move the slider, see what it costs. Nothing is uploaded.</p>
      </div>
      <nav aria-label="Pages">${tab('model', 'Compress')} ${tab('kernels', 'Kernels')}</nav>
    </header>
    <main>
      <div class="grid">${kernels ? kernelSections(store, kernels) : html`${openSection(store)}${view && sections?.map((section) => section(view))}`}</div>
      ${statusBar(store, kernels ?? figures ?? {}, view ? zipBytesOf(state, view.model) : 0)}
    </main>`;
}
