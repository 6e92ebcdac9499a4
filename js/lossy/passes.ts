// Encodes a model's files, any number of times on trial and then for good.
import { encodeFile } from '../container/encode-file.js';
import { type Chunk, frameBytesFor } from '../container/writer.js';
import { MIB, sum } from '../io/bytes.js';
import type { ModelFile, Region } from '../model/model-file.js';
import type { JobOptions } from '../options.js';
import { Quantizer, type Steps } from './steps.js';

export interface FileChunk extends Chunk {
  path: string;
}

export interface Trial {
  steps: Steps;
  /** What the files came to. */
  files: ModelFile[];
  bytes: number;
}

// The latest trial's output is kept if it is this small, which spares encoding it again.
const KEPT_BYTES = 32 * MIB;

export class Passes {
  #latest: (Trial & { chunks: FileChunk[] }) | undefined;
  #done = 0;

  constructor(
    readonly files: ModelFile[],
    readonly options: JobOptions & { split?: number },
  ) {}

  /** Starts over without any tensor that holds NaN or infinity, or where a file marked lossy stayed exact. */
  async trial(steps: Steps): Promise<Trial> {
    const files: ModelFile[] = [];
    const chunks: FileChunk[] = [];
    let bytes = 0;
    this.#latest = undefined;
    // How many trials there will be is not known, so each counts for half of what is left.
    for await (const chunk of this.#encode(steps, files, 0.5)) {
      bytes += chunk.bytes.length;
      if (bytes <= KEPT_BYTES) chunks.push(chunk);
      else chunks.length = 0;
    }
    const results = new Map<Region, Region>(
      this.files.flatMap(({ regions }, f) =>
        regions.map((region, r) => [region, files[f].regions[r]] as const),
      ),
    );
    const outcomes = [...steps].map(([weight, step]) => ({
      weight,
      step,
      regions: weight.parts.map(({ region }) => results.get(region)),
    }));
    const finite = outcomes.filter(({ regions }) => !regions.some((region) => region?.notFinite));
    const quantized = finite.filter(({ regions }) => regions.some((region) => region?.step));
    const used = new Map(quantized.map(({ weight, step }) => [weight, step]));
    const wronglyLossy = files.some(
      ({ packed, regions }) => !packed?.lossless && !regions.some(({ step }) => step),
    );
    if (finite.length < steps.size || (wronglyLossy && used.size < steps.size))
      return this.trial(used);
    if (bytes <= KEPT_BYTES) this.#latest = { steps, files, bytes, chunks };
    return { steps, files, bytes };
  }

  /** Yields the output, and returns what the files came to. */
  async *final(steps: Steps): AsyncGenerator<FileChunk, ModelFile[]> {
    const files: ModelFile[] = [];
    if (this.#latest?.steps === steps) {
      yield* this.#latest.chunks;
      files.push(...this.#latest.files);
    } else {
      yield* this.#encode(steps, files, 1);
    }
    const total = this.#total() ?? 0;
    this.options.onProgress?.({ done: total, total });
    return files;
  }

  #total(): number | undefined {
    return sum(this.files, ({ source }) => source.size ?? Number.NaN) || undefined;
  }

  async *#encode(steps: Steps, results: ModelFile[], share: number): AsyncGenerator<FileChunk> {
    const { options } = this;
    const quantizer = new Quantizer(steps, frameBytesFor(options.split), options.signal);
    const pace = share * (1 - this.#done / (this.#total() ?? Infinity));
    const advance = (bytes: number) => {
      this.#done += pace * bytes;
      options.onProgress?.({ done: Math.floor(this.#done), total: this.#total() });
    };
    const onDone = (result: ModelFile) => results.push(result);
    for (const file of this.files) {
      const cut = quantizer.touches(file) ? quantizer.cut : undefined;
      const input = cut || share < 1 ? await quantizer.withChecksums(file) : file;
      for await (const chunk of encodeFile(input, { ...options, cut, advance, onDone }))
        yield { ...chunk, path: file.path };
    }
  }
}
