import { html } from 'lit-html';
import { isOnnx } from '../state';
import { accuracy } from './accuracy';
import { evidenceChoices } from './evidence';
import { verdict } from './verdict';
import type { View } from './view';

export function costSection(view: View) {
  const { model } = view;
  const otherwise = html`<p id="cost">Outputs are compared for plain ONNX models. The table has the error of each tensor.</p>`;
  return html`<section>
    <h2>What it costs</h2>
    ${model.origin === 'sample' ? accuracy(view) : isOnnx(model) ? [verdict(view), evidenceChoices(view)] : otherwise}
  </section>`;
}
