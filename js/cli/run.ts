import { sum } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { graphsOf, modelOnDisk } from '../node/model-on-disk.js';
import { formatTable, plural } from '../report/text.js';
import { InferenceSession } from '../run/session.js';
import type { Tensor as Output } from '../run/tensor.js';
import { Tensor } from '../tensor/tensor.js';
import type { Graphs } from '../tuning/run/graphs.js';
import type { Values } from '../tuning/run/runtime.js';
import { madeUpFeeds, timeRuns } from '../tuning/run/timing.js';
import { SAMPLES_HELP, type Subcommand, threadsOption } from './command.js';
import { withPath } from './pipes.js';

interface Flags {
  samples?: string;
  profile?: boolean;
}

const [MADE_UP_RUNS, SHOWN_VALUES] = [5, 4];

async function sessionOn(graphs: Graphs, { signal, threads }: JobOptions) {
  const {
    files: { '': graph, ...others },
    inputs,
  } = await graphs.load(graphs.onlyPath);
  const externalData = Object.entries(others).map(([path, data]) => ({ path, data }));
  const start = performance.now();
  const session = await InferenceSession.create(graph, {
    externalData,
    signal,
    intraOpNumThreads: threads,
  });
  return { session, inputs, startMs: performance.now() - start };
}

function describe([name, tensor]: [string, Output]) {
  const { type, dims, data } = tensor;
  const some = new Tensor(type, data.slice(0, SHOWN_VALUES), [Math.min(SHOWN_VALUES, tensor.size)]);
  return { name, type, dims, first: [...some.cast('float64').data] };
}

const shownTime = (milliseconds: number) => `${Number(milliseconds.toPrecision(3))} ms`;

async function runModel(path: string, { samples, profile }: Flags, options: JobOptions) {
  const model = await modelOnDisk(path, { samples }, options);
  const graphs = await graphsOf(model, options);
  try {
    const { session, inputs, startMs } = await sessionOn(graphs, options);
    const given = model.sampling
      ? (await model.sampling.inputsFor(graphs, options)).samples
      : Array(MADE_UP_RUNS).fill(madeUpFeeds(inputs));
    if (given === undefined) throw invalid('run takes samples, not an app');
    const stoppable = {
      run: (feeds: Values) => session.run(feeds, { signal: options.signal }),
      startProfiling: () => session.startProfiling(),
      endProfiling: () => session.endProfiling(),
    };
    const {
      lastOutputs = {},
      operators,
      ...times
    } = await timeRuns(stoppable, given, inputs, options);
    const outputs = Object.entries(lastOutputs).map(describe);
    await session.release();
    return { ...times, startMs, outputs, operators: profile ? operators : undefined };
  } finally {
    await graphs.close();
  }
}

export const run: Subcommand<Flags> = {
  define: (command) =>
    command
      .description('Run an ONNX model, plain or .tpz, with tensorpress/run')
      .argument('<MODEL>')
      .option('--samples <SAMPLES>', `${SAMPLES_HELP} (default: made-up inputs)`)
      .option('--profile', 'print the time by operator')
      .addOption(threadsOption('threads to use (default: half of the cores, up to 4)')),
  examples: { 'where the time goes': 'model.onnx.tpz --samples sentences.txt --profile' },

  async run([input], flags, options) {
    const json = await withPath(input, options, (path) => runModel(path, flags, options));
    const { runs, startMs, firstRunMs, runMs, outputs, operators } = json;
    const total = sum(operators ?? [], ({ milliseconds }) => milliseconds) || 1;
    const paragraphs = [
      formatTable(
        [
          ['output', 'type', 'shape', 'first values of the last run'],
          ...outputs.map(({ name, type, dims, first }) => [
            name,
            type,
            dims.join('×') || 'scalar',
            first.map((value) => Number(value.toPrecision(4))).join(', '),
          ]),
        ],
        4,
      ),
      operators &&
        formatTable(
          [
            ['operator', 'nodes', 'a run', 'share'],
            ...operators.map(({ operator, calls, milliseconds }) => [
              operator,
              String(Math.round(calls)),
              shownTime(milliseconds),
              `${((100 * milliseconds) / total).toFixed(1)}%`,
            ]),
          ],
          1,
        ),
      `${plural(runs, 'run')} on ${flags.samples ? 'the samples' : 'made-up inputs'}. The session started in ${shownTime(startMs)}. The first run took ${shownTime(firstRunMs)}, and a typical one ${shownTime(runMs)}.`,
    ];
    return { json, text: paragraphs.filter(Boolean).join('\n\n') };
  },
};
