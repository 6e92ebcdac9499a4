import { compare as compareModels } from '../api/compare.js';
import { type Command, optionsOfJob, UsageError } from './command.js';
import { PIPE, withModel } from './pipes.js';
import { formatTable, plural } from './text.js';

export const compare: Command = {
  summary: 'Show the error of each tensor of B against A, plain or .tpz',
  operands: ['A', 'B'],
  flags: {},

  async run([a, b], _, options) {
    if (a === PIPE && b === PIPE) throw new UsageError('only one of A and B can be standard input');
    const tensors = await withModel(a, options, (first) =>
      withModel(b, options, (second) => compareModels(first, second, optionsOfJob(options))),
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
