import { chunksOf } from '../io/streams.js';
import { Evidence } from '../node/evidence.js';
import { listFiles } from '../node/model-paths.js';
import { withShelf } from '../node/shelf.js';
import { writeStaged } from '../node/staged-output.js';
import { calibrateOn } from '../tuning/calibrate/calibration.js';
import {
  type Command,
  requiredFlag,
  SAMPLES_FLAG,
  TASK_FLAG,
  UsageError,
  WRITING_FLAGS,
} from './command.js';
import { isStdout, PIPE } from './pipes.js';
import { formatBytes, plural, printable } from './text.js';

export const calibrate: Command = {
  summary: 'Run an ONNX model on samples, and save the statistics for compress',
  operands: ['IN'],
  flags: {
    samples: SAMPLES_FLAG,
    task: TASK_FLAG,
    ...WRITING_FLAGS,
    output: { value: 'FILE', short: 'o', help: 'where to write' },
  },

  async run([input], values, job) {
    const [samplesPath, output] = [requiredFlag(values, 'samples'), requiredFlag(values, 'output')];
    if (input === PIPE || isStdout(output))
      throw new UsageError('calibrate reads and writes files, not pipes');
    const staging = {
      ...job,
      inputs: [...listFiles(input, {}).paths.values(), samplesPath],
      outputs: [output],
      overwrite: values.force === true,
      originOf: () => undefined,
    };
    const { bytes, samples } = await writeStaged(staging, (staged) =>
      withShelf(async (shelf) => {
        const evidence = await Evidence.open(
          { model: input, samples: samplesPath, task: values.task as string | undefined },
          job,
        );
        const episodes = await evidence.record(job.during('recording'));
        const statistics = await calibrateOn(
          evidence.graphs,
          episodes,
          evidence.runtime,
          job.during('calibrating'),
          shelf,
        );
        for await (const chunk of chunksOf(statistics)) await staged.write(output, chunk);
        return { bytes: statistics.size, samples: episodes.length };
      }),
    );
    return {
      json: { input, output, samples, bytes },
      text: `${printable(output)}: ${formatBytes(bytes)} of statistics, from ${plural(samples, 'sample')}`,
    };
  },
};
