// onnxruntime-web's names, as named exports and as the default export.

import { env } from './run/env.js';
import { InferenceSession } from './run/session.js';
import { Tensor } from './run/tensor.js';

export { type ErrorCode, TensorpressError } from './base/errors.js';
export type { OperatorTime, ValueMetadata } from './engine/session-types.js';
export type { ExternalFile, RunOptions, SessionOptions } from './run/options.js';
export type { TensorLike, TensorType } from './run/tensor.js';
export { env, InferenceSession, Tensor };

export default { env, InferenceSession, Tensor };
