import { html, nothing } from 'lit-html';
import { keyed } from 'lit-html/directives/keyed.js';
import { commandFor } from '../command';
import { size } from '../format';
import { loaderFor } from '../loader';
import type { Output } from '../results';
import { packedFolderOf } from '../state';
import { filePicker, given, notes } from './controls';
import { PENDING, type View } from './view';

function snippet(label: string, text: string) {
  async function copy(event: Event) {
    const button = event.currentTarget as HTMLElement;
    button.textContent = await navigator.clipboard.writeText(text).then(
      () => 'Copied',
      () => 'Select it',
    );
    button.ariaLabel = `${button.textContent}: the ${label}`;
  }
  // A new text gets a new button, which has not copied it.
  return keyed(
    text,
    html`<div class="snippet"><pre>${text}</pre><button type="button" aria-label="Copy the ${label}" @click=${copy}>Copy</button></div>`,
  );
}

// A download that has begun must outlive its link.
const URL_LIFE_MS = 60_000;

function save(name: string, file: Blob): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFE_MS);
}

export const downloadButton = (id: string, bundle: Output<'bundle'> | undefined) =>
  html`<button type="button" id=${id} class="primary" ?disabled=${!bundle} @click=${() => bundle && save(bundle.name, bundle.file)}>Download ${bundle ? `${bundle.name} (${size(bundle.file.size)})` : PENDING}</button>`;

function updateChoice({ store, state: { shipped }, model, figures: { packed, update } }: View) {
  const picker = filePicker(
    'shipped',
    'Open the .tpz that you shipped',
    (files) => store.open('shipped', () => files),
    { isFolder: packedFolderOf(model) !== undefined },
  );
  const hasNone = packed.value && Object.keys(packed.value.updates).length === 0;
  const note = !shipped
    ? 'Is this a new version? Those who hold the last one need only an update.'
    : hasNone
      ? `An update from ${shipped.name} would not pay.`
      : 'Upload both downloads into one folder. The loading code below finds the update, and new users get the whole file. To try the update, open it here together with the .tpz that you shipped.';
  return html`<p id="update-note">${note}</p>
    <p class="row">
      ${shipped && !hasNone ? downloadButton('download-update', update.value) : nothing}
      ${shipped ? given('shipped', shipped.name, () => store.change({ shipped: undefined })) : picker}
    </p>`;
}

export function takeAwaySection(view: View) {
  const { state, model, figures } = view;
  const { command, chores } = commandFor(state, model, figures.setting, figures.isCalibrated);
  return html`<section class="wide">
    <h2>Use it in your project</h2>
    ${model.packed ? nothing : updateChoice(view)}
    <div id="snippets">
      ${model.packed ? nothing : [notes('chores', chores), snippet('command', command)]}
      ${snippet('loading code', loaderFor(model, state.task))}
    </div>
  </section>`;
}
