import type { CompressOptions, FormatName } from 'tensorpress';
import { element, show, size } from '../dom';
import type { Model } from '../worker/context';

const quoted = (word: string) =>
  /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function commandFor(name: string, { bits, targetBytes, keep = [] }: CompressOptions): string {
  const budget = bits ? [`--bits ${bits}`] : targetBytes ? [`--size ${targetBytes}B`] : [];
  return [
    'npx tensorpress compress',
    quoted(name.replace(/^-/, './-')),
    ...budget,
    ...keep.map((tensor) => `--keep=${quoted(tensor)}`),
  ].join(' ');
}

function loaderFor(format: FormatName, paths: string[]): string {
  const path = paths.find((one) => /(model\.json|\.onnx)$/i.test(one)) ?? paths[0];
  if (format === 'tfjs')
    return `import { createFetch } from 'tensorpress/decode';\n// Or tf.loadGraphModel.\nconst model = await tf.loadLayersModel(${JSON.stringify(path)}, { fetchFunc: createFetch() });`;
  const bytes = `await decompress(${JSON.stringify(`${path}.tpz`)})`;
  return `import { decompress } from 'tensorpress/decode';\n${format === 'onnx' ? `const session = await ort.InferenceSession.create(${bytes});` : `const bytes = ${bytes};`}`;
}

function snippet(label: string, text: string): HTMLElement {
  const button = element('button', { ariaLabel: `Copy the ${label}` }, 'Copy');
  button.onclick = async () =>
    button.replaceChildren(
      await navigator.clipboard.writeText(text).then(
        () => 'Copied',
        () => 'Select it',
      ),
    );
  return element('div', { className: 'snippet' }, element('pre', {}, text), button);
}

let urls: string[] = [];

export function showDownloads(files: Model, suffix = ''): void {
  for (const url of urls) URL.revokeObjectURL(url);
  urls = Object.values(files).map((blob) => URL.createObjectURL(blob));
  const link = ([path, blob]: [string, Blob], i: number) =>
    element(
      'a',
      { className: 'button', href: urls[i], download: path.replace(/.*\//, '') + suffix },
      `Download ${path}${suffix} (${size(blob.size)})`,
    );
  show('downloads', ...Object.entries(files).map(link));
}

export const showSnippets = (
  name: string,
  format: FormatName,
  files: Model,
  options?: CompressOptions,
) =>
  show(
    'snippets',
    ...(options ? [snippet('command', commandFor(name, options))] : []),
    snippet('loading code', loaderFor(format, Object.keys(files))),
  );
