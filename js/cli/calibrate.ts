import { Evidence } from '../node/evidence.js';
import { listFiles } from '../node/model-paths.js';
import { writeStaged } from '../node/staged-output.js';
import { type Command, requiredFlag, SAMPLES_FLAG, UsageError, WRITING_FLAGS } from './command.js';
import { isStdout, PIPE } from './pipes.js';
import { formatBytes, plural, printable } from './text.js';

export const calibrate: Command = {
  summary: 'Run an ONNX model on samples, and save the statistics for compress',
  operands: ['IN'],
  flags: {
    samples: SAMPLES_FLAG,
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
    const { statistics, samples } = await writeStaged(staging, async (staged) => {
      const calibration = await (await Evidence.open(input, samplesPath, job)).calibrate(
        job.during('calibrating'),
      );
      await staged.write(output, calibration.statistics);
      return calibration;
    });
    return {
      json: { input, output, samples, bytes: statistics.length },
      text: `${printable(output)}: ${formatBytes(statistics.length)} of statistics, from ${plural(samples, 'sample')}`,
    };
  },
};
