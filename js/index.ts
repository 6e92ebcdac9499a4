export { calibrate } from './api/calibrate.js';
export { check, type Judging } from './api/check.js';
export { compare, type TensorDifference } from './api/compare.js';
export { compress, compressStream } from './api/compress.js';
export { inspect } from './api/inspect.js';
export { type Model, openModel } from './api/open-model.js';
export { type RunningTuneOptions, type TuneOptions, type TuneSettings, tune } from './api/tune.js';
export type { ArrayOf, DType, TypedArray } from './base/dtype.js';
export type { Files } from './base/options.js';
export * from './decode.js';
export type { CompressOptions } from './encoder/options.js';
export type { Plan } from './encoder/plan/saved-plan.js';
export { features } from './engine/features.js';
export type { FormatName } from './formats/format.js';
export { huffmanDecode, huffmanEncode } from './huffman/huffman.js';
export { readArk, writeArk } from './kaldi/archive.js';
export { CompressedMatrix, type CompressionMethod } from './kaldi/compressed-matrix.js';
export type { ModelInfo, TensorInfo } from './model/describe.js';
export { type CaffeArgmaxOptions, caffeArgmax } from './nn/caffe-argmax.js';
export { chain, chainAsync, type ThreadOptions } from './nn/chain.js';
export { Conv2d, type ConvOptions, conv2d } from './nn/conv2d.js';
export { add, avgPool2d, linear, maxPool2d, type PoolOptions, softmax } from './nn/layers.js';
export { type ArgmaxOptions, argmax, argmin, topk } from './nn/select.js';
export type { Activation, Layout, Padding } from './nn/window.js';
export {
  type PackOptions,
  packWinogradWeights,
  type WinogradOptions,
  winogradMatrices,
} from './nn/winograd.js';
export type { NestedArray, Scalar } from './tensor/lists.js';
export { fromNC4HW4, toNC4HW4 } from './tensor/nc4hw4.js';
export { type ForeignTensor, Tensor, type TensorLike } from './tensor/tensor.js';
export type { AnswerCheck, CheckResult } from './tuning/judge/check-result.js';
export type { OutputCheck } from './tuning/judge/meter.js';
export type { App } from './tuning/run/app.js';
export type { Feeds } from './tuning/run/feeds.js';
export type { Inputs } from './tuning/run/recording.js';
export type { Session } from './tuning/run/runtime.js';
export type { Samples } from './tuning/run/samples.js';
