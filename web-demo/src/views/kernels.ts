import { html } from 'lit-html';
import { live } from 'lit-html/directives/live.js';
import { type KernelFigures, LARGEST_K } from '../figures';
import { size } from '../format';
import type { Store } from '../store';
import { choice, inputOf } from './controls';
import { figure } from './picture';
import { PENDING } from './view';

const matrix = ({ name, rows }: { name: string; rows: number[][] }) =>
  html`<div class="matrix" tabindex="0" role="group" aria-label="Matrix ${name}">
    <table>
      <caption>${name}</caption>
      ${rows.map((row) => html`<tr>${row.map((value) => html`<td>${Number(value.toPrecision(4))}</td>`)}</tr>`)}
    </table>
  </div>`;

function winogradSection(store: Store, { winograd: { value } }: KernelFigures) {
  const { unit, kernel } = store.state;
  return html`<section>
    <div class="row">
      <h2>Winograd</h2>
      ${choice('unit', 'Unit', [2, 4, 6], unit, (chosen) => store.change({ unit: chosen }))}
      ${choice('kernel', 'Kernel', [3, 5, 7], kernel, (chosen) => store.change({ kernel: chosen }))}
    </div>
    <p class="note">It makes the convolutions of a picture model faster, as it needs fewer multiplications.</p>
    <p id="timing">
      ${value ? html`64 channels of 48×48, on this device: direct ${value.direct.toFixed(1)} ms, Winograd ${value.fast.toFixed(1)} ms, <strong>${(value.direct / value.fast).toFixed(1)}× as fast</strong>.` : PENDING}
    </p>
    <div id="matrices">${value?.matrices.map(matrix)}</div>
  </section>`;
}

function codingSection(store: Store, { huffman: { value: huffman }, best }: KernelFigures) {
  const found =
    best?.value &&
    `The best of 152,000 random logits, found in ${(1000 * best.value.ms).toFixed(0)} µs: ${best.value.indices.join(', ')}.`;
  return html`<section>
    <h2>Huffman codes</h2>
    <p class="note">They make a model's file smaller, as common values get shorter codes.</p>
    <p>${huffman ? `The sample's conv2.weight, rounded to ${huffman.codes.length} levels, takes ${huffman.bits.toFixed(2)} bits a weight.` : PENDING}</p>
    <pre id="codes">${huffman?.codes.map(([key, code]) => `${key.padStart(3)}  ${code}`).join('\n')}</pre>
    <div class="row">
      <h2>Top-k</h2>
      <label>k <input id="k" inputmode="numeric" .value=${live(store.state.k)} @input=${(event: Event) => store.change({ k: inputOf(event).value })} /></label>
    </div>
    <p class="note">It picks a model's answer: the best classes, or the likeliest next words.</p>
    <p id="topk">${best ? (found ?? PENDING) : `k must be a whole number from 1 to ${LARGEST_K}.`}</p>
  </section>`;
}

export const kernelSections = (store: Store, figures: KernelFigures) =>
  html`${winogradSection(store, figures)}${codingSection(store, figures)}
    <section class="wide">
      <h2>A spectrogram through Kaldi's formats</h2>
      <p class="note">They store the inputs of a speech model in one or two bytes for each value.</p>
      <div id="spectrograms" class="maps">
        ${figures.kaldi.value?.map(({ name, bytes, error, picture }) => figure(`${name}: ${size(bytes)}${error ? `, off by at most ${error.toPrecision(2)}` : ''}`, picture))}
      </div>
    </section>`;
