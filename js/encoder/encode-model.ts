// The stages in their order. Data goes one way, and no stage changes what it was given.

import { KIB, sum } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import type { Input } from '../io/input.js';
import { describeModel, type ModelInfo } from '../model/describe.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { tensorsOf } from '../model/tensors.js';
import type { Analysis, Weight } from './analyse/analysis.js';
import { chooseCopies, mayBeCopied } from './analyse/copies.js';
import { keptBy } from './analyse/keep.js';
import { KEPT } from './analyse/reasons.js';
import { findTwins } from './analyse/twins.js';
import { type Base, openBaseFiles } from './base/base.js';
import type { Matches } from './base/match.js';
import { matchWithBase } from './base/match.js';
import { allExact } from './lower/recipe.js';
import { targetFor } from './lower/targets.js';
import { type CompressOptions, checkLossyOptions, hasBudget } from './options.js';
import { drain, type Output, settle, tryAndWrite, writeAndRetry } from './passes.js';
import { frameBytesFor } from './pieces/treatment.js';
import { BudgetSearch } from './plan/budget.js';
import { goalOf } from './plan/goal.js';
import { proportionsOf } from './plan/proportions.js';
import { type Plan, planOf, reusedIn, stepsOf } from './plan/saved-plan.js';
import type { Steps } from './plan/steps.js';
import { withoutKept } from './plan/steps.js';
import { prepare } from './prepare.js';
import { Progress } from './progress.js';
import { reusableAmong, unchangedAmong } from './quantize/unchanged.js';
import { type ReadOptions, read } from './read/read.js';
import type { OpenAnalysis } from './start-analysis.js';
import { startAnalysis } from './start-analysis.js';
import type { Writing } from './write/write.js';
import { write } from './write/write.js';

export interface EncodeOptions extends CompressOptions, ReadOptions {
  /** The largest part, in bytes. */
  split?: number;
  /** Set where the output can be taken back, so that a budget needs no trial. */
  canStartOver?: boolean;
  /** The path that a file will have in the output, and so has in the base. */
  renamed?(path: string): string;
}

/** A model's files, and those of the version that clients hold. */
export interface OpenModel {
  files: ModelFile[];
  base?: Base;
  close(): Promise<void>;
}

export interface Encoded {
  /** What `inspect` would say of the result. */
  info: ModelInfo;
  /** Of a lossy job: what gives the same result again. */
  plan?: Plan;
}

// Of the time that is left: how many passes there will be is not known.
const [SURVEY_SHARE, PASS_SHARE] = [0.2, 0.8];

// A smaller file has no use for an update anyway.
const WORTH_A_NOTE = 64 * KIB;

type Encoding = OpenModel & { progress: Progress };

function writingOf(
  { split, signal, threads, onWarning }: EncodeOptions,
  { base }: Encoding,
  matches: Matches,
): Writing {
  return { split, signal, threads, onWarning, base: base && { files: base, matches } };
}

