// Files just past each limit of docs/guide.md, and what the command makes of them.
import { writeFileSync } from 'node:fs';
import { initializer, message, node } from './onnx-builder.js';
import { joinBytes, watchedCli, withHeader } from './support.js';

const TOO_MANY = 500_001;
const repeated = (bytes) => Buffer.alloc(bytes.length * TOO_MANY, bytes);
const numbered = (entry) => Array.from({ length: TOO_MANY }, (_, i) => entry(i)).join();
const onnx = (graph) => message({ 1: 8, 7: graph });
const tensor = (shape) => `{"dtype":"U8","shape":[${shape}],"data_offsets":[0,0]}`;

/** By name: what the refusal must say, and the file. */
export const OVERSIZED = {
  'a header of over 100 MB': [/100 MB/, () => withHeader(`{${' '.repeat(1e8)}"a":0}`)],
  'a text matrix of over 100 MB': [/text matrix/, () => `key [ ${'1 '.repeat(5e7)} ]`],
  'tensors, safetensors': [
    /500,000/,
    () => withHeader(`{${numbered((i) => `"${i}":${tensor(0)}`)}}`),
  ],
  'tensors, ONNX': [
    /500,000 tensors/,
    () => onnx(repeated(message({ 5: initializer('w', [1], Float32Array.of(1)) }))),
  ],
  'nodes, ONNX': [
    /500,000 nodes/,
    () => onnx(repeated(message({ 1: node('Relu', ['x'], ['y']) }))),
  ],
  'tensors, TF.js': [
    /500,000/,
    () => `{"weightsManifest":[{"weights":[${numbered((i) => `{"name":"${i}","shape":[]}`)}]}]}`,
  ],
  'tensors, GGUF': [/500,000/, () => joinBytes('GGUF', Uint32Array.of(3, TOO_MANY, 0, 0, 0))],
  'tensors, Kaldi': [/500,000/, () => repeated(joinBytes('k \0BFV \x04', Uint32Array.of(1, 0)))],
  'arrays, in 90 MB of JSON': [/500,000/, () => withHeader(`{"a":[${'[],'.repeat(3e7)}0]}`)],
  dimensions: [/dimensions/, () => withHeader(`{"a":${tensor(Array(65).fill(0))}}`)],
  nesting: [/nested/, () => withHeader(`{"a":${'['.repeat(9e7)}`)],
};

export function refusalOf(name, path) {
  writeFileSync(path, OVERSIZED[name][1]());
  const { err, ...cost } = watchedCli(['inspect', '--json', path]);
  return { ...JSON.parse(err).error, ...cost };
}
