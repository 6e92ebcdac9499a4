// Calibration from end to end: record the episodes, gather what the layers get, then probe what their errors do.

import type { Execution, JobOptions } from '../../base/options.js';
import { candidatesOf } from '../../encoder/analyse/analyse.js';
import { FREE } from '../../encoder/analyse/constraints.js';
import { FEWEST_VALUES, mayBeWeightTable } from '../../encoder/analyse/reasons.js';
import { openStatistics } from '../../encoder/analyse/statistics.js';
import { frameBytesFor } from '../../encoder/pieces/treatment.js';
import { rewrite } from '../../encoder/read/rewrite.js';
import { meanOf } from '../../engine/lines.js';
import { sourceInput } from '../../io/input.js';
import type { SizedSource } from '../../io/reader.js';
import { tensorsOf } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { hasFewOutputValues, keptReference } from '../judge/reference.js';
import { Augmenter } from '../run/augmenter.js';
import type { Episode } from '../run/episode.js';
import { episodesForRuns, graphsIn } from '../run/episode.js';
import { Graphs } from '../run/graphs.js';
import { gather, planGathering } from './gather.js';
import { measureRanges } from './ranges.js';
import { measureSensitivities } from './sensitivity.js';
import type { Spill } from './statistics-file.js';
import { StatisticsFile } from './statistics-file.js';

// Each probe plays as many episodes as take about half a second, and of each only the start.
const [FEWEST_PROBED, MOST_PROBED, PRODUCTS_PER_PROBE, RUNS_PER_PROBED] = [4, 16, 4e9, 12];
// Where each shows only an error or two, fewer would set the weights' steps by chance.
const PROBED_FOR_FEW_VALUES = 64;
// Shifted copies fill the fitted samples up to so many runs, within these multiples of their number.
const [RUNS_TO_FIT, FEWEST_COPIES, MOST_COPIES] = [400, 0.5, 6];
// Progress counts episodes, as if the probes were this many times the samples.
const PROBES_AS_PASSES = 4;

/** A covariance from few samples knows few directions, and errors would be pushed into the others. */
function copiesToFit(augmenter: Augmenter, fitted: Episode[]): Episode[] {
  const missing = episodesForRuns(fitted, RUNS_TO_FIT) - fitted.length;
  const count = Math.max(
    FEWEST_COPIES * fitted.length,
    Math.min(MOST_COPIES * fitted.length, missing),
  );
  return augmenter.copiesOf(fitted, Math.floor(count));
}

/**
 * On the very episodes that it was fitted to, error feedback would look better than it is. And the
 * held-out ones must stay unseen, to judge by. So these are new shifted copies, where there can be any.
 */
function episodesToProbe(augmenter: Augmenter, episodes: Episode[], count: number): Episode[] {
  const distinct = episodes.filter(({ isCopy }) => !isCopy);
  const fitted = distinct.filter(({ isHeldOut }) => !isHeldOut);
  const choices = [
    augmenter.copiesOf(fitted, count, 1),
    distinct.filter(({ isHeldOut }) => isHeldOut),
    fitted,
  ];
  return (choices.find(({ length }) => length > 0) ?? []).slice(0, count).map((episode) => {
    // A graph that only starts late, as a vocoder does, must still be reached.
    const lastStart = Math.max(
      ...graphsIn([episode]).map((path) => episode.runs.findIndex(({ graph }) => graph === path)),
    );
    return { ...episode, runs: episode.runs.slice(0, lastStart + RUNS_PER_PROBED) };
  });
}

/** The graphs that ran, as the encoder will see them. */
async function playedPartOf(all: Graphs, episodes: Episode[]): Promise<Graphs> {
  const played = new Set(
    graphsIn(episodes).flatMap((path) => all.filesOf(path).map(([, file]) => file)),
  );
  return new Graphs(await rewrite(all.files.filter((file) => played.has(file))));
}

