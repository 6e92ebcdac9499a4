import { concat } from '../base/bytes.js';
import { checkJobOptions, type Files, type Source } from '../base/options.js';
import { encodeModel } from '../encoder/encode-model.js';
import { COMPRESS_OPTIONS, type CompressOptions } from '../encoder/options.js';
import { START_OVER } from '../encoder/passes.js';
import { toInput } from '../io/input.js';
import { streamFrom } from '../io/streams.js';
import { runJob } from '../job/job.js';
import { MemorySink, outputNameOf } from '../job/output.js';
import { inputsOf, isFiles, startOverIfPossible } from '../model/inputs.js';

/** Makes a .tpz of a model file, or of any other file. */
export function compress(
  input: Source,
  options?: CompressOptions,
): Promise<Uint8Array<ArrayBuffer>>;
/** Makes a .tpz of each file, under the same key. They share one budget, and each decodes alone. */
export function compress(
  input: Files<Source>,
  options?: CompressOptions,
): Promise<Files<Uint8Array<ArrayBuffer>>>;
export async function compress(
  input: Source | Files<Source>,
  options: CompressOptions = {},
): Promise<Uint8Array | Files<Uint8Array>> {
  checkJobOptions(options, [...COMPRESS_OPTIONS, 'whole']);
  const inputs = inputsOf(input);
  const sink = new MemorySink();
  const { info } = await startOverIfPossible(inputs, () => {
    sink.takeBack();
    return runJob({ inputs }, sink, options);
  });
  const updates = new Map(options.whole ? [] : info.updates?.map(({ path, from }) => [path, from]));
  function whole(path: string) {
    const from = updates.get(path);
    const chunks = (from ? sink.updates : sink.whole).get(outputNameOf({}, { path, from }));
    return concat(chunks?.splice(0) ?? [], 'use compressStream');
  }
  return isFiles(input)
    ? Object.fromEntries(Object.keys(input).map((path) => [path, whole(path)]))
    : whole('');
}

/** Makes a .tpz only as fast as it is read. */
export function compressStream(
  input: Source,
  options: CompressOptions = {},
): ReadableStream<Uint8Array> {
  checkJobOptions(options, [...COMPRESS_OPTIONS, 'whole']);
  const inputs = new Map([['', toInput(input)]]);
  return streamFrom(async function* (signal) {
    const job = { ...options, signal };
    const wantsUpdate = options.base !== undefined && !options.whole;
    for await (const chunk of encodeModel(inputs, job))
      if (chunk !== START_OVER && (chunk.from !== undefined) === wantsUpdate) yield chunk.bytes;
  }, options.signal);
}
