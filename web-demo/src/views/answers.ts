import { html, nothing } from 'lit-html';
import { tableOf } from './verdict';
import type { View } from './view';

export function answersSection({ figures }: View) {
  const { answers = [], names = [] } = figures.verdict.value ?? {};
  if (answers.length === 0) return nothing;
  return html`<section class="wide">
    <h2>Answers</h2>
    <p class="note">Those that differ most come first.</p>
    ${tableOf('answers', 'Answers', [['input', 'original', ...names], ...answers])}
  </section>`;
}
