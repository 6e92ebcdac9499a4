// What an ONNX model is run on, and what it is compared with.
import { html, nothing } from 'lit-html';
import { live } from 'lit-html/directives/live.js';
import { plural } from '../format';
import { isLossy, needsSamples } from '../setting';
import { canCalibrate, wayToCalibrate } from '../state';
import type { Store } from '../store';
import type { Picked } from '../worker/context';
import { checkbox, choice, dropHandler, filePicker, given } from './controls';
import type { View } from './view';

const NO_TASK = 'none';
const SAMPLE_FILES = { text: '.txt', sound: '.wav', picture: 'pictures' };

function subjectChoice({
  store,
  state: { task },
  model: { tasks, graphs },
  figures: { graph },
}: View) {
  const setTask = (name: string) =>
    store.change({ task: name === NO_TASK ? undefined : name, rival: undefined });
  return html`<p class="row">
    ${tasks ? choice('task', 'Task', [NO_TASK, ...Object.keys(tasks)], task ?? NO_TASK, setTask) : nothing}
    ${
      !task && graphs.length > 1
        ? choice(
            'graph',
            'Graph',
            graphs.map(({ path }) => path),
            graph.path,
            (path) => store.change({ graph: path }),
          )
        : nothing
    }
  </p>`;
}

/** A .txt fills the box for sentences. */
async function useFiles(store: Store, picking: Promise<Picked>) {
  const picked = await picking;
  if (!/\.txt$/i.test(picked.name) || picked.origin !== 'file') return store.useSamples(picked);
  const text = await picked.files[picked.name].text();
  store.change({ sentences: text });
  store.useSamples({ text });
}

function sentencesForm({ store, state: { sentences, task }, model }: View) {
  if (!task && !model.tokenizer)
    return html`<p class="note">To paste sentences, open the model together with its tokenizer.json.</p>`;
  const use = (event: SubmitEvent) => {
    event.preventDefault();
    store.useSamples({ text: sentences });
  };
  return html`<form @submit=${use} @drop=${dropHandler((files) => useFiles(store, files))}>
    <textarea id="sentences" required rows="3" aria-label="Sentences, one a line" placeholder="Sentences, one a line" .value=${live(sentences)}
      @input=${(event: Event) => store.change({ sentences: (event.currentTarget as HTMLTextAreaElement).value })}></textarea>
    <button type="submit" id="use-sentences">Use these sentences</button>
  </form>`;
}

function samplesChoice(view: View) {
  const {
    store,
    state: { task, samples },
    model,
    figures: { graph },
  } = view;
  const kind = task ? model.tasks?.[task] : undefined;
  const takesText = task ? kind === 'text' : graph.inputs.some(({ name }) => name === 'input_ids');
  const name =
    samples &&
    ('text' in samples
      ? 'Your sentences'
      : samples.origin === 'several'
        ? plural(Object.keys(samples.files).length, 'file')
        : samples.name);
  return html`${task ? nothing : html`<p id="inputs" class="note">It takes ${graph.inputsInWords}.</p>`}
    ${takesText ? sentencesForm(view) : nothing}
    <p class="row">
      ${filePicker('samples', `Open samples (${kind ? SAMPLE_FILES[kind] : '.npz'})`, (files) => useFiles(store, files))}
      ${name ? given('samples', name, () => store.change({ samples: undefined })) : nothing}
    </p>`;
}

function calibrationChoice({ store, state, model, figures: { setting, isCalibrated } }: View) {
  if (!state.samples) return nothing;
  const whyNot = !canCalibrate(state, model)
    ? `That needs ${wayToCalibrate(model)}.`
    : !isLossy(setting) && 'That needs a lossy setting.';
  return html`<p>
    ${checkbox('calibrate', 'Calibrate on them, for less error at the same size', isCalibrated, (calibrates) => store.change({ calibrates }), { isDisabled: Boolean(whyNot) || needsSamples(setting) })}
    <span class="note">${whyNot || nothing}</span>
  </p>`;
}

function rivalChoice({ store, state: { rival }, model: { dtypes = {} } }: View) {
  const dtypeButton = (name: string) =>
    html`<button type="button" id="rival-${name}" @click=${() => store.open('rival', async () => ({ name, origin: 'dtype', files: dtypes[name] }))}>Its ${name}</button>`;
  return html`<p class="row">
    ${filePicker('rival', 'Compare with what you ship', (files) => store.open('rival', () => files))}
    ${rival ? given('rival', rival.name, () => store.change({ rival: undefined })) : Object.keys(dtypes).map(dtypeButton)}
  </p>`;
}

export const evidenceChoices = (view: View) =>
  [subjectChoice, samplesChoice, calibrationChoice, rivalChoice].map((part) => part(view));
