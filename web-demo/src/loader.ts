// The code that loads what the page has made, from beside the page.
import { type OpenedModel, packedFolderOf } from './state';
import type { Graph } from './worker/graph';

const DECOMPRESS = "import { decompress } from 'tensorpress/decode';";

// An update is found only for a version that was cached, so the first version needs these too.
const CACHE_OPTIONS = `// Later visits start from the browser's cache, and download only an update where there is one.
const options = { cache: 'models', updates: true };`;

const literal = (text: string) => JSON.stringify(text);

/** One value under `one`, or an object of several, by their paths, under `several`. */
function declared(one: string, several: string, values: [path: string, code: string][]): string {
  if (values.length === 1) return `const ${one} = ${values[0][1]};`;
  return `const ${several} = {\n${values.map(([path, code]) => `  ${literal(path)}: ${code},\n`).join('')}};`;
}

const pipelineLoader = (task: string, folder: string) =>
  `import { env, pipeline } from '@huggingface/transformers';
import { setUpTransformers } from 'tensorpress/transformers';
// Serve the folder under /models/. A new version is downloaded as an update, where there is one.
setUpTransformers(env, { updates: true });
const run = await pipeline('${task}', ${literal(folder)});`;

export function loaderFor(model: OpenedModel, task: string | undefined): string {
  const { files, packed, graphs, info, runnability } = model;
  const folder = packedFolderOf(model);
  if (task && folder) return pipelineLoader(task, folder);
  const urlOf = (path: string) =>
    literal([folder ?? [], path.split('/')].flat().map(encodeURIComponent).join('/'));
  const bytesOf = (path: string) =>
    packed && Object.hasOwn(packed, path)
      ? `new Uint8Array(await (await fetch(${urlOf(path)})).arrayBuffer())`
      : `await decompress(${urlOf(`${path}.tpz`)}, options)`;
  const ownSessionOf = ({ path }: Graph): [string, string] => [
    path,
    `await InferenceSession.create(${urlOf(packed && Object.hasOwn(packed, path) ? path : `${path}.tpz`)}, options)`,
  ];
  function sessionOf({ path, externalData }: Graph): [string, string] {
    const data = externalData.map(
      (file) => `{ path: ${literal(file.name)}, data: ${bytesOf(file.path)} }`,
    );
    const rest = data.length > 0 ? `, { externalData: [${data.join(', ')}] }` : '';
    return [path, `await ort.InferenceSession.create(${bytesOf(path)}${rest})`];
  }

  const paths = Object.keys(files).sort();
  const manifest = info.format === 'tfjs' && paths.find((path) => /model\.json$/i.test(path));
  if (manifest)
    return `import { createFetch } from 'tensorpress/decode';\n${CACHE_OPTIONS}\n// Or tf.loadGraphModel.\nconst model = await tf.loadLayersModel(${urlOf(manifest)}, { fetchFunc: createFetch(options) });`;
  if (runnability?.runs)
    return `import { InferenceSession } from 'tensorpress/run';\n${CACHE_OPTIONS}\n${declared('session', 'sessions', graphs.map(ownSessionOf))}`;
  if (graphs.length > 0)
    return `import * as ort from 'onnxruntime-web';\n${DECOMPRESS}\n${CACHE_OPTIONS}\n${declared('session', 'sessions', graphs.map(sessionOf))}`;
  return `${DECOMPRESS}\n${CACHE_OPTIONS}\n${declared(
    'bytes',
    'files',
    paths.map((path) => [path, bytesOf(path)]),
  )}`;
}
