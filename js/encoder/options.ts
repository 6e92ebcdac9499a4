import { checkChoice, invalid, shown } from '../base/errors.js';
import type { Files, JobOptions, Source } from '../base/options.js';
import { TARGET_NAMES } from './lower/targets.js';
import type { Plan } from './plan/saved-plan.js';

export interface CompressOptions extends JobOptions {
  /** Mean stored bits per quantized weight, steps and tables counted. What stays exact comes on top. */
  bits?: number;
  /** Or: the size of the whole output. */
  targetBytes?: number;
  /** Or: what `tune` found. With none of the three, compression is lossless. */
  plan?: Plan;
  /** Globs of tensor names or file paths that stay exact. */
  keep?: string[];
  /** What `calibrate` gave, or a file of the same layout. */
  statistics?: Source;
  /** Restores to an ONNX model whose weights have this type, and that computes with them. */
  as?: 'int8' | 'int4' | 'float16' | 'int4-float16';
  /** The .tpz that clients hold. The result is then the update from it. */
  base?: Source | Files<Source>;
  /** With `base`: the result is the whole .tpz for new clients, which restores what the update does. */
  whole?: boolean;
}

/** Those that every way to compress takes. */
export const COMPRESS_OPTIONS = ['bits', 'targetBytes', 'plan', 'keep', 'statistics', 'as', 'base'];

export const hasBudget = ({ bits, targetBytes, plan }: CompressOptions) =>
  (bits ?? targetBytes ?? plan) !== undefined;

type LossyOptions = CompressOptions & { maxError?: number };

/** Returns whether one of the `goals` was given. */
export function checkLossyOptions(options: LossyOptions, goals: (keyof LossyOptions)[]): boolean {
  const { keep = [] } = options;
  if (!Array.isArray(keep) || keep.some((glob) => typeof glob !== 'string'))
    throw invalid('keep must be an array of strings');
  const [goal, rival] = goals.filter((name) => options[name] !== undefined);
  if (rival) throw invalid(`${goal} and ${rival} exclude each other`);
  if (options.as !== undefined) checkChoice('as', options.as, TARGET_NAMES);
  const needsGoal = (['statistics', 'as'] as const).find((name) => options[name] !== undefined);
  if (needsGoal && !goal) throw invalid(`${needsGoal} needs one of ${goals.join(', ')}`);
  if (!goal || goal === 'plan') return goal !== undefined;
  const value = options[goal];
  const isAllowedZero = goal === 'maxError' && value === 0;
  if (!isAllowedZero && !(Number.isFinite(value) && Number(value) > 0))
    throw invalid(`${goal} must be a number above 0, not ${shown(value)}`);
  return true;
}
