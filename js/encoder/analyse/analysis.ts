// What the later stages know of a model.
import type { ModelFile } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import type { Copies } from './copies.js';
import type { Shaping } from './shaping.js';

/** A tensor that may be quantized, with its twins. They share one step. */
export interface Candidate {
  readonly tensors: readonly ModelTensor[];
  /** Those that are the first one's transpose. */
  readonly transposes: ReadonlySet<ModelTensor>;
  /** The values in those of them that are stored. */
  readonly count: number;
  /** Set where it is planned like any other, and then left exact. */
  readonly isKept: boolean;
  /** Where a twin straddles files. */
  readonly breaks: readonly number[];
  /** Set where all its rows get the same care. */
  readonly isEven: boolean;
  /** Of the format, for the codec that its values will get. */
  readonly version?: number;
  readonly shaping?: Shaping;
}

export interface Weight extends Candidate {
  readonly exactBytes: number;
  readonly bytesByRung: readonly number[];
}

export interface Analysis {
  readonly files: readonly ModelFile[];
  readonly tensors: readonly ModelTensor[];
  readonly weights: readonly Weight[];
  readonly copies: Copies;
  /** For every other tensor that is not small. */
  readonly reasons: ReadonlyMap<ModelTensor, string>;
  /** About what all but the weights will take. Measured only for `targetBytes`. */
  readonly restBytes: number;
}
