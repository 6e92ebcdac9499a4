import type { Format } from './format.js';
import { gguf } from './gguf.js';
import { kaldi } from './kaldi.js';
import { npy } from './npy.js';
import { npz } from './npz.js';
import { onnx } from './onnx/format.js';
import { safetensors } from './safetensors.js';
import { safetensorsIndex } from './safetensors-index.js';
import { tfjs } from './tfjs.js';

/** Those with the surest signs come first. */
export const FORMATS: Format[] = [gguf, npy, npz, safetensors, tfjs, safetensorsIndex, kaldi, onnx];
