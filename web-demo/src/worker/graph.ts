import { inspect } from 'tensorpress';
import { type Model, withoutPacked } from './context';

export interface Graph {
  path: string;
  externalData: string[];
}

const HOME = 'https://model.invalid/';

export const pathOfUrl = (url: string, folder: string) =>
  decodeURIComponent(url.replace(/[?#].*/, '').slice(folder.length));

/** The largest ONNX graph, and the files that reading it asks for. */
export async function graphIn(files: Model, signal?: AbortSignal): Promise<Graph> {
  const bySize = Object.keys(withoutPacked(files)).sort((a, b) => files[b].size - files[a].size);
  const path = bySize.find((one) => /\.onnx$/i.test(one)) ?? bySize[0];
  const asked = new Set<string>();
  const fromFiles: typeof fetch = async (url) => {
    const file = pathOfUrl(String(url), HOME);
    asked.add(file);
    return new Response(files[file], { status: files[file] ? 200 : 404 });
  };
  await inspect(HOME + path.split('/').map(encodeURIComponent).join('/'), {
    fetch: fromFiles,
    signal,
  });
  return { path, externalData: [...asked].filter((file) => file !== path) };
}

/** Of `files`, those of the graph. */
export const filesOfGraph = (files: Model, { path, externalData }: Graph, suffix = ''): Model =>
  Object.fromEntries([path, ...externalData].map((file) => [file + suffix, files[file + suffix]]));
