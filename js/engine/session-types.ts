// What a session reports. These are public, so they must need none of the engine's other types.

import type { DType } from '../base/dtype.js';

export interface ValueMetadata {
  readonly name: string;
  readonly isTensor: true;
  readonly type: Exclude<DType, 'bfloat16'>;
  /** A size that may vary is its name, or empty. */
  readonly shape: readonly (number | string)[];
}

export interface OperatorTime {
  operator: string;
  calls: number;
  milliseconds: number;
}