/** Every large weight, and the tables that may be weights, with what was gathered of them so far. */
async function weightsToProbe(graphs: Graphs, file: StatisticsFile, work: Execution) {
  const statistics = await openStatistics(sourceInput(file.source), work);
  const tensors = tensorsOf(graphs.files);
  const gathered = await statistics.of(tensors);
  const large = tensors.filter(({ entry }) => sizeOfShape(entry.shape) >= FEWEST_VALUES);
  const known = large.map(
    (tensor) =>
      [tensor, { ...gathered.get(tensor), mayQuantize: mayBeWeightTable(tensor) }] as const,
  );
  const brief = { budget: {}, keep: [], frameBytes: frameBytesFor(), constraintsOf: () => FREE };
  return (await candidatesOf([...graphs.files], tensors, new Map(known), brief, work)).candidates;
}

/** Returns the statistics. */
export async function calibrateOn(
  all: Graphs,
  episodes: Episode[],
  runtime: object | undefined,
  options: JobOptions,
  spill?: Spill,
): Promise<SizedSource> {
  const { signal, threads, onProgress, onWarning } = options;
  const running = { runtime, signal };
  const graphs = await playedPartOf(all, episodes);
  const file = new StatisticsFile(spill);
  await file.addFitted(new Set(episodes.flatMap(({ hash, isHeldOut }) => (isHeldOut ? [] : hash))));

  const gathering = await planGathering(graphs, tensorsOf(graphs.files), episodes);
  const augmenter = await Augmenter.of(graphs, episodes);
  const fitted = episodes.filter(({ isHeldOut, isCopy }) => !isHeldOut && !isCopy);
  const withCopies = [...episodes, ...copiesToFit(augmenter, fitted)];
  const total =
    episodes.length * (1 + PROBES_AS_PASSES) + withCopies.length * gathering.passes.length;
  let played = 0;
  const onEpisode = () => onProgress?.({ done: ++played, total });
  await file.addRanges(await measureRanges(graphs, episodes, { ...running, onEpisode }));
  // With fine steps for the very rows that the samples meet, a probe would miss what the others do. So lookups are saved last.
  const { products, lookups } = await gather(graphs, gathering, withCopies, file, {
    ...running,
    onEpisode,
  });
  const lookupsByName = new Map([...lookups].map(([{ name }, counts]) => [name, counts]));

  const affordable = Math.ceil((PRODUCTS_PER_PROBE * withCopies.length) / products);
  const probed = hasFewOutputValues(await keptReference(graphs, episodes.slice(0, 1), running))
    ? PROBED_FOR_FEW_VALUES
    : Math.max(FEWEST_PROBED, Math.min(MOST_PROBED, affordable));
  const weights = await weightsToProbe(graphs, file, { signal, threads });
  const sensitivities = await measureSensitivities(
    graphs,
    weights,
    episodesToProbe(augmenter, episodes, probed),
    {
      ...running,
      advance: (done, groups) =>
        onProgress?.({ done: played + Math.floor(((total - played) * done) / groups), total }),
      gatheredOf: ({ tensors }) => ({
        isLayer: tensors.some(
          (tensor) => file.has(tensor, 'count') || file.has(tensor, 'inputs_of'),
        ),
        lookups: tensors.map(({ name }) => lookupsByName.get(name)).find(Boolean),
      }),
    },
  );
  if (!sensitivities)
    onWarning?.({
      code: 'LENGTH_CHANGES',
      message:
        "the length of the model's output changes with its weights, as that of speech does, so the bits go by the layers' own errors",
    });

  for (const [table, counts] of lookups) await file.add(table, 'lookups', counts);
  for (const [{ tensors, isReleased }, sensitivity] of sensitivities ?? []) {
    for (const tensor of tensors) {
      // One that no layer has an axis for takes a single figure.
      await file.add(
        tensor,
        'sensitivity',
        file.has(tensor, 'output_axis') ? sensitivity : Float32Array.of(meanOf(sensitivity)),
      );
      if (isReleased) await file.add(tensor, 'may_quantize', Uint8Array.of(1), []);
    }
  }
  return file.source;
}
