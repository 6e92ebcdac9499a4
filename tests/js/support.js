import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { openModel, TensorpressError } from '../../dist/index.js';

export const SAMPLE = fileURLToPath(new URL('../../sample/fashion.safetensors', import.meta.url));
export const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));
export const sample = () => new Uint8Array(readFileSync(SAMPLE));

/** Seeded, uniform in [0, 1). */
export function random(seed = 1) {
  let state = Math.imul(seed, 0x9e3779b9);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}

export function normal(count, spread = 0.02, seed = 1) {
  const next = random(seed);
  return new Float32Array(count).map(
    () => spread * Math.sqrt(-2 * Math.log(1 - next())) * Math.cos(2 * Math.PI * next()),
  );
}

/** Moves weights of the usual spread by a fiftieth of it. */
export function fineTuned(values, seed = 0) {
  const moves = normal(values.length, 0.0004, 700 + seed);
  return values.map((value, i) => value + moves[i]);
}

export function noise(count, seed = 1) {
  const next = random(seed);
  return new Uint8Array(count).map(() => 256 * next());
}

export const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
export const joinBytes = (...parts) =>
  new Uint8Array(
    Buffer.concat(
      parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : bytesOf(part))),
    ),
  );
export const product = (shape) => shape.reduce((a, b) => a * b, 1);

export const transposed = (values, rows) =>
  values.map((_, i) => values[(i % rows) * (values.length / rows) + Math.floor(i / rows)]);

export const valuesOf = async (input, name) =>
  (await (await openModel(input)).get(name)).cast('float32').data;

export const snrOf = (before, after) =>
  10 *
  Math.log10(
    before.reduce((total, x) => total + x * x, 0) /
      before.reduce((total, x, i) => total + (x - after[i]) ** 2, 0),
  );

export function withHeader(header, ...data) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  return joinBytes(BigUint64Array.of(BigInt(json.length)), json, ...data);
}

/** From `{ name: [dtype, shape, data] }`. The header is not padded, so the data is unaligned. */
export function safetensors(tensors) {
  let end = 0;
  const entries = Object.entries(tensors).map(([name, [dtype, shape, data]]) => {
    end += data.byteLength;
    return [name, { dtype, shape, data_offsets: [end - data.byteLength, end] }];
  });
  return withHeader(
    Object.fromEntries(entries),
    Buffer.concat(Object.values(tensors).map(([, , data]) => bytesOf(data))),
  );
}

/** A model of `layers` float32 matrices, 1 MB each. */
export const layered = (layers, seed = 0) =>
  safetensors(
    Object.fromEntries(
      Array.from({ length: layers }, (_, i) => [
        `layer${i}.weight`,
        ['F32', [500, 500], normal(250000, 0.02, seed + i)],
      ]),
    ),
  );

export function assertBytes(actual, expected, message = 'the bytes differ') {
  assert.ok(Buffer.compare(bytesOf(actual), bytesOf(expected)) === 0, message);
}

/** For `assert.throws` and `assert.rejects`. `codes` may name several, as in 'A|B'. */
export const failure =
  (codes, pattern = /./) =>
  (error) => {
    assert.ok(error instanceof TensorpressError, `not a TensorpressError: ${error?.stack}`);
    assert.match(error.code, new RegExp(`^(${codes})$`), `${error.code}: ${error.message}`);
    assert.match(error.message, pattern);
    return true;
  };

/** `stream.taken` counts the bytes that were pulled. */
export function chunked(bytes, size) {
  const stream = new ReadableStream({
    pull(controller) {
      if (stream.taken >= bytes.length) return controller.close();
      controller.enqueue(bytes.slice(stream.taken, stream.taken + size));
      stream.taken += size;
    },
    cancel() {
      stream.cancelled = true;
    },
  });
  stream.taken = 0;
  return stream;
}

export const readAll = async (stream) => new Uint8Array(await new Response(stream).arrayBuffer());

/** Waits for a condition, and fails after so many seconds. */
export async function until(condition, seconds = 60) {
  const deadline = AbortSignal.timeout(1000 * seconds);
  while (!(await condition())) {
    assert.ok(!deadline.aborted, `still false after ${seconds} s: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
}

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'tensorpress test é '));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return (...names) => join(folder, ...names);
}

export function cli(args, options) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], {
    maxBuffer: 2 ** 28,
    timeout: 600000,
    ...options,
  });
  return { status, bytes: stdout, out: String(stdout), err: String(stderr) };
}

/** As `cli`, with the time that it took and its peak resident size. */
export function watchedCli(args, options) {
  const watcher = new URL('peak-memory.js', import.meta.url);
  const start = performance.now();
  const { err, ...result } = cli(args, {
    ...options,
    env: { ...process.env, ...options?.env, NODE_OPTIONS: `--import=${watcher}` },
  });
  const [, before, kib] = /^(.*)peak (\d+)$/s.exec(err);
  return {
    ...result,
    err: before,
    seconds: (performance.now() - start) / 1000,
    megabytes: kib * 1024e-6,
  };
}

/** Runs a module in a Node of its own, and returns what it printed. */
export function runScript(source, flags = []) {
  const options = { cwd: new URL('../..', import.meta.url), encoding: 'utf8', timeout: 120000 };
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [...flags, '--input-type=module', '-e', source],
    options,
  );
  assert.equal(status, 0, stderr);
  return stdout.trim();
}

/** The records of a .tpz in one part: `[header, frame, …, index, end]`. */
export function recordsOf(packed) {
  const records = [packed.subarray(0, 24)];
  for (let at = 24; at < packed.length; at += records.at(-1).length) {
    const stored = packed[at] === 4 ? 0 : Buffer.from(packed.subarray(at, at + 5)).readUInt32LE(1);
    records.push(packed.subarray(at, at + 17 + stored));
  }
  return records;
}

export async function warningsOf(job) {
  const warnings = [];
  const result = await job({ onWarning: (warning) => warnings.push(warning) });
  return {
    result,
    codes: warnings.map(({ code }) => code),
    text: warnings.map(({ message }) => message).join('\n'),
  };
}

export const golden = (name) =>
  JSON.parse(readFileSync(new URL(`../golden/${name}.json`, import.meta.url), 'utf8'));
export const fromBase64 = (text) => new Uint8Array(Buffer.from(text, 'base64'));

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export const DTYPES = [
  'bool',
  'int8',
  'int16',
  'int32',
  'int64',
  'uint8',
  'uint16',
  'uint32',
  'uint64',
  'float16',
  'bfloat16',
  'float32',
  'float64',
];
