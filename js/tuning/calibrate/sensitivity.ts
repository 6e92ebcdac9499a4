// From probes to sensitivities: how much the model's error grows with a squared error at a layer's outputs.

import { sum } from '../../base/bytes.js';
import type { Analysis, Weight } from '../../encoder/analyse/analysis.js';
import type { Shaping } from '../../encoder/analyse/shaping.js';
import { stepsAtBits } from '../../encoder/plan/budget.js';
import { factorsOf, harmOf, meanOf, quantileOf } from '../../engine/lines.js';
import { judge } from '../judge/judge.js';
import type { KeptReference } from '../judge/reference.js';
import { keptReference } from '../judge/reference.js';
import { harmIn } from '../judge/standing.js';
import type { Graphs } from '../run/graphs.js';
import type { Player } from '../run/player.js';
import type { Episode } from '../run/recording.js';
import { graphsIn } from '../run/recording.js';
import type { RuntimeOptions, Values } from '../run/runtime.js';
import type { Finding } from '../search/probe.js';
import { groupsOf, MOST_GROUPS, noCoarserThan, probe } from '../search/probe.js';
import { PatchedModel } from './patched-model.js';

// About what most jobs ask for, and no coarser than where the error still grows with the step's square.
const [PROBE_BITS, COARSEST_PROBE] = [5, 0.25];
// The larger half of a layer's outputs is probed apart if it is this much larger than the rest.
const UNEVEN_OUTPUTS = 1.5;
// A probe draws the errors only once, so of two halves, neither is believed to be this much more than the other.
const WIDEST_RATIO = 16;
// Each probe opens a graph anew. So many bytes of that take a minute or two, and fewer probes share their findings.
const [BYTES_FOR_ALL_PROBES, FEWEST_GROUPS] = [24e9, 24];

/** What was gathered of a weight, over all of its twins. */
export interface Gathered {
  isLayer: boolean;
  lookups?: Float32Array;
}

const squaresOf = ({ outputShifts }: Shaping) =>
  factorsOf(outputShifts).map((factor) => factor * factor);
const among = (values: Float32Array, outputs?: boolean[]) =>
  values.filter((_, i) => outputs?.[i] ?? true);

function halvesOf(
  { outputSizes }: Shaping,
  { isLayer, lookups }: Gathered,
): boolean[][] | undefined {
  if (!isLayer || lookups) return undefined;
  const middle = quantileOf(outputSizes, 0.5);
  const large = Array.from(outputSizes, (size) => size >= middle);
  const small = large.map((isLarge) => !isLarge);
  return meanOf(among(outputSizes, large)) > UNEVEN_OUTPUTS * meanOf(among(outputSizes, small))
    ? [large, small]
    : undefined;
}

/** The sum of the squared errors that a probe makes at these outputs of the layer. */
function layerErrorOf(
  shaping: Shaping,
  step: number,
  { lookups }: Gathered,
  outputs?: boolean[],
): number {
  const { noise, inputShifts, outputShifts } = shaping;
  const squares = squaresOf(shaping);
  const probed = among(squares, outputs);
  // A table's rows count as often as they are looked up, also where they score the next word.
  const meanSquare = lookups ? harmOf(lookups, outputShifts) / meanOf(lookups) : meanOf(probed);
  return (noise * step * step * inputShifts.length * probed.length * meanSquare) / meanOf(squares);
}

/** Within each half, an output's harm is the same at the step that its size suggests. */
function sensitivityFrom(
  shaping: Shaping,
  step: number,
  gathered: Gathered,
  findings: Finding[],
): Float32Array {
  const perError = findings.map(
    ({ harm, outputs }) => harm / layerErrorOf(shaping, step, gathered, outputs),
  );
  if (findings.length === 1) return Float32Array.from(perError);
  const squares = squaresOf(shaping);
  const harms = findings.map(
    ({ outputs }, half) => perError[half] * meanOf(among(squares, outputs)),
  );
  const least = Math.max(...harms) / WIDEST_RATIO;
  return squares.map(
    (square, i) => Math.max(least, harms[findings[0].outputs?.[i] ? 0 : 1]) / square,
  );
}

/** The outputs of runs that later ones need, so that a graph that comes before the changed one need not run again. */
async function openingsOf(
  reference: KeptReference,
  player: Player,
): Promise<Map<Episode, Values[]>> {
  const openings = new Map<Episode, Values[]>();
  for (const { episode } of reference.expectations) {
    const { runs } = episode;
    // Nothing before the first run of the last graph to start can depend on that.
    const end = Math.max(
      ...graphsIn([episode]).map((path) => runs.findIndex(({ graph }) => graph === path)),
    );
    const outputs: Values[] = [];
    for await (const played of player.play({ ...episode, runs: runs.slice(0, end) }))
      outputs.push(played.outputs);
    openings.set(episode, outputs);
  }
  return openings;
}

class LengthChanged extends Error {}

export interface Measuring extends RuntimeOptions {
  gatheredOf(weight: Weight): Gathered;
  advance(done: number, total: number): void;
}

/** Undefined for a model whose outputs change their length. A weight that the episodes never reach, or that breaks the model, gets none. */
export async function measureSensitivities(
  graphs: Graphs,
  analysis: Analysis,
  episodes: Episode[],
  { runtime, signal, gatheredOf, advance }: Measuring,
): Promise<Map<Weight, Float32Array> | undefined> {
  const running = { runtime, signal };
  const steps = noCoarserThan(COARSEST_PROBE, stepsAtBits(PROBE_BITS, analysis));
  const weights = [...steps.keys()].filter(({ shaping }) => shaping);
  const largest = Math.max(
    ...graphs.paths.map((path) => sum(graphs.filesOf(path), ([, { source }]) => source.size ?? 0)),
  );
  const groups = groupsOf(
    weights,
    Math.max(FEWEST_GROUPS, Math.min(MOST_GROUPS, BYTES_FOR_ALL_PROBES / largest)),
  );

  const reference = await keptReference(graphs, episodes, running);
  const model = await PatchedModel.of(graphs, graphs.paths, running);
  const { player } = model;
  let findings: Map<Weight, Finding[]>;
  try {
    const openings = await openingsOf(reference, player);
    findings = await probe(groups, steps, {
      advance,
      halvesOf: (weight) => halvesOf(weight.shaping as Shaping, gatheredOf(weight)),
      harmOf: (some, outputs) =>
        model.with(some, outputs, async (changed) => {
          const known = (episode: Episode, run: number) =>
            episode.runs.slice(0, run + 1).some(({ graph }) => changed.includes(graph))
              ? undefined
              : openings.get(episode)?.[run];
          const verdict = await judge(reference, { player, known }, running);
          if (verdict.result.outputs.some(({ lengthChanged }) => lengthChanged))
            throw new LengthChanged();
          return harmIn(verdict);
        }),
    });
  } catch (error) {
    if (error instanceof LengthChanged) return undefined;
    throw error;
  } finally {
    await player.release();
  }

  const sensitivities = new Map<Weight, Float32Array>();
  for (const [weight, its] of findings) {
    const values = sensitivityFrom(
      weight.shaping as Shaping,
      Number(steps.get(weight)),
      gatheredOf(weight),
      its,
    );
    if (meanOf(values) > 0 && meanOf(values) < Infinity) sensitivities.set(weight, values);
  }
  return sensitivities;
}
