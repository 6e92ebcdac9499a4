// What to do with a result: how it could be smaller, how to check it, and how a page loads it.

import { basename, dirname, relative, sep } from 'node:path';
import { sum } from '../base/bytes.js';
import { withoutTpz } from '../container/open-files.js';
import { FEWEST_VALUES } from '../encoder/analyse/reasons.js';
import type { ModelInfo } from '../model/describe.js';
import type { DiskJobResult } from '../node/disk-job.js';
import { formatBytes, formatTable, printable, quoted } from '../report/text.js';
import { sizeOfShape } from '../tensor/shape.js';
import { kindOfTask } from '../tuning/run/task-kinds.js';

interface Invocation {
  input: string;
  output: string;
  task?: string;
  isChecked: boolean;
  /** Whether tensorpress/run can run the result. */
  runsHere?: boolean;
}

const OFFERS: [bits: number, quality: string][] = [
  [8, 'outputs barely change'],
  [5, 'a good start for most models'],
  [3.5, 'for large models, with --calibrate'],
];

const indented = (lines: string[]) => lines.map((line) => `  ${line}`).join('\n');
const literal = (text: string) => `'${printable(text.replace(/[\\']/g, '\\$&'))}'`;
const urlOf = (path: string) => literal(path.split(sep).map(encodeURIComponent).join('/'));
const taskFlag = (task?: string) => (task ? ` --task ${quoted(task)}` : '');

/** Estimated from the shapes alone. Undefined where quantizing would save little. */
function lossyOffers(
  { input, output, task }: Invocation,
  { tensors, storedBytes, format }: ModelInfo,
) {
  const weights = tensors.filter(
    ({ dtype, shape, copyOf }) =>
      /^b?float(16|32)$/.test(dtype) &&
      !copyOf &&
      sizeOfShape(shape) >= FEWEST_VALUES &&
      shape.filter((size) => size > 1).length > 1,
  );
  const restBytes = storedBytes - sum(weights, (weight) => weight.storedBytes);
  if (2 * restBytes > storedBytes) return undefined;
  const count = sum(weights, ({ shape }) => sizeOfShape(shape));
  const rows = OFFERS.map(([bits, quality]) => [
    `  --bits ${bits}`,
    `about ${formatBytes(Number((restBytes + (count * bits) / 8).toPrecision(2))).replace(/\.0+ |(\.\d*?)0+ /, '$1 ')}`,
    quality,
  ]);
  const command = `npx tensorpress compress ${quoted(input)}${taskFlag(task)} --bits 5 -o ${quoted(output)} --force`;
  const withSamples =
    format === 'onnx'
      ? '\nWith --calibrate SAMPLES, it is smaller at the same quality, and gets checked.'
      : '';
  return `Lossy compression is far smaller:\n${formatTable(rows, 3)}\nTry:\n  ${command}${withSamples}`;
}

function howToCheck({ input, output, task }: Invocation, { format }: ModelInfo): string {
  const files = `${quoted(input)} ${quoted(output)}`;
  return format === 'onnx'
    ? `Check its outputs on inputs like your users':\n  npx tensorpress check ${files}${taskFlag(task)} --samples SAMPLES`
    : `See what changed in each tensor:\n  npx tensorpress compare ${files}`;
}

function loadingLines(
  { output, task, runsHere }: Invocation,
  { info, outputs }: DiskJobResult,
): string[] {
  if (task)
    return [
      "import { env, pipeline } from '@huggingface/transformers';",
      "import { setUpTransformers } from 'tensorpress/transformers';",
      `setUpTransformers(env); // Serve the folder as /models/${printable(basename(output))}/.`,
      `const run = await pipeline(${literal(kindOfTask(task).pipeline)}, ${literal(basename(output))});`,
      ...(runsHere
        ? [
            "// In vite.config.js, replaceOnnxruntime() of 'tensorpress/vite' makes it use tensorpress/run.",
          ]
        : []),
    ];
  const [first, ...data] = outputs.values();
  if (first !== output)
    return [
      "import { createFetch } from 'tensorpress/decode';",
      'const fetchModel = createFetch(); // It answers a request for each file x from x.tpz.',
    ];
  if (runsHere)
    return [
      "import { InferenceSession } from 'tensorpress/run';",
      `const session = await InferenceSession.create(${urlOf(basename(output))});`,
    ];
  const restored = `await decompress(${urlOf(basename(output))})`;
  const opening = "import { decompress } from 'tensorpress/decode';";
  if (info.format !== 'onnx') return [opening, `const bytes = ${restored};`];
  const files = data.map((path) => relative(dirname(output), path));
  const entries = files.map(
    (file) => `  { path: ${literal(withoutTpz(file))}, data: await decompress(${urlOf(file)}) },`,
  );
  return [
    "import * as ort from 'onnxruntime-web';",
    opening,
    ...(files.length > 0 ? ['const externalData = [', ...entries, '];'] : []),
    `const session = await ort.InferenceSession.create(${restored}${files.length > 0 ? ', { externalData }' : ''});`,
  ];
}

export function nextSteps(invocation: Invocation, result: DiskJobResult): string {
  const { info } = result;
  const advice = info.lossless
    ? lossyOffers(invocation, info)
    : !invocation.isChecked && howToCheck(invocation, info);
  return [advice, `Load it in a page:\n${indented(loadingLines(invocation, result))}`]
    .filter(Boolean)
    .join('\n\n');
}
