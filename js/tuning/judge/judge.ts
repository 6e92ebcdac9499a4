// Compares a candidate with the original, on the original's own runs.

import { invalid } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { matchesGlob } from '../../encoder/analyse/keep.js';
import type { Episode } from '../run/episode.js';
import type { Graphs } from '../run/graphs.js';
import { areAlike, isAllZeros } from '../run/hold-out.js';
import { Player } from '../run/player.js';
import type { RuntimeOptions, Values } from '../run/runtime.js';
import type { CheckResult } from './check-result.js';
import { EPISODES_FOR_LAYERS, errorOfLayers } from './layer-error.js';
import type { Reading } from './meter.js';
import { OutputMeter } from './output-meter.js';
import type { KeptReference, Reference } from './reference.js';
import { isCacheOutput } from './reference.js';

/** `off` of `units` differ. */
export interface AnswerPair {
  sample: number;
  original: unknown;
  candidate: unknown;
  off: number;
  units: number;
}

export interface Verdict {
  result: CheckResult;
  /** With an app: all of its answers. */
  pairs?: AnswerPair[];
  readings: Reading[];
  /** The paths of the original's graphs that ran. */
  paths: string[];
  /** Without their runs. */
  judged: Omit<Episode, 'runs'>[];
  /** Set where the samples can't show an error: the cause and the remedy. */
  whyNoEvidence?: string;
}

function whyNoEvidence(
  judged: Verdict['judged'],
  first: Episode,
  areAllAlike: boolean,
  meters: OutputMeter[],
): string | undefined {
  const remedy = 'give different, real inputs';
  const distinct = judged.filter(({ isCopy }) => !isCopy).length;
  if (distinct === 1 && isAllZeros(first)) return `the samples are all zeros: ${remedy}`;
  if (distinct === 1 && judged.length > 1)
    return `the ${judged.length} samples are copies of one: ${remedy}`;
  if (distinct > 1 && areAllAlike)
    return `the ${judged.length} samples barely differ from each other: ${remedy}`;
  const results = meters.some(({ name }) => !isCacheOutput(name))
    ? meters.filter(({ name }) => !isCacheOutput(name))
    : meters;
  const empty = results.find(({ isEmpty }) => isEmpty);
  if (empty)
    return `"${empty.name}" is empty on every sample, so there is no output to judge by: give inputs in which the model finds something, or name other outputs`;
  if (distinct > 1 && !results.some(({ varies }) => varies))
    return `the outputs are the same on all ${distinct} samples, so there is no output to judge by: give inputs that the model tells apart`;
  return undefined;
}

class Meters {
  readonly #byName = new Map<string, OutputMeter>();
  readonly #allNames = new Set<string>();

  constructor(private readonly reference: Reference) {}

  add(episode: Episode, run: number, expected: Values, actual: Values): void {
    const { graph } = episode.runs[run];
    const { graphs, outputs: globs, layouts } = this.reference;
    for (const [output, tensor] of Object.entries(expected)) {
      const name =
        graphs.paths.length > 1 ? `${graph.replace(/.*\/|\.onnx$/g, '')}:${output}` : output;
      this.#allNames.add(name);
      if (globs && !globs.some((glob) => matchesGlob(glob, name) || matchesGlob(glob, output)))
        continue;
      const meter = this.#byName.get(name) ?? new OutputMeter(name, layouts);
      this.#byName.set(name, meter);
      meter.add(tensor, actual[output], episode.number);
    }
  }

  /** Throws for a glob that has matched none. */
  get all(): OutputMeter[] {
    const names = [...this.#allNames];
    const idle = this.reference.outputs?.find(
      (glob) => !names.some((name) => matchesGlob(glob, name) || matchesGlob(`*:${glob}`, name)),
    );
    if (idle === undefined) return [...this.#byName.values()];
    throw invalid(
      `outputs: "${idle}" matches none of ${names.filter((name) => !isCacheOutput(name)).join(', ')}`,
    );
  }
}

export interface Contender {
  player: Player;
  /** Needed only where an output changes its length. */
  graphs?: Graphs;
  /** Gives a run's outputs where they need not be made again. */
  known?(episode: Episode, run: number): Values | undefined;
}

export async function judge(
  reference: Reference,
  { player, graphs, known }: Contender,
  options: RuntimeOptions & Pick<JobOptions, 'onProgress'>,
): Promise<Verdict> {
  const meters = new Meters(reference);
  const judged: Verdict['judged'] = [];
  const paths = new Set<string>();
  const firstEpisodes: Episode[] = [];
  const spent = { original: 0, candidate: 0 };
  let areAllAlike = true;
  for await (const { episode, results, milliseconds } of reference.expectations) {
    areAllAlike &&= judged.length === 0 || areAlike(firstEpisodes[0], episode);
    const { runs: _, ...withoutRuns } = episode;
    if (judged.push(withoutRuns) === 2) Object.assign(spent, { original: 0, candidate: 0 });
    if (firstEpisodes.length < EPISODES_FOR_LAYERS) firstEpisodes.push(episode);
    spent.original += milliseconds;
    for (const { graph } of episode.runs) paths.add(graph);
    let run = 0;
    for await (const played of player.play(episode, known && ((i) => known(episode, i)))) {
      spent.candidate += played.milliseconds;
      // A copy would make the figure look surer than it is.
      if (!episode.isCopy) meters.add(episode, run, results[run], played.outputs);
      run++;
    }
    options.onProgress?.({ done: judged.length });
  }
  const { all } = meters;
  const hasChanged = all.some(({ firstChanged }) => firstChanged !== undefined);
  const layerError =
    hasChanged && graphs
      ? await errorOfLayers(reference.graphs, graphs, firstEpisodes, options)
      : 0;
  const readings = all.map((meter) => meter.read(layerError));
  const timed = Math.max(1, judged.length - 1);
  return {
    result: {
      samples: judged.length,
      outputs: readings.map(({ check }) => check),
      milliseconds: { original: spent.original / timed, candidate: spent.candidate / timed },
    },
    readings,
    paths: [...paths],
    judged,
    whyNoEvidence: whyNoEvidence(judged, firstEpisodes[0], areAllAlike, all),
  };
}

/** Opens the candidate's sessions, and releases them. */
export async function judgeGraphs(
  reference: Reference,
  graphs: Graphs,
  options: RuntimeOptions & Pick<JobOptions, 'onProgress'>,
): Promise<Verdict> {
  const player = Player.of(graphs, options);
  return judge(reference, { player, graphs }, options).finally(() => player.release());
}

/** The original against itself, which runs nothing. It learns the layouts, and shows whether the samples are evidence. */
export function judgeOriginal(reference: KeptReference, options: RuntimeOptions): Promise<Verdict> {
  const results = new Map(reference.expectations.map(({ episode, results }) => [episode, results]));
  const player = Player.of(reference.graphs, options);
  return judge(
    reference,
    { player, known: (episode, run) => results.get(episode)?.[run] },
    options,
  );
}

export function withEvidence(verdict: Verdict): Verdict {
  if (verdict.whyNoEvidence)
    throw invalid(`these samples are no evidence, as ${verdict.whyNoEvidence}`);
  return verdict;
}

/** NaN counts as the worst. */
export const worstErrorIn = ({ outputs }: CheckResult) =>
  Math.max(0, ...outputs.map(({ relativeError }) => relativeError));
