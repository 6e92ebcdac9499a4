// What compression costs an ONNX model, on the user's samples.
import { html, nothing } from 'lit-html';
import type { CheckResult, OutputCheck } from 'tensorpress';
import type { Picked } from '../dropped-files';
import { errorPercent, size } from '../format';
import { checkbox, filePicker } from './controls';
import { PENDING, type View } from './view';

const worstIn = ({ outputs }: CheckResult): OutputCheck =>
  outputs.reduce((a, b) => (b.relativeError > a.relativeError ? b : a));

function verdict(result: CheckResult, isCalibrated: boolean): string {
  const { name, relativeError, lengthChanged } = worstIn(result);
  const samples = `${result.samples} ${isCalibrated ? 'held-out ' : ''}sample${result.samples === 1 ? '' : 's'}`;
  if (lengthChanged) {
    const layers = Number.isFinite(relativeError)
      ? ` Its layers differ from the original's by ${errorPercent(relativeError)}.`
      : '';
    return `The output "${name}" changes its length, as speech does, so it can't be compared value by value.${layers}`;
  }
  if (!Number.isFinite(relativeError))
    return `At this setting, the output "${name}" is no longer a number. Use more bits.`;
  return `On ${samples}, ${result.outputs.length > 1 ? `the worst output, "${name}", differs` : 'the outputs differ'} from the original's by ${errorPercent(relativeError)}.`;
}

function comparison({ state: { rival }, figures: { packed, check, rivalCheck, rivalGzip } }: View) {
  if (!rival) return nothing;
  const row = (name: string, bytes?: number, result?: CheckResult) => {
    const error = result && worstIn(result).relativeError;
    return html`<tr>
      <td>${name}</td>
      <td>${bytes === undefined ? PENDING : size(bytes)}</td>
      <td>${error === undefined ? PENDING : Number.isFinite(error) ? errorPercent(error) : 'unknown'}</td>
      <td>${result ? `${Number(result.milliseconds.candidate.toPrecision(2))} ms` : PENDING}</td>
    </tr>`;
  };
  return html`<table id="comparison">
    <thead><tr><th>Model</th><th>Download</th><th>Error</th><th>A run</th></tr></thead>
    <tbody>
      ${row('this .tpz', packed.value?.info.storedBytes, check.value)}
      ${row(rival.packed ? rival.name : `${rival.name}, gzipped`, rival.packed ? rival.info.storedBytes : rivalGzip.value?.bytes, rivalCheck.value)}
    </tbody>
  </table>`;
}

function sentencesForm({ store, model: { tokenizer } }: View) {
  if (!tokenizer)
    return html`<p class="note">To paste sentences, open the model together with its tokenizer.json.</p>`;
  const use = (event: SubmitEvent) => {
    event.preventDefault();
    store.useSamples({
      tokenizer,
      text: String(new FormData(event.currentTarget as HTMLFormElement).get('sentences')),
    });
  };
  return html`<form @submit=${use}>
    <textarea id="sentences" name="sentences" required rows="3" aria-label="Sentences, one a line" placeholder="Sentences, one a line"></textarea>
    <button type="submit" id="use-sentences">Use these sentences</button>
  </form>`;
}

export function outputErrors(view: View) {
  const { store, state, figures } = view;
  const { check, inputs, isCalibrated } = figures;
  const waiting = state.samples
    ? 'The error at this setting is not known yet.'
    : "Give samples to compare its outputs with the original's.";
  const useArrays = async (picked: Promise<Picked>) =>
    store.useSamples({ arrays: Object.values((await picked).files) });
  return html`<p id="cost">${check.value ? verdict(check.value, isCalibrated) : waiting}</p>
    ${comparison(view)}
    <p id="inputs" class="note">It takes ${inputs.value ?? PENDING}.</p>
    ${inputs.value?.includes('input_ids') ? sentencesForm(view) : nothing}
    <p class="row">
      ${filePicker('samples', 'Open samples (.npz)', useArrays)} ${filePicker('rival', 'Compare with another model', (files) => store.open('rival', () => files))}
    </p>
    ${state.samples ? checkbox('calibrate', 'Calibrate on them, for less error at the same size', state.calibrates, (calibrates) => store.change({ calibrates })) : nothing}`;
}
