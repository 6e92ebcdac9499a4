// `compress` with samples: calibrate, search if there is a goal, write, and judge what was written.

import { join } from 'node:path';
import type { CompressOptions } from '../encoder/options.js';
import { read } from '../encoder/read/read.js';
import { asSource, type Input, sourceInput } from '../io/input.js';
import type { ModelInfo } from '../model/describe.js';
import type { ModelInput } from '../model/inputs.js';
import type { CompressFileOptions } from '../node/compress-file.js';
import { externalDataOf } from '../node/compress-file.js';
import { Evidence } from '../node/evidence.js';
import { fileInput } from '../node/file-input.js';
import { isVariant, shipmentOf } from '../node/hub-folder.js';
import { listFiles } from '../node/model-paths.js';
import { withShelf } from '../node/shelf.js';
import { calibrateOn } from '../tuning/calibrate/calibration.js';
import { downloadOf } from '../tuning/judge/download-size.js';
import type { Verdict } from '../tuning/judge/judge.js';
import { judgeGraphs } from '../tuning/judge/judge.js';
import { keptReference } from '../tuning/judge/reference.js';
import { unseenAmong } from '../tuning/judge/trial.js';
import { Graphs, withGraphs } from '../tuning/run/graphs.js';
import type { Episode } from '../tuning/run/recording.js';
import type { RuntimeOptions } from '../tuning/run/runtime.js';
import { findPlan } from '../tuning/search/find-plan.js';
import { aimFor } from '../tuning/search/goals.js';
import type { Job, Values } from './command.js';
import { maxErrorFlag } from './command.js';
import type { Entrant } from './verdict.js';

export interface Judged {
  info: ModelInfo;
  /** Ours first, and then the rival. Empty where the samples are no evidence. */
  entrants: Entrant[];
  isHeldOut: boolean;
}

/** Writes the result, and returns a way to read it back. */
type Write = (options: CompressFileOptions) => Promise<{ info: ModelInfo; written: ModelInput }>;

/** All that `compressFile` will read, under the same paths. */
async function inputsAt(
  path: string,
  { shipment }: CompressFileOptions,
  job: Job,
): Promise<Map<string, Input>> {
  if (shipment) return shipment.inputs as Map<string, Input>;
  const companions = [...(await externalDataOf(path, job))].map(
    ([name, file]) => [name, fileInput(file)] as const,
  );
  return new Map([...listFiles(path, {}).inputs, ...companions]);
}

export async function shipmentFor(
  path: string,
  { paths }: Evidence,
  values: Values,
  as: CompressOptions['as'],
) {
  if (!paths) return undefined;
  if (values.task !== undefined) return shipmentOf(path, paths, as);
  return {
    inputs: new Map(paths.map((name) => [name, fileInput(join(path, name))])),
    renamed: (name: string) => name,
  };
}

/** A size alone needs no evidence, so there the samples that were fitted to will do. */
async function referenceFor(
  evidence: Evidence,
  episodes: Episode[],
  hasGoal: boolean,
  running: RuntimeOptions,
) {
  const isHeldOut = hasGoal || episodes.some((episode) => episode.isHeldOut);
  return {
    isHeldOut,
    reference: await keptReference(
      evidence.graphs,
      unseenAmong(episodes, { heldOut: isHeldOut }),
      running,
    ),
  };
}

export async function compressJudged(
  path: string,
  output: string,
  values: Values,
  given: CompressFileOptions,
  job: Job,
  write: Write,
): Promise<Judged> {
  const [maxError, match] = [maxErrorFlag(values), values.match as string | undefined];
  const setup = {
    model: path,
    samples: String(values.calibrate),
    task: values.task as string | undefined,
  };
  const evidence = await Evidence.open(
    { ...setup, isFloatsOnly: match !== undefined && isVariant(match) },
    job,
  );
  const running = { runtime: evidence.runtime, signal: job.signal };
  const rival = match === undefined ? undefined : await Graphs.open(evidence.rivalAt(match), job);
  const hasGoal = maxError !== undefined || rival !== undefined;

  // Calibration takes minutes, so samples that are no evidence are refused first.
  const episodes = await evidence.record(job.during('recording'));
  const { reference, isHeldOut } = await referenceFor(evidence, episodes, hasGoal, running);
  const aim = hasGoal ? await aimFor(reference, { maxError, rival }, running) : undefined;

  return withShelf(async (shelf) => {
    const statistics = await calibrateOn(
      evidence.graphs,
      episodes,
      evidence.runtime,
      job.during('calibrating'),
      shelf,
    );
    let options: CompressFileOptions = {
      ...given,
      statistics: asSource(sourceInput(statistics)),
      shipment: await shipmentFor(path, evidence, values, given.as),
    };
    if (aim) {
      const files = await read(await inputsAt(path, options, job), { signal: job.signal });
      const plan = await findPlan(files, { ...options, ...job.during('searching') }, async () => ({
        ...aim,
        keepsProportions: true,
      }));
      options = { ...options, bits: undefined, targetBytes: undefined, plan };
    }
    const { info, written } = await write(options);

    async function entrantOf(name: string, graphs: Graphs, judged?: Verdict): Promise<Entrant> {
      const verdict = judged ?? (await judgeGraphs(reference, graphs, running));
      return {
        name,
        verdict: await evidence.answered(verdict, graphs, job.during(`checking ${name}`)),
        ...(await downloadOf(graphs, verdict.paths)),
      };
    }
    const ours = await withGraphs(written, job, (graphs) => entrantOf(output, graphs));
    const { whyNoEvidence } = ours.verdict;
    if (whyNoEvidence)
      job.onWarning?.({
        code: 'NO_EVIDENCE',
        message: `the result was not checked, as ${whyNoEvidence}`,
      });
    const entrants = whyNoEvidence ? [] : [ours];
    if (rival) entrants.push(await entrantOf(String(match), rival, aim?.rival));
    return { info, entrants, isHeldOut };
  });
}
