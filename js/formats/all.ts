import type { Format } from './format.js';
import { gguf } from './gguf.js';
import { kaldi } from './kaldi.js';
import { npy } from './npy.js';
import { npz } from './npz.js';
import { onnx } from './onnx/format.js';
import { safetensors } from './safetensors.js';
import { safetensorsIndex } from './safetensors-index.js';
import { tfjs } from './tfjs.js';
import { tflite } from './tflite/format.js';
import { task } from './tflite/task.js';

/** Those with the surest signs come first. */
export const FORMATS: Format[] = [
  gguf,
  tflite,
  npy,
  npz,
  task,
  safetensors,
  tfjs,
  safetensorsIndex,
  kaldi,
  onnx,
];
