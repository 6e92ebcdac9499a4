// The stages in their order. Data goes one way, and no stage changes what it was given.

import { sum } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import type { Input } from '../io/input.js';
import { describeModel, type ModelInfo } from '../model/describe.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { tensorsOf } from '../model/tensors.js';
import { type Analysis, analyse } from './analyse/analyse.js';
import { chooseCopies, mayBeCopied } from './analyse/copies.js';
import { keptBy } from './analyse/keep.js';
import { KEPT } from './analyse/reasons.js';
import { findTwins } from './analyse/twins.js';
import { type CompressOptions, checkLossyOptions } from './options.js';
import { type Output, settle, tryAndWrite, writeAndRetry } from './passes.js';
import { BudgetSearch } from './plan/budget.js';
import { allExact, recipeOf, withoutKept } from './plan/recipe.js';
import { stepsOf } from './plan/saved-plan.js';
import { defaultShares } from './plan/shares.js';
import type { Steps } from './plan/steps.js';
import { Progress } from './progress.js';
import { type ReadOptions, read } from './read.js';
import { rewrite } from './rewrite/rewrite.js';
import { write } from './write/write.js';

export interface EncodeOptions extends CompressOptions, ReadOptions {
  /** The largest part, in bytes. */
  split?: number;
  /** Set where the output can be taken back, so that a budget needs no trial. */
  canStartOver?: boolean;
}

// Of the time that is left: how many passes there will be is not known.
const [SURVEY_SHARE, PASS_SHARE] = [0.2, 0.8];

async function* encodeExactly(
  files: ModelFile[],
  options: EncodeOptions,
  progress: Progress,
): Output<ModelFile[]> {
  const tensors = tensorsOf(files);
  if (options.keep) keptBy(options.keep, files, tensors);
  const copies = chooseCopies(files, await findTwins(tensors.filter(mayBeCopied), options.signal));
  return yield* write(files, allExact(copies), {
    ...options,
    isOnlyPass: true,
    advance: progress.pass(1),
  });
}

/** Tensors that the user keeps are no surprise. */
function warnIfMostlyExact({ files, weights, reasons }: Analysis, { onWarning }: JobOptions): void {
  const bytesOf = (tensor: Analysis['tensors'][number]) =>
    sum(tensor.regions, ({ region }) => region.length);
  const keptBytes = sum(reasons, ([tensor, reason]) => (reason === KEPT ? bytesOf(tensor) : 0));
  const weightBytes = sum(weights, ({ tensors }) => sum(tensors, bytesOf));
  const exactShare = 1 - (weightBytes + keptBytes) / sum(files, ({ source }) => source.size ?? 0);
  const isNothing = weights.every(({ isKept }) => isKept);
  if (!isNothing && exactShare <= 0.5) return;
  const [largest] = [...reasons].sort(([a], [b]) => bytesOf(b) - bytesOf(a));
  const example = largest ? `; ${largest[0].name} stays exact because ${largest[1]}` : '';
  onWarning?.(
    isNothing
      ? {
          code: 'NOTHING_QUANTIZED',
          message: `nothing is quantized, so the result is lossless${example}`,
        }
      : {
          code: 'MOSTLY_EXACT',
          message: `${Math.round(100 * exactShare)}% of the bytes are not quantized${example}`,
        },
  );
}

async function* encodeLossily(
  files: ModelFile[],
  options: EncodeOptions,
  progress: Progress,
): Output<ModelFile[]> {
  const analysis = await analyse(await rewrite(files), {
    ...options,
    advance: progress.pass(SURVEY_SHARE),
  });
  warnIfMostlyExact(analysis, options);
  const pass = (steps: Steps, whyExact?: string) =>
    write(analysis.files, recipeOf(analysis, steps, whyExact), {
      ...options,
      advance: progress.pass(PASS_SHARE),
    });
  if (options.plan !== undefined)
    return yield* pass(stepsOf(options.plan, analysis), 'the plan says so');

  const search = new BudgetSearch(analysis, defaultShares(analysis.weights), options);
  if (analysis.weights.some(({ isKept }) => isKept))
    return yield* pass(withoutKept(await settle(search, pass)));
  return yield* (options.canStartOver ? writeAndRetry : tryAndWrite)(search, pass);
}

/** Yields the .tpz of each file in turn, and returns what `inspect` would say of them. */
export async function* encodeModel(
  inputs: Map<string, Input>,
  options: EncodeOptions,
): Output<ModelInfo> {
  const isLossy = checkLossyOptions(options, ['bits', 'targetBytes', 'plan']);
  const files = await read(inputs, { ...options, streaming: options.streaming && !isLossy });
  try {
    const progress = new Progress(files, options.onProgress);
    const written = yield* (isLossy ? encodeLossily : encodeExactly)(files, options, progress);
    progress.finish();
    return describeModel(written);
  } finally {
    await closeFiles(files);
  }
}
