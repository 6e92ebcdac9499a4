// All that the user has chosen. Every figure on the page is worked out from this alone.
import type { CompressOptions, ModelInfo } from 'tensorpress';
import type { Model } from './worker/context';
import type { Graph } from './worker/graph';
import type { SampleSet } from './worker/samples';

/** What was opened gets a new id each time, even if it is the same file. */
export type Opened<T> = T & { id: number };

export interface OpenedModel {
  name: string;
  /** How its files came, which decides the command for them. */
  origin: 'sample' | 'file' | 'folder' | 'several';
  info: ModelInfo;
  /** For a .tpz, what it restores. */
  files: Model;
  /** Set for a .tpz, which is only looked into. */
  packed?: Model;
  tokenizer?: Blob;
  graph?: Graph;
}

export const LOSSLESS = 12.25;

export interface State {
  page: 'model' | 'kernels';
  model?: Opened<OpenedModel>;
  bits: number;
  /** As typed. It overrides `bits`. */
  megabytes: string;
  keep: string[];
  asInt8: boolean;
  samples?: Opened<SampleSet>;
  calibrates: boolean;
  /** A model to compare ours with, and the version that clients hold. */
  rival?: Opened<OpenedModel>;
  older?: Opened<OpenedModel>;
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
  asInt8: false,
  calibrates: false,
  filter: '',
  order: 'Size',
  unit: 4,
  kernel: 3,
  k: '5',
};

/** Nothing that belonged to the last model stays. */
export const withModel = (model: Opened<OpenedModel>): Partial<State> => ({
  model,
  megabytes: '',
  keep: [],
  asInt8: false,
  samples: undefined,
  calibrates: false,
  rival: undefined,
  older: undefined,
  filter: '',
  selected: model.info.tensors.toSorted((a, b) => b.originalBytes - a.originalBytes)[0]?.name,
});

export const isOnnx = ({ info, packed }: OpenedModel) => info.format === 'onnx' && !packed;

export function canQuantize({ info: { tensors, format }, packed }: OpenedModel): boolean {
  const weightTypes =
    format === 'onnx' || format === 'tflite'
      ? /^(b?float16|float32|u?int8)$/
      : /^(b?float16|float32)$/;
  return !packed && tensors.some(({ dtype }) => weightTypes.test(dtype));
}

export type Setting = Pick<CompressOptions, 'bits' | 'targetBytes' | 'keep' | 'as'>;

/** Empty for lossless. */
export function settingOf({ model, bits, megabytes, keep, asInt8 }: State): Setting {
  const targetBytes = Math.round(1e6 * Number(megabytes));
  if (!model || !canQuantize(model) || (bits === LOSSLESS && !(targetBytes > 0))) return {};
  return { ...(targetBytes > 0 ? { targetBytes } : { bits }), keep, ...(asInt8 && { as: 'int8' }) };
}

export const isLossy = ({ bits, targetBytes }: Setting) => (bits ?? targetBytes) !== undefined;
