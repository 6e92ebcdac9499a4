import { html, nothing } from 'lit-html';
import { keyed } from 'lit-html/directives/keyed.js';
import { size } from '../format';
import { commandFor, loaderFor } from '../snippets';
import { PENDING, type View } from './view';

function snippet(label: string, text: string) {
  async function copy(event: Event) {
    const button = event.currentTarget as HTMLElement;
    button.textContent = await navigator.clipboard.writeText(text).then(
      () => 'Copied',
      () => 'Select it',
    );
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

export function takeAwaySection({ state: { samples, older }, model, figures }: View) {
  const { name, file } = figures.download.value ?? {};
  const samplesName =
    samples && 'text' in samples
      ? 'sentences.txt'
      : samples?.arrays.length === 1
        ? (samples.arrays[0] as File).name
        : 'samples';
  const extras = {
    samples: figures.isCalibrated ? samplesName : undefined,
    base: older && (older.packed ? older.name : `${older.name}.tpz`),
  };
  return html`<section class="wide">
    <h2>Take it away</h2>
    <p><button type="button" id="download" class="primary" ?disabled=${!file} @click=${() => name && file && save(name, file)}>Download ${file ? `${name} (${size(file.size)})` : PENDING}</button></p>
    <div id="snippets">${model.packed ? nothing : snippet('command', commandFor(model, figures.setting, extras))}${snippet('loading code', loaderFor(model))}</div>
  </section>`;
}
