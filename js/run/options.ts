import { checkInteger, checkOptions, invalid, unsupported } from '../base/errors.js';
import { checkJobOptions, type JobOptions, type Source } from '../base/options.js';
import { canShareMemory } from '../engine/runtime.js';
import { CACHE_OPTIONS, type CacheOptions, checkCacheOptions } from '../fetch/cache-options.js';
import { coreCount } from '../io/platform.js';
import { env } from './env.js';

/** `path` is the one in the model. A string is both that and where to get it. */
export type ExternalFile = string | { path: string; data: Source };

/** They only tune onnxruntime, and are accepted so that code for it runs unchanged. */
const IGNORED = [
  'enableCpuMemArena',
  'enableGraphCapture',
  'enableMemPattern',
  'executionMode',
  'freeDimensionOverrides',
  'graphOptimizationLevel',
  'interOpNumThreads',
  'logId',
  'logSeverityLevel',
  'logVerbosityLevel',
  'preferredOutputLocation',
  'profileFilePrefix',
  'wasmPaths',
] as const;

export interface SessionOptions
  extends JobOptions,
    CacheOptions,
    Partial<Record<(typeof IGNORED)[number], unknown>> {
  /** For an update: the .tpz that it was made from; or a list of a whole .tpz and the updates since. */
  base?: Source | readonly Source[];
  /** A model that restores to more is refused with `LIMIT`. */
  maxOutputBytes?: number;
  /** Files that are not listed here are looked for beside the model. */
  externalData?: readonly ExternalFile[];
  /** It must include 'wasm' or 'cpu'. */
  executionProviders?: readonly (string | { name: string })[];
  /** In place of `env.wasm.numThreads`. */
  intraOpNumThreads?: number;
  /** Calls `startProfiling` at once. */
  enableProfiling?: boolean;
  /** Only `optimization.disable_specified_optimizers` counts: names of passes to leave out, apart by commas. */
  extra?: Record<string, unknown>;
}

export interface RunOptions {
  /** Stops a run that is within a `Loop`. */
  signal?: AbortSignal;
  /** The same, once it is set. */
  terminate?: boolean;
  logSeverityLevel?: number;
  logVerbosityLevel?: number;
  tag?: string;
  extra?: Record<string, unknown>;
}

const OWN = [
  'base',
  'maxOutputBytes',
  'externalData',
  'executionProviders',
  'intraOpNumThreads',
  'enableProfiling',
  'extra',
];
const MOST_THREADS_BY_DEFAULT = 4;

export function checkSessionOptions(options: SessionOptions): void {
  checkJobOptions(options, [...OWN, ...CACHE_OPTIONS, ...IGNORED]);
  checkCacheOptions(options);
  const { executionProviders = [], externalData = [], maxOutputBytes = Infinity } = options;
  if (maxOutputBytes !== Infinity) checkInteger('maxOutputBytes', maxOutputBytes, 0);
  if (!Array.isArray(executionProviders) || !Array.isArray(externalData))
    throw invalid('executionProviders and externalData must be arrays');
  const names = executionProviders.map((provider) => provider?.name ?? provider);
  if (names.length > 0 && !names.includes('wasm') && !names.includes('cpu'))
    throw unsupported(
      `tensorpress/run has the execution providers wasm and cpu, not ${names.join(' or ')}: onnxruntime-web has others`,
    );
}

export const checkRunOptions = (options: RunOptions) =>
  checkOptions(options, [
    'signal',
    'terminate',
    'logSeverityLevel',
    'logVerbosityLevel',
    'tag',
    'extra',
  ]);

export function threadsFor({ intraOpNumThreads }: SessionOptions): number {
  const usual = Math.min(MOST_THREADS_BY_DEFAULT, Math.ceil(coreCount() / 2));
  const wanted = checkInteger(
    'numThreads',
    intraOpNumThreads || env.wasm.numThreads || usual,
    1,
    256,
  );
  return canShareMemory() ? wanted : 1;
}

export const skippedPassesOf = ({ extra }: SessionOptions) =>
  String(Object(extra?.optimization).disable_specified_optimizers ?? '');
