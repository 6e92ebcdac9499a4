// What a choice of steps makes of a file's pieces and bytes.
import { restorePiece } from '../container/encode-frame.js';
import { type CutRegion, piecesOf } from '../container/plan-frames.js';
import type { Piece } from '../engine/elements.js';
import { withWasm } from '../engine/wasm.js';
import { bytesOf, countLeading, MIB } from '../io/bytes.js';
import { breathe } from '../io/platform.js';
import type { ByteSource } from '../io/reader.js';
import type { ModelFile, Region } from '../model/model-file.js';
import { sizeOfShape } from '../tensor/shape.js';
import type { Weight } from './weights.js';

/** Each weight's step, relative to its spread. The others stay exact. */
export type Steps = Map<Weight, number>;

// About 16 bits a weight, and about 0.7.
export const FINEST_STEP = 1 / 16384;
export const COARSEST_STEP = 3;
const MOST_TAPS = 49;

/** A larger tensor gets no more than the coarsest step, whatever `scale` is. */
export const scaled = (shares: Steps, scale: number): Steps =>
  new Map(
    [...shares].map(([weight, share]) => [
      weight,
      Math.fround(Math.min(COARSEST_STEP, Math.max(FINEST_STEP, share * scale))),
    ]),
  );

export class Quantizer {
  readonly #byRegion = new Map<Region, { weight: Weight; step: number }>();

  constructor(
    steps: Steps,
    readonly frameBytes: number,
    readonly signal?: AbortSignal,
  ) {
    for (const [weight, step] of steps)
      for (const { region } of weight.parts) this.#byRegion.set(region, { weight, step });
  }

  touches(file: ModelFile): boolean {
    return file.regions.some((region) => this.#byRegion.has(region));
  }

  readonly cut: CutRegion = (region, frameBytes) => {
    const found = this.#byRegion.get(region);
    if (!found) return piecesOf(region, frameBytes);
    const { shape, outputAxis = 0, storage } = region.tensor;
    const kernel =
      shape.length === 4 && outputAxis === 0 && !storage ? sizeOfShape(shape.slice(2)) : 0;
    const quantized = (piece: Piece) =>
      piece.element === 'plain'
        ? piece
        : { ...piece, step: found.step, taps: kernel <= MOST_TAPS ? kernel : 0 };
    return Array.from(piecesOf(region, frameBytes, found.weight.breaks), quantized);
  };

  /** What a region will decode to, piece by piece. */
  async *restore(
    { source }: ModelFile,
    region: Region,
  ): AsyncGenerator<{ offset: number; bytes: Uint8Array }> {
    let { offset } = region;
    for (const piece of this.cut(region, this.frameBytes)) {
      await breathe(this.signal);
      const original = await source.read(offset, piece.size);
      yield { offset, bytes: piece.step ? restorePiece(original, piece) : original };
      offset += piece.size;
    }
  }

  /** The file with the checksums that it keeps of its tensors made right for the quantized ones. */
  async withChecksums(file: ModelFile): Promise<ModelFile> {
    const { source, regions, crcs = [] } = file;
    const patches: { offset: number; bytes: Uint8Array }[] = [];
    for (const { covers, offsets } of crcs) {
      const end = covers.offset + covers.length;
      const region = regions[countLeading(regions, ({ offset }) => offset < covers.offset)];
      if (!this.#byRegion.has(region) || region.offset >= end) continue;
      let crc = 0;
      const add = (bytes: Uint8Array) => {
        crc = withWasm((wasm) => wasm.kernels.crc32(wasm.put(bytes), bytes.length, crc));
      };
      add(await source.read(covers.offset, region.offset - covers.offset));
      for await (const { bytes } of this.restore(file, region)) add(bytes);
      for (let at = region.offset + region.length; at < end; at += MIB)
        add(await source.read(at, Math.min(MIB, end - at)));
      patches.push(...offsets.map((offset) => ({ offset, bytes: bytesOf(Uint32Array.of(crc)) })));
    }
    return {
      ...file,
      source: patched(
        source,
        patches.sort((a, b) => a.offset - b.offset),
      ),
    };
  }
}

/** It never discards, as a further pass may follow. */
function patched(source: ByteSource, patches: { offset: number; bytes: Uint8Array }[]): ByteSource {
  return {
    size: source.size,
    async read(start, length) {
      const original = await source.read(start, length);
      const within = patches.slice(
        countLeading(patches, ({ offset }) => offset + 4 <= start),
        countLeading(patches, ({ offset }) => offset < start + length),
      );
      const copy = within.length > 0 ? original.slice() : original;
      for (const { offset, bytes } of within)
        for (const [i, byte] of bytes.entries()) copy[offset + i - start] = byte;
      return copy;
    },
  };
}
