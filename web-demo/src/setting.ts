// What the user's choices come to, as options of compression.
import { predictLength } from 'client-zip';
import type { CompressOptions } from 'tensorpress';
import {
  canCalibrate,
  canQuantize,
  LOSSLESS,
  type OpenedModel,
  packedFolderOf,
  type State,
} from './state';

/** `match` is the rival's id. Empty for lossless. */
export type Setting = Pick<CompressOptions, 'bits' | 'targetBytes' | 'keep' | 'as'> & {
  match?: number;
};

const UNITS: Record<string, number | undefined> = { k: 1e3, m: 1e6, g: 1e9, b: 1 };
// With a task, a graph may get the name of another dtype.
const LONGEST_RENAMING = '_quantized';

/** Megabytes, unless it has a unit. Undefined for what is no size, and for "1,000", which may be 1 or 1000. */
export function bytesIn(typed: string): number | undefined {
  const [, amount, unit] = /^(\d*[.,]?\d*)\s*([kmg]?b?)$/.exec(typed.trim().toLowerCase()) ?? [];
  if (!amount || /^[1-9]\d*,\d{3}$/.test(amount)) return undefined;
  return Math.round(Number(amount.replace(',', '.')) * (UNITS[unit[0]] ?? 1e6)) || undefined;
}

/** What the zip of a folder's download takes beyond its files. */
export function zipBytesOf({ task }: State, model: OpenedModel): number {
  const folder = packedFolderOf(model);
  if (folder === undefined) return 0;
  const nameOf = (path: string) => `${folder}/${path}${task ? LONGEST_RENAMING : ''}.tpz`;
  return Number(
    predictLength(Object.keys(model.files).map((path) => ({ name: nameOf(path), size: 0 }))),
  );
}

function goalOf(state: State, model: OpenedModel): Setting | undefined {
  const { bits, megabytes, rival, matches } = state;
  if (rival && matches && canCalibrate(state, model)) return { match: rival.id };
  const bytes = bytesIn(megabytes);
  if (bytes) return { targetBytes: Math.max(1, bytes - zipBytesOf(state, model)) };
  return bits === LOSSLESS ? undefined : { bits };
}

export function settingOf(state: State, model: OpenedModel): Setting {
  const goal = canQuantize(model) && goalOf(state, model);
  return goal ? { ...goal, keep: state.keep, as: state.target } : {};
}

export const isLossy = ({ bits, targetBytes, match }: Setting) =>
  (bits ?? targetBytes ?? match) !== undefined;

/** A rival is matched on them, and half precision goes by how large values get on them. */
export const needsSamples = ({ match, as }: Setting) =>
  match !== undefined || Boolean(as?.includes('float16'));
