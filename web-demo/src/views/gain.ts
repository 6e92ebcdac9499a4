// What a visitor gets, before and after.
import { html, nothing } from 'lit-html';
import { percent, size } from '../format';
import { downloadButton } from './take-away';
import { PENDING, type View } from './view';

/** Gzipped, with its wasm. The build works it out. */
declare const ONNXRUNTIME_BYTES: number;

const BYTES_A_SECOND = 10e6 / 8;

interface Side {
  modelBytes?: number;
  runtimeBytes: number;
  /** From the last byte to the first answer, where that was measured. */
  startMs?: number;
}

const downloadOf = ({ modelBytes, runtimeBytes }: Side) =>
  modelBytes === undefined ? PENDING : size(modelBytes + runtimeBytes);

function waitOf({ modelBytes, runtimeBytes, startMs }: Side): string {
  if (modelBytes === undefined) return PENDING;
  const seconds = (modelBytes + runtimeBytes) / BYTES_A_SECOND + (startMs ?? 0) / 1000;
  return `${startMs === undefined ? 'over ' : ''}${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
}

function qualitiesOf({
  model,
  state,
  figures,
}: View): [title: string, before?: string, after?: string] | undefined {
  if (model.origin === 'sample')
    return [
      'Accuracy',
      ...([figures.before, figures.after].map(({ value }) => value && percent(value.accuracy)) as [
        string?,
        string?,
      ]),
    ];
  const [titles = [], ours, rival] = figures.verdict.value?.lead.rows ?? [];
  const column = titles.indexOf('relative error');
  return column < 0
    ? undefined
    : ['Relative error', state.rival ? rival?.[column] : '0', ours[column]];
}

export function gainSection(view: View) {
  const { state, model, figures } = view;
  const { runnability } = model;
  const theirRuntime = runnability ? ONNXRUNTIME_BYTES : 0;
  const before: Side = {
    modelBytes: (state.rival ? figures.rivalGzip : figures.gzip).value?.bytes,
    runtimeBytes: theirRuntime,
    startMs: figures.race.value?.times?.firstAnswerMs,
  };
  const after: Side = {
    modelBytes: figures.packed.value?.info.storedBytes,
    runtimeBytes: runnability?.runs ? runnability.runtimeBytes : theirRuntime,
    startMs: figures.timing.value?.times?.firstAnswerMs,
  };
  const qualities = qualitiesOf(view);
  const rows = [
    ['Whole download', downloadOf(before), downloadOf(after)],
    ['First answer on 4G', waitOf(before), waitOf(after)],
    ...(qualities ? [qualities] : []),
  ];
  const shipped = `${state.rival?.name ?? 'the original'}, gzipped`;
  const note = runnability
    ? `Before: ${shipped}, and onnxruntime-web. After: the .tpz, and ${runnability.runs ? 'tensorpress/run' : 'onnxruntime-web'}. The time is the download at 10 Mbit/s, and the start as measured here.`
    : `Before: ${shipped}. After: the .tpz. The time is the download at 10 Mbit/s. Your runtime comes on top.`;
  return html`<section id="gain">
    <h2 id="name">${model.origin === 'sample' ? 'The sample: a Fashion-MNIST classifier' : model.name}</h2>
    <table id="gains">
      <thead><tr><td></td><th>Before</th><th>After</th></tr></thead>
      <tbody>${rows.map(([title, ...cells]) => html`<tr><th scope="row">${title}</th>${cells.map((cell) => html`<td>${cell ?? PENDING}</td>`)}</tr>`)}</tbody>
    </table>
    <p>${downloadButton('download', figures.download.value)}</p>
    <p class="note">${model.packed ? 'This model is compressed already, so the download restores it. ' : nothing}${note}</p>
  </section>`;
}
