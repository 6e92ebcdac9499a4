import { compare as compareModels } from '../api/compare.js';
import { formatTable, plural } from '../report/text.js';
import { type Subcommand, UsageError } from './command.js';
import { PIPE, withModel } from './pipes.js';

export const compare: Subcommand = {
  define: (command) =>
    command
      .description('Show the error of each tensor of B against A, plain or .tpz')
      .arguments('<A> <B>'),
  examples: { 'what quantizing did': 'model.onnx model.onnx.tpz' },

  async run([a, b], _, options) {
    if (a === PIPE && b === PIPE) throw new UsageError('only one of A and B can be standard input');
    const tensors = await withModel(a, options, (first) =>
      withModel(b, options, (second) => compareModels(first, second, options)),
    );
    const rows = tensors.map(({ name, status, snrDb, maxError }) => [
      name,
      snrDb === undefined ? status : `${snrDb.toFixed(1)} dB`,
      maxError?.toPrecision(3) ?? '',
    ]);
    const exact = tensors.filter(({ status }) => status === 'exact').length;
    return {
      json: { tensors },
      text: `${formatTable([['tensor', 'SNR', 'largest error'], ...rows], 1)}\n\n${exact} of ${plural(tensors.length, 'tensor')} exact`,
    };
  },
};
