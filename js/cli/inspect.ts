import { basename } from 'node:path';
import { inspect as inspectModel } from '../api/inspect.js';
import { UPDATE_SUFFIX } from '../container/open-files.js';
import { bitsPerWeight, type ModelInfo, type TensorInfo } from '../model/describe.js';
import {
  formatBytes,
  formatChange,
  formatShare,
  formatTable,
  plural,
  printable,
} from '../report/text.js';
import type { Subcommand } from './command.js';
import { withModel } from './pipes.js';
import { runtimeLine, runtimeReportOn } from './runtime-line.js';

const COLUMNS: [title: string, cell: (tensor: TensorInfo) => string][] = [
  ['tensor', ({ name }) => name],
  ['type', ({ dtype }) => dtype],
  ['shape', ({ shape }) => shape.join('×') || 'scalar'],
  ['size', ({ originalBytes }) => formatBytes(originalBytes)],
  ['stored', ({ storedBytes }) => formatBytes(storedBytes)],
  ['share', ({ storedBytes, originalBytes }) => formatShare(storedBytes, originalBytes)],
  ['bits', (tensor) => (tensor.originalBytes > 0 ? bitsPerWeight([tensor]).toFixed(2) : '-')],
  ['SNR', ({ snrDb }) => (snrDb === undefined ? 'exact' : `${snrDb.toFixed(1)} dB`)],
];

const isPacked = ({ storedBytes, originalBytes, lossless }: ModelInfo) =>
  storedBytes !== originalBytes || !lossless;

function remarkOn({ exactBecause, floatBecause, expandedFor, copyOf }: TensorInfo) {
  if (copyOf) return `stored once, with ${copyOf}`;
  if (floatBecause) return `float, as ${floatBecause}`;
  return expandedFor ? `turned into floats for ${expandedFor}` : exactBecause;
}

function tensorTable(info: ModelInfo, tensors = info.tensors): string {
  const columns = COLUMNS.slice(0, info.lossless ? (isPacked(info) ? -1 : 4) : undefined);
  const table = formatTable(
    [
      columns.map(([title]) => title),
      ...tensors.map((tensor) => columns.map(([, cell]) => cell(tensor))),
    ],
    3,
  );
  const withReason = (line: string, row: number) => {
    const reason = row > 0 && remarkOn(tensors[row - 1]);
    return reason ? `${line}  (${printable(reason)})` : line;
  };
  return table.split('\n').map(withReason).join('\n');
}

const WORST_SHOWN = 5;

function worstTable(info: ModelInfo): string | undefined {
  const quantized = info.tensors.filter(({ snrDb }) => snrDb !== undefined);
  if (quantized.length === 0) return undefined;
  const worst = quantized.sort((a, b) => Number(a.snrDb) - Number(b.snrDb)).slice(0, WORST_SHOWN);
  return `Quantized: ${quantized.length} of ${plural(info.tensors.length, 'tensor')}. The worst:\n${tensorTable(info, worst)}`;
}

export const inspect: Subcommand = {
  define: (command) =>
    command
      .description(
        'List the tensors of a model file or a .tpz, and say whether tensorpress/run can run it',
      )
      .argument('<IN>'),
  examples: { 'where the bytes went': 'model.onnx.tpz' },

  async run([input], _, options) {
    const [info, runtime] = await withModel(input, options, async (model) => {
      const info = await inspectModel(model, options);
      // An update holds only a part of a model.
      const isWhole = info.format === 'onnx' && !UPDATE_SUFFIX.test(input);
      return [
        info,
        isWhole ? await runtimeReportOn(model, info.storedBytes, options) : undefined,
      ] as const;
    });
    const size = isPacked(info)
      ? `${formatChange(info.originalBytes, info.storedBytes)}, ${info.lossless ? 'lossless' : 'lossy'}`
      : formatBytes(info.originalBytes);
    // Each file has an id of its own: that of external data is not its graph's.
    const bases = (info.updates ?? []).map(
      ({ path, from }) =>
        `\nan update from ${from}, the id that verify prints for the earlier ${printable(path ? `${path}.tpz` : basename(input).replace(UPDATE_SUFFIX, ''))}`,
    );
    const summary = `${info.format}, ${plural(info.tensors.length, 'tensor')}, ${size}${bases.join('')}`;
    return {
      json: { ...info, runtime },
      text: [
        info.tensors.length > 0 && tensorTable(info),
        worstTable(info),
        summary,
        runtime && runtimeLine(runtime),
      ]
        .filter(Boolean)
        .join('\n\n'),
    };
  },
};
