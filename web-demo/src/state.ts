// All that the user has chosen. Every figure on the page is worked out from this alone.
import type { CompressOptions } from 'tensorpress';
import type { Picked } from './worker/context';
import type { Contents } from './worker/open';
import type { RuntimeName } from './worker/runtime';
import type { SampleSet } from './worker/samples';

/** What was opened gets a new id each time, even if it is the same file. */
export type Opened<T> = T & { id: number };

export type OpenedModel = Picked & Contents;

export const LOSSLESS = 12.25;

export interface State {
  page: 'model' | 'kernels';
  model?: Opened<OpenedModel>;
  bits: number;
  /** As typed. It overrides `bits`. */
  megabytes: string;
  keep: string[];
  target: CompressOptions['as'];
  task?: string;
  /** The one that is run, where there are several and no task. Default: the largest. */
  graph?: string;
  /** As typed. They are samples only once the user says so. */
  sentences: string;
  samples?: Opened<SampleSet>;
  calibrates: boolean;
  /** A model to compare ours with. */
  rival?: Opened<OpenedModel>;
  /** With a rival, it overrides the size and the bits. */
  matches: boolean;
  /** The .tpz that clients hold. */
  shipped?: Opened<OpenedModel>;
  /** Whether onnxruntime-web is to be timed too. */
  races: boolean;
  selected?: string;
  filter: string;
  order: 'Size' | 'Tensor' | 'Bits' | 'SNR';
  unit: number;
  kernel: number;
  k: string;
}

export const FIRST_STATE: State = {
  page: 'model',
  bits: 5,
  megabytes: '',
  keep: [],
  target: undefined,
  sentences: '',
  calibrates: false,
  matches: true,
  races: false,
  filter: '',
  order: 'Size',
  unit: 4,
  kernel: 3,
  k: '5',
};

/** Nothing that belonged to the last model stays. What was typed may suit the next one too. */
export const withModel = (model: Opened<OpenedModel>): Partial<State> => ({
  model,
  megabytes: '',
  keep: [],
  target: undefined,
  task: undefined,
  graph: undefined,
  samples: undefined,
  calibrates: false,
  rival: undefined,
  shipped: undefined,
  races: false,
  filter: '',
  selected: undefined,
});

export const isOnnx = ({ info, packed }: OpenedModel) => info.format === 'onnx' && !packed;

export function canQuantize({ info: { tensors, format }, packed }: OpenedModel): boolean {
  const weightTypes =
    format === 'onnx' || format === 'tflite'
      ? /^(b?float16|float32|u?int8)$/
      : /^(b?float16|float32)$/;
  return !packed && tensors.some(({ dtype }) => weightTypes.test(dtype));
}

/** That which the command writes for the model, or that of a .tpz. Undefined for a lone file. */
export function packedFolderOf({ name, origin, files, packed }: OpenedModel): string | undefined {
  if (origin !== 'folder' && Object.keys(files).length === 1) return undefined;
  return packed && origin === 'folder' ? name : `${name}.tpz`;
}

/** Statistics are those of the whole model, and only a task runs several graphs. */
export const canCalibrate = ({ samples, task }: State, model: OpenedModel) =>
  samples !== undefined && isOnnx(model) && (task !== undefined || model.graphs.length === 1);

/** What a model of several graphs lacks for that. Only a folder from Hugging Face has tasks. */
export const wayToCalibrate = ({ tasks }: OpenedModel) =>
  tasks
    ? 'a task, as there are several graphs'
    : 'one graph by itself, or the folder with its config.json';

export const runtimeFor = (...models: (OpenedModel | undefined)[]): RuntimeName =>
  models.some((model) => model?.runnability?.runs === false)
    ? 'onnxruntime-web'
    : 'tensorpress/run';

export const passesFilter = (name: string, { filter }: State) =>
  name.toLowerCase().includes(filter.toLowerCase());
