// What the later stages know of a model.

import type { ModelFile } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import type { Earlier } from '../base/match.js';
import type { Copies } from '../pieces/treatment.js';
import type { Constraints } from './constraints.js';
import type { Ranges } from './ranges.js';
import type { Scaling } from './scaling.js';

/** A tensor that may be quantized, with its twins. They share one step. */
export interface WeightCandidate {
  readonly tensors: readonly ModelTensor[];
  /** Those that are the first one's transpose. */
  readonly transposes: ReadonlySet<ModelTensor>;
  /** The values in those of them that are stored. */
  readonly count: number;
  /** Set where it is planned like any other, and then left exact. */
  readonly isKept: boolean;
  /** Set where only statistics make it a weight. It may then look computed too. */
  readonly isReleased: boolean;
  /** Where a twin straddles files. */
  readonly breaks: readonly number[];
  /** Set where all its rows get the same step, as they do under a plan without `shaped`. */
  readonly isEven: boolean;
  readonly constraints: Constraints;
  /** Set where its scaling and its integer weights are those of the first tensor's transpose. */
  readonly isTurned?: boolean;
  /** What its first tensor was in the base, if it was quantized there with the same means. */
  readonly earlier?: Earlier;
  readonly scaling?: Scaling;
}

export interface Weight extends WeightCandidate {
  readonly exactBytes: number;
  readonly bytesByRung: readonly number[];
  /** Of its first tensor's bytes. */
  readonly hash?: string;
  /** Set for integer weights. `peaks` are as in src/quantize/range.h. */
  readonly range?: { peaks: Float32Array; suitsTrellis: boolean };
  /** A finer step would buy nothing. */
  readonly finestStep: number;
}

export interface Analysis {
  readonly files: readonly ModelFile[];
  readonly tensors: readonly ModelTensor[];
  readonly weights: readonly Weight[];
  readonly copies: Copies;
  readonly frameBytes: number;
  /** For every other tensor that is not small. */
  readonly reasons: ReadonlyMap<ModelTensor, string>;
  /** What the user wants exact. */
  readonly kept: ReadonlySet<ModelTensor>;
  /** For each graph, if the target needs them. Undefined for one that the samples did not run. */
  readonly ranges: ReadonlyMap<ModelFile, Ranges | undefined>;
  /** About what all but the weights will take. Measured only for `targetBytes`. */
  readonly restBytes: number;
}

/** One of the two. */
export interface Budget {
  readonly bits?: number;
  readonly targetBytes?: number;
}
