// A language model as int4, beside the files that people ship for WebGPU and for llama.cpp.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { run } from '../scripts/shell.js';
import { condaPrefix, programsIn } from '../scripts/toolchain.js';
import { python } from '../tests/interop/resources.js';
import { smolLmFolder, smolLmSource } from '../tests/interop/smollm.js';
import { command, megabytes, textsOf } from './command.js';
import { verdict } from './measure.js';
import { scratch } from './python-peer.js';

const peer = (...args) => python(new URL('python/language_peer.py', import.meta.url), ...args);
const costOf = (job) => `${job.seconds.toFixed(0)} s, ${job.megabytes.toFixed(0)} MB`;
const filesOf = (graph) => [graph, `${graph}_data`].filter((path) => existsSync(path));
const total = (graph, sizeOf) => filesOf(graph).reduce((sum, path) => sum + sizeOf(path), 0);
const gzippedSize = (path) => gzipSync(readFileSync(path)).length;

/** Compresses and restores, each into a folder of its own, as there may be external data. */
function contender(name, model, ...flags) {
  const [packed, restored] = [scratch(name), scratch(`${name}-restored`)];
  const job = command('compress', model, ...flags, '-o', join(packed, 'model.onnx.tpz'));
  const restoring = command('decompress', packed, '-o', restored);
  const graph = join(restored, 'model.onnx');
  return { graph, job, restoring, bytes: job.storedBytes };
}

function iq4xs(source, samples) {
  const programs = programsIn(condaPrefix('llama.cpp', ['llama.cpp=*=cpu*']));
  const [floats, matrix, packed] = ['f32.gguf', 'imatrix.gguf', 'iq4_xs.gguf'].map(scratch);
  const quietly = (program, ...args) => run(program, args, { quiet: true });
  peer('write_gguf', source, floats);
  quietly(join(programs, 'llama-imatrix'), '-m', floats, '-f', samples, '-o', matrix);
  quietly(join(programs, 'llama-quantize'), '--imatrix', matrix, floats, packed, 'IQ4_XS');
  return packed;
}

async function calibrated(size, sentences) {
  const [source, folder] = [await smolLmSource(size), await smolLmFolder(size)];
  const [model, q4] = ['model.onnx', 'model_q4.onnx'].map((name) => join(folder, 'onnx', name));
  const [samples, text] = [await textsOf('tuning', sentences), await textsOf('test', 400)];
  const statistics = scratch(`${size}.safetensors`);
  const job = command('calibrate', model, '--samples', samples, '-o', statistics);
  return { source, model, q4, samples, text, job, knowing: ['--statistics', statistics] };
}

/** The first of `contenders` is the rival. */
function rowsOf({ source, text }, contenders) {
  const results = peer('judge_graphs', source, text, ...contenders.map(({ graph }) => graph));
  const restored = contenders.map(({ graph }) => total(graph, (path) => statSync(path).size));
  return contenders.map(({ file, bytes, mostKl = () => Infinity, isLikeRival }, i) => {
    const { kl, ms } = results[i];
    return {
      file,
      'download, MB': megabytes(bytes),
      KL: verdict(kl.toPrecision(3), kl <= mostKl(results[0].kl)),
      'restored, MB': verdict(
        megabytes(restored[i]),
        !isLikeRival || restored[i] <= 1.1 * restored[0],
      ),
      'a token, ms': verdict(ms.toFixed(1), !isLikeRival || ms <= 1.15 * results[0].ms),
    };
  });
}

const rivalOf = ({ q4 }) => ({
  file: "the builder's int4 file, gzipped",
  graph: q4,
  bytes: total(q4, gzippedSize),
});

async function small() {
  const setting = await calibrated('135M', 400);
  const { source, model, q4, samples, text, job, knowing } = setting;
  const gguf = iq4xs(source, samples);
  const ggufKl = peer('judge_gguf', source, text, gguf);
  const asInt4 = (name, from, size, ...flags) =>
    contender(name, from, '--as', 'int4', '--size', size, ...flags);
  const exact = contender('exact', q4);
  peer('with_q4_values', model, q4, scratch('rounded.onnx'));
  const tenthLess = String(Math.round(0.9 * exact.bytes));
  const rows = rowsOf(setting, [
    rivalOf(setting),
    {
      file: '--size 50MB',
      ...asInt4('50', model, '50MB', ...knowing),
      mostKl: (kl) => kl,
      isLikeRival: true,
    },
    { file: '--size 60MB', ...asInt4('60', model, '60MB', ...knowing), mostKl: (kl) => kl / 2 },
    { file: '--size 65MB', ...asInt4('65', model, '65MB', ...knowing), mostKl: () => ggufKl },
    {
      file: '--size 65MB, no samples',
      ...asInt4('dataFree', model, '65MB'),
      mostKl: (kl) => kl,
      isLikeRival: true,
    },
    { file: "the builder's file, compressed exactly", ...exact },
    {
      file: 'its weights, at a tenth less',
      ...asInt4('again', scratch('rounded.onnx'), tenthLess, ...knowing),
    },
  ]);
  const llama = {
    file: "llama.cpp's IQ4_XS, gzipped",
    'download, MB': megabytes(gzippedSize(gguf)),
    KL: ggufKl.toPrecision(3),
  };
  return {
    title: `SmolLM2-135M-Instruct, calibrated in ${costOf(job)} (targets: the builder's KL, half of it, and IQ4_XS's; 1.1× its size and 1.15× its time; 3 GB)`,
    rows: rows.toSpliced(1, 0, llama),
  };
}

async function larger() {
  const setting = await calibrated('360M', 200);
  const ours = contender('360', setting.model, '--as', 'int4', '--bits', '3.3', ...setting.knowing);
  const steps = `calibrated in ${costOf(setting.job)}; compressed in ${costOf(ours.job)}; restored in ${costOf(ours.restoring)}`;
  return {
    title: `SmolLM2-360M-Instruct: ${steps}`,
    rows: rowsOf(setting, [rivalOf(setting), { file: '--bits 3.3', ...ours }]),
  };
}

export default async function* ({ only = '135M' }) {
  for (const [size, table] of Object.entries({ '135M': small, '360M': larger }))
    if (size.match(only)) yield table();
}
