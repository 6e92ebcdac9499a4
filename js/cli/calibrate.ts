import { chunksOf } from '../io/streams.js';
import { Evidence } from '../job/evidence.js';
import { Stages } from '../job/stages.js';
import type { Sampling } from '../job/types.js';
import { graphsOf, modelOnDisk } from '../node/model-on-disk.js';
import { withSpillFile } from '../node/spill-file.js';
import { writeStaged } from '../node/staged-output.js';
import { formatBytes, plural, printable } from '../report/text.js';
import {
  SAMPLES_HELP,
  type Subcommand,
  taskOption,
  UsageError,
  type WritingFlags,
  withWritingFlags,
} from './command.js';
import { isStdout, PIPE } from './pipes.js';

export const calibrate: Subcommand<WritingFlags & { samples: string; task?: string }> = {
  define: (command) =>
    withWritingFlags(command, 'where to write')
      .description('Run an ONNX model on samples, and save the statistics for compress')
      .argument('<IN>')
      .requiredOption('--samples <SAMPLES>', SAMPLES_HELP)
      .addOption(taskOption()),
  examples: {
    'for compress --statistics': 'model.onnx --samples sentences.txt -o statistics.safetensors',
  },

  async run([input], { samples, task, output, force = false }, options) {
    if (output === undefined) throw new UsageError('--output is missing');
    if (input === PIPE || isStdout(output))
      throw new UsageError('calibrate reads and writes files, not pipes');
    const model = await modelOnDisk(input, { task, samples }, options);
    const sampling = model.sampling as Sampling;
    const inputs = [...model.origins.values(), samples];
    const staging = {
      ...options,
      inputs,
      outputs: [output],
      overwrite: force,
      originOf: () => undefined,
    };
    const stages = new Stages(['recording', 'calibrating'], 1000, options);
    const result = await writeStaged(staging, (staged) =>
      withSpillFile(async (spill) => {
        const graphs = await graphsOf(model, options);
        const evidence = await Evidence.record(
          graphs,
          sampling,
          stages.during('recording', sampling.count),
        );
        const statistics = await evidence.calibrate(stages.during('calibrating'), undefined, spill);
        for await (const chunk of chunksOf(statistics)) await staged.write(output, chunk);
        return { samples: evidence.episodes.length, bytes: statistics.size };
      }),
    );
    return {
      json: { input, output, ...result },
      text: `${printable(output)}: ${formatBytes(result.bytes)} of statistics, from ${plural(result.samples, 'sample')}`,
    };
  },
};
