// From probes to sensitivities: how much the model's error grows with a squared error at a layer's outputs.

import { sum } from '../../base/bytes.js';
import type { WeightCandidate as Weight } from '../../encoder/analyse/analysis.js';
import type { Scaling } from '../../encoder/analyse/scaling.js';
import { FINEST_STEP } from '../../encoder/analyse/weights.js';
import { proportionsOf } from '../../encoder/plan/proportions.js';
import { fromOctaves, log2 } from '../../engine/lines.js';
import { largerHalfOf, sensitivitiesOf } from '../../engine/scaling.js';
import { judge } from '../judge/judge.js';
import type { KeptReference } from '../judge/reference.js';
import { keptReference } from '../judge/reference.js';
import { squaredErrorIn } from '../judge/standing.js';
import type { Episode } from '../run/episode.js';
import { graphsIn } from '../run/episode.js';
import type { Graphs } from '../run/graphs.js';
import type { Player } from '../run/player.js';
import type { RuntimeOptions, Values } from '../run/runtime.js';
import type { Finding } from '../search/probe.js';
import { groupsOf, MOST_GROUPS, noCoarserThan, probe } from '../search/probe.js';
import { PatchedModel } from './patched-model.js';

// The step of about 5 bits, which most jobs ask for; and the last at which the error still grows with its square.
const [USUAL_PROBE, COARSEST_PROBE] = [0.13, 0.25];
// Each probe opens a graph anew. So many bytes of that take a minute or two, and fewer probes share their findings.
const [BYTES_FOR_ALL_PROBES, FEWEST_GROUPS] = [24e9, 24];

/** What was gathered of a weight, over all of its twins. */
export interface Gathered {
  isLayer: boolean;
  lookups?: Float32Array;
}

/** Empty where a weight's outputs are probed together, as a table's are. */
const largerHalfFor = ({ outputSizes }: Scaling, { isLayer, lookups }: Gathered) =>
  isLayer && !lookups ? largerHalfOf(outputSizes) : new Int8Array();

function halvesOf(scaling: Scaling, gathered: Gathered): boolean[][] | undefined {
  const larger = Array.from(largerHalfFor(scaling, gathered), Boolean);
  return larger.length > 0 ? [larger, larger.map((isLarger) => !isLarger)] : undefined;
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

/** In the proportions that a job would give them without sensitivities. */
function probeSteps(weights: Weight[]): Map<Weight, number> {
  const proportions = proportionsOf(weights);
  const meanOctaves =
    sum(proportions, ([{ count }, proportion]) => count * log2(proportion)) /
    sum(weights, ({ count }) => count);
  const scale = USUAL_PROBE / fromOctaves(meanOctaves);
  const steps = [...proportions].map(
    ([weight, proportion]) =>
      [weight, Math.max(FINEST_STEP, Math.fround(scale * proportion))] as const,
  );
  return noCoarserThan(COARSEST_PROBE, new Map(steps));
}

class LengthChanged extends Error {}

export interface Measuring extends RuntimeOptions {
  gatheredOf(weight: Weight): Gathered;
  advance(done: number, total: number): void;
}

/** Undefined for a model whose outputs change their length. A weight that the episodes never reach, or that breaks the model, gets none. */
export async function measureSensitivities(
  graphs: Graphs,
  candidates: Weight[],
  episodes: Episode[],
  { runtime, signal, gatheredOf, advance }: Measuring,
): Promise<Map<Weight, Float32Array> | undefined> {
  const running = { runtime, signal };
  const weights = candidates.filter(({ scaling }) => scaling);
  const steps = probeSteps(weights);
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
      halvesOf: (weight) => halvesOf(weight.scaling as Scaling, gatheredOf(weight)),
      squaredErrorOf: (some, outputs) =>
        model.with(some, outputs, async (changed) => {
          const known = (episode: Episode, run: number) =>
            episode.runs.slice(0, run + 1).some(({ graph }) => changed.includes(graph))
              ? undefined
              : openings.get(episode)?.[run];
          const verdict = await judge(reference, { player, known }, running);
          if (verdict.result.outputs.some(({ lengthChanged }) => lengthChanged))
            throw new LengthChanged();
          return squaredErrorIn(verdict);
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
    const [scaling, gathered] = [weight.scaling as Scaling, gatheredOf(weight)];
    const values = sensitivitiesOf({
      step: Number(steps.get(weight)),
      layerError: scaling.layerError,
      inputs: scaling.inputShifts.length,
      outputShifts: scaling.outputShifts,
      lookups: gathered.lookups ?? new Float32Array(),
      largerHalf: its.length > 1 ? largerHalfFor(scaling, gathered) : new Int8Array(),
      squaredErrors: Float64Array.from(its, ({ squaredError }) => squaredError),
    });
    if (values.length > 0) sensitivities.set(weight, values);
  }
  return sensitivities;
}
