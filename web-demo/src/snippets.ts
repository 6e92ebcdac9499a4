// The command that makes what the page has made, and the code that loads it.
import type { OpenedModel, Setting } from './state';

const quoted = (word: string) =>
  /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
const pathWord = (path: string) => quoted(path.replace(/^-/, './-'));

export interface Extras {
  samples?: string;
  base?: string;
}

export function commandFor(
  { name, origin, files }: OpenedModel,
  { bits, targetBytes, keep = [], as }: Setting,
  { samples, base }: Extras,
): string {
  const tops = new Set(Object.keys(files).map((path) => path.split('/')[0]));
  return [
    origin === 'several' &&
      `mkdir ${name} && cp -r ${[...tops].map(pathWord).join(' ')} ${name} &&`,
    `npx tensorpress compress ${pathWord(name)}`,
    bits && `--bits ${bits}`,
    targetBytes && `--size ${targetBytes}B`,
    as && `--as ${as}`,
    samples && `--calibrate ${pathWord(samples)}`,
    base && `--base ${pathWord(base)}`,
    ...keep.map((tensor) => `--keep=${quoted(tensor)}`),
  ]
    .filter(Boolean)
    .join(' ');
}

export function loaderFor({ name, files, graph, info: { format } }: OpenedModel): string {
  const bySize = Object.keys(files).sort((a, b) => files[b].size - files[a].size);
  const path = graph?.path ?? bySize.find((one) => /model\.json$/i.test(one)) ?? bySize[0];
  const folder = bySize.length > 1 ? `${name}.tpz/` : '';
  const urlOf = (file: string) =>
    JSON.stringify((folder + file).split('/').map(encodeURIComponent).join('/'));
  const restored = (file: string) => `await decompress(${urlOf(`${file}.tpz`)})`;
  if (format === 'tfjs')
    return `import { createFetch } from 'tensorpress/decode';\n// Or tf.loadGraphModel.\nconst model = await tf.loadLayersModel(${urlOf(path)}, { fetchFunc: createFetch() });`;
  const imports = "import { decompress } from 'tensorpress/decode';";
  if (format !== 'onnx') return `${imports}\nconst bytes = ${restored(path)};`;
  const home = path.replace(/[^/]*$/, '');
  const data = (graph?.externalData ?? []).map(
    (file) => `  { path: ${JSON.stringify(file.slice(home.length))}, data: ${restored(file)} },\n`,
  );
  const options = data.length > 0 ? `, { externalData: [\n${data.join('')}] }` : '';
  return `import * as ort from 'onnxruntime-web';\n${imports}\nconst session = await ort.InferenceSession.create(${restored(path)}${options});`;
}
