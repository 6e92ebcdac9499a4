// Calibration from end to end: record the episodes, gather what the layers get, then probe what their errors do.

import { MIB, sum } from '../../base/bytes.js';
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
import { Graphs } from '../run/graphs.js';
import { Player } from '../run/player.js';
import type { Episode, Inputs } from '../run/recording.js';
import { bytesIn, graphsIn, record } from '../run/recording.js';
import { gather, planGathering } from './gather.js';
import { measureRanges } from './ranges.js';
import { measureSensitivities } from './sensitivity.js';
import type { Spill } from './statistics-file.js';
import { StatisticsFile } from './statistics-file.js';

// The recording stays in memory, for each pass to play. This holds some 3,000 pictures, or 2,000 clips.
const MOST_RECORDED_BYTES = 2 * 1024 * MIB;
// Each probe plays as many episodes as take about half a second, and of each only the start.
const [FEWEST_PROBED, MOST_PROBED, PRODUCTS_PER_PROBE, RUNS_PER_PROBED] = [4, 16, 4e9, 12];
// Progress counts episodes, as if the probes were this many times the samples.
const PROBES_AS_PASSES = 4;

export async function recordAll(
  graphs: Graphs,
  inputs: Inputs,
  options: JobOptions,
): Promise<Episode[]> {
  const player = Player.of(graphs, { runtime: inputs.runtime, signal: options.signal });
  const episodes: Episode[] = [];
  let bytes = 0;
  try {
    for await (const episode of record(graphs, player, inputs, options)) {
      episodes.push({ ...episode, seen: undefined });
      options.onProgress?.({ done: episodes.length });
      bytes += sum(episode.runs, ({ feeds }) => bytesIn(feeds));
      if (bytes <= MOST_RECORDED_BYTES) continue;
      options.onWarning?.({
        code: 'SAMPLE_CUT',
        message: `only the first ${episodes.length} samples are used, as they take 2 GiB`,
      });
      break;
    }
  } finally {
    await player.release();
  }
  return episodes;
}

/** On the episodes that it was fitted to, error feedback would look better than it is. */
function episodesToProbe(episodes: Episode[], products: number): Episode[] {
  const heldOut = episodes.filter(({ isHeldOut, isCopy }) => isHeldOut && !isCopy);
  const affordable = Math.min(
    MOST_PROBED,
    Math.ceil((PRODUCTS_PER_PROBE * episodes.length) / products),
  );
  return (heldOut.length > 0 ? heldOut : episodes.slice(0, 1))
    .slice(0, Math.max(FEWEST_PROBED, affordable))
    .map((episode) => {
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
  runtime: object,
  options: JobOptions,
  spill?: Spill,
): Promise<SizedSource> {
  const { signal, threads, onProgress, onWarning } = options;
  const running = { runtime, signal };
  const graphs = await playedPartOf(all, episodes);
  const file = new StatisticsFile(spill);
  await file.addFitted(new Set(episodes.flatMap(({ hash, isHeldOut }) => (isHeldOut ? [] : hash))));

  const gathering = await planGathering(graphs, tensorsOf(graphs.files), episodes);
  const total = episodes.length * (1 + gathering.passes.length + PROBES_AS_PASSES);
  let played = 0;
  const onEpisode = () => onProgress?.({ done: ++played, total });
  await file.addRanges(await measureRanges(graphs, episodes, { ...running, onEpisode }));
  // With fine steps for the very rows that the samples meet, a probe would miss what the others do. So lookups are saved last.
  const { products, lookups } = await gather(graphs, gathering, episodes, file, {
    ...running,
    onEpisode,
  });
  const lookupsByName = new Map([...lookups].map(([{ name }, counts]) => [name, counts]));

  const weights = await weightsToProbe(graphs, file, { signal, threads });
  const sensitivities = await measureSensitivities(
    graphs,
    weights,
    episodesToProbe(episodes, products),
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