async function* encodeExactly(encoding: Encoding, options: EncodeOptions): Output<ModelFile[]> {
  const { files, base, progress } = encoding;
  const { keep, split, signal } = options;
  const tensors = tensorsOf(files);
  if (keep) keptBy(keep, files, tensors);
  const copies = chooseCopies(files, await findTwins(tensors.filter(mayBeCopied), signal));
  const writing = writingOf(options, encoding, await matchWithBase(files, base, signal));
  return yield* write(allExact(files, copies, frameBytesFor(split)), {
    ...writing,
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

/** `onPass` gets the plan of each pass that writes, the last of which is the result's. */
async function* encodeLossily(
  analysis: OpenAnalysis,
  encoding: Encoding,
  options: EncodeOptions,
  onPass: (plan: Plan) => void,
): Output<ModelFile[]> {
  const { plan, as, signal, canStartOver } = options;
  warnIfMostlyExact(analysis, options);
  const setting = { as, calibrated: options.statistics !== undefined };
  const writing = writingOf(options, encoding, analysis.matches);
  const preparing = { target: targetFor(as), signal, whyExact: plan && 'the plan says so' };
  const passWith = (how: Writing, reused?: ReadonlySet<Weight>) =>
    async function* (steps: Steps) {
      onPass(planOf(steps, setting, reused));
      const recipe = await prepare(analysis, steps, { ...preparing, reused });
      return yield* write(recipe, { ...how, advance: encoding.progress.pass(PASS_SHARE) });
    };
  const trial = passWith({ ...writing, base: undefined });
  const unchanged = await unchangedAmong(analysis.weights, signal);

  if (plan !== undefined) {
    const steps = stepsOf(plan, analysis, setting);
    const named = reusedIn(plan, unchanged);
    if (named || unchanged.size === 0) return yield* passWith(writing, named)(steps);
    const fresh = await drain(trial(steps), () => {});
    return yield* passWith(writing, reusableAmong(unchanged, steps, fresh, Infinity))(steps);
  }

  const goal = goalOf(options, proportionsOf(analysis.weights), analysis);
  const writeWithin = canStartOver ? writeAndRetry : tryAndWrite;
  const hasKept = analysis.weights.some(({ isKept }) => isKept);
  if (unchanged.size === 0 && !hasKept)
    return yield* writeWithin(new BudgetSearch(goal), passWith(writing));

  // Neither a base nor a kept tensor changes the steps of the others, unless they must make room.
  const { steps, written } = await settle(new BudgetSearch(goal), trial);
  const spareBytes = goal.bytes - goal.sizeOf(describeModel(written));
  const reused = reusableAmong(unchanged, steps, written, spareBytes);
  if (hasKept) return yield* passWith(writing, reused)(withoutKept(steps));
  return yield* writeWithin(BudgetSearch.around(goal, steps, reused), passWith(writing, reused));
}

function warnOfMissingUpdates(written: ModelFile[], { onWarning }: JobOptions): void {
  const hasAny = written.some(({ update }) => update);
  for (const { path, update, packed } of written) {
    if (update || (hasAny && (packed?.storedBytes ?? 0) < WORTH_A_NOTE)) continue;
    const message = `${path || 'the model'} gets no update, as it has too little in common with the base: clients need the whole file`;
    onWarning?.({ code: 'NO_UPDATE', message });
  }
}

export async function openToEncode(
  inputs: Map<string, Input>,
  options: EncodeOptions,
): Promise<OpenModel> {
  const files = await read(inputs, options);
  let base: Base | undefined;
  async function close() {
    await closeFiles(files);
    await base?.close();
  }
  try {
    if (options.base !== undefined)
      base = await openBaseFiles(options.base, [...inputs.keys()], options, options.renamed);
    return { files, base, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Yields the .tpz of each file in turn. It analyses the model, unless a search has done so already. */
export async function* encodeOpened(
  model: OpenModel,
  options: EncodeOptions,
  analysed?: OpenAnalysis,
): Output<Encoded> {
  const { files, base } = model;
  const progress = new Progress(files, options.onProgress);
  const analysis =
    analysed ??
    (hasBudget(options)
      ? await startAnalysis(files, options, base, progress.pass(SURVEY_SHARE))
      : undefined);
  let plan: Plan | undefined;
  const notePlan = (latest: Plan) => {
    plan = latest;
  };
  try {
    const encoding = { ...model, progress };
    const written = yield* analysis
      ? encodeLossily(analysis, encoding, options, notePlan)
      : encodeExactly(encoding, options);
    progress.finish();
    if (base && !options.whole) warnOfMissingUpdates(written, options);
    const info = describeModel(written);
    const inputBytes = sum(files, ({ source }) => source.size ?? 0);
    const isRewritten = analysis && inputBytes !== info.originalBytes;
    return { info: isRewritten ? { ...info, inputBytes } : info, plan };
  } finally {
    if (!analysed) await analysis?.close();
  }
}

/** For a stream, which is written only as fast as it is read. */
export async function* encodeModel(
  inputs: Map<string, Input>,
  options: EncodeOptions,
): Output<Encoded> {
  const isLossy = checkLossyOptions(options, ['bits', 'targetBytes', 'plan']);
  const model = await openToEncode(inputs, {
    ...options,
    streaming: !isLossy && options.base === undefined,
  });
  try {
    return yield* encodeOpened(model, options);
  } finally {
    await model.close();
  }
}
