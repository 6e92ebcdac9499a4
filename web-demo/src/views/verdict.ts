// The verdict of `tensorpress check`, on the user's samples.
import { html, nothing } from 'lit-html';
import { plural, withFullStop } from '../format';
import { warningNotes } from './controls';
import type { View } from './view';

/** The first row holds the titles. */
export const tableOf = (id: string, label: string, [titles, ...rows]: string[][]) =>
  html`<div class="scroll" tabindex="0" role="region" aria-label=${label}>
    <table id=${id}>
      <thead><tr>${titles.map((title) => html`<th>${title}</th> `)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td> `)}</tr>`)}</tbody>
    </table>
  </div>`;

const transposed = (rows: string[][]) => rows[0].map((_, i) => rows.map((row) => row[i]));

export function verdict({ state, figures }: View) {
  const { value, problem } = figures.verdict;
  const refusal = (figures.isCalibrated ? figures.packed.problem : undefined) ?? problem;
  if (!value) {
    const waiting = state.samples
      ? 'The error at this setting is not known yet.'
      : "Give samples to compare its outputs with the original's.";
    return html`<p id="cost">${refusal ? `No verdict: ${withFullStop(refusal.message)}` : waiting}</p>`;
  }
  const { samples, graphs, lead, outputs, footnote, warnings } = value;
  return html`<p id="cost">Against ${graphs.join(' and ')}, on ${plural(samples, figures.isCalibrated ? 'held-out sample' : 'sample')}:</p>
    ${tableOf('comparison', 'The verdict', transposed(lead.rows))}
    ${footnote ? html`<p class="note">${footnote}</p>` : nothing}
    <details><summary>Each output</summary>${tableOf('outputs', 'Each output', outputs.rows)}</details>
    ${warningNotes('sample-warnings', warnings)}`;
}
