// node wasm-heap.js KOKORO.onnx: what onnxruntime-web's memory has grown to after a sentence.
import { readFileSync } from 'node:fs';
import { importPeer } from '../tests/interop/resources.js';

let memory;
WebAssembly.Memory = class extends WebAssembly.Memory {
  constructor(limits) {
    super(limits);
    memory = this;
  }
};
const ort = await importPeer('onnxruntime-web');
ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(process.argv[2]), {
  logSeverityLevel: 3,
});
const phonemes = [0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 0];
const start = performance.now();
const { waveform } = await session.run({
  input_ids: new ort.Tensor('int64', BigInt64Array.from(phonemes, BigInt), [1, phonemes.length]),
  style: new ort.Tensor(
    'float32',
    new Float32Array(256).map((_, i) => 0.1 * Math.sin(i)),
    [1, 256],
  ),
  speed: new ort.Tensor('float32', [1], [1]),
});
const seconds = (performance.now() - start) / 1000;
console.log(
  JSON.stringify({ heap: memory.buffer.byteLength, pace: seconds / (waveform.size / 24000) }),
);
