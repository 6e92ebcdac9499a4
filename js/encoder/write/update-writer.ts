// Writes an update beside the whole file, from the same frames.
import { KIB } from '../../base/bytes.js';
import { MAX_TENSORS } from '../../base/limits.js';
import type { WholeFile } from '../../container/index-content.js';
import type { Piece } from '../../engine/elements.js';
import type { ModelFile } from '../../model/model-file.js';
import type { EncodedFrame } from '../code/frame.js';
import type { Recipe } from '../lower/recipe.js';
import { type Chunk, ContainerWriter } from './container-writer.js';
import { Tally } from './outcomes.js';

// Below these savings, a request for the update is not worth the trouble.
const [LARGEST_SHARE, FEWEST_SAVED_BYTES] = [0.9, KIB];

export class UpdateWriter {
  readonly #writer: ContainerWriter;
  readonly #tally: Tally;

  constructor(
    private readonly whole: ContainerWriter,
    readonly from: string,
    { regions }: ModelFile,
  ) {
    this.#writer = new ContainerWriter(whole.header, whole.partBytes, from);
    this.#tally = new Tally(regions);
  }

  start(): Chunk[] {
    return this.#writer.start();
  }

  frame(pieces: Piece[], frame: EncodedFrame): Chunk[] {
    const own = { ...frame, ...frame.change };
    this.#tally.add(pieces, own);
    return this.#writer.frame(own.bytes);
  }

  /** Its index always has a catalog, as the restored file can't be parsed without the base. */
  finish(file: ModelFile, recipe: Recipe, end: WholeFile): Chunk[] {
    const regions = file.regions.length <= MAX_TENSORS ? file.regions : [];
    return this.#writer.finish(
      this.#writer.index({ ...file, regions, outcomes: this.#tally.outcomes(recipe) }, end),
    );
  }

  /** Undefined if it does not pay. */
  get result(): ModelFile['update'] {
    const [storedBytes, wholeBytes] = [this.#writer.position, this.whole.position];
    const pays =
      storedBytes <= Math.min(LARGEST_SHARE * wholeBytes, wholeBytes - FEWEST_SAVED_BYTES);
    return pays ? { from: this.from, storedBytes } : undefined;
  }
}
