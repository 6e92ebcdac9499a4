// Where a run's time goes, and the race with onnxruntime-web.
import { html, nothing } from 'lit-html';
import { duration, percent, withFullStop } from '../format';
import type { Output, Result } from '../results';
import { tableOf } from './verdict';
import { PENDING, type View } from './view';

const MOST_OPERATORS = 8;

function timesOf({ value }: Result<Output<'timeModel'>>): string {
  if (!value) return PENDING;
  if (!value.times) return `it did not run: ${withFullStop(String(value.failure))}`;
  return `the first answer after ${duration(value.times.firstAnswerMs)}, and then ${duration(value.times.runMs)} a run.`;
}

export function speedSection({ store, state, model, figures: { graph, timing, race } }: View) {
  if (!graph) return nothing;
  const { runs, reason = '' } = model.runnability ?? {};
  const operators = timing.value?.times?.operators ?? [];
  const total = operators.reduce((all, { milliseconds }) => all + milliseconds, 0);
  const rows = operators
    .slice(0, MOST_OPERATORS)
    .map(({ operator, milliseconds }) => [
      operator,
      duration(milliseconds),
      percent(milliseconds / total),
    ]);
  const inputs = state.samples && !state.task && !model.packed ? 'your samples' : 'made-up inputs';
  return html`<section class="wide">
    <h2>Speed on this device</h2>
    <p id="speed">The .tpz on ${runs ? 'tensorpress/run' : 'onnxruntime-web'}: ${timesOf(timing)}</p>
    ${runs ? nothing : html`<p id="lacking" class="note">${withFullStop(reason)}</p>`}
    <p id="race">
      ${state.races ? `Before, on onnxruntime-web: ${timesOf(race)}` : html`<button type="button" id="start-race" @click=${() => store.change({ races: true })}>Race onnxruntime-web</button>`}
    </p>
    ${total > 0 ? tableOf('operators', 'The time by operator', [['operator', 'a run', 'share'], ...rows]) : nothing}
    <p class="note">${graph.path} on ${inputs}, on one thread, from a cold start.</p>
  </section>`;
}
