// Makes the files that the command would write, and their download.
import { downloadZip } from 'client-zip';
import type { CompressOptions, ModelInfo } from 'tensorpress';
import { encodeInMemory, namedForHub } from 'tensorpress/page';
import { blobOf, type Context, type Model } from './context';

export interface Packing {
  files: Model;
  options: CompressOptions;
  /** With a task, the files get the names under which transformers.js finds them. */
  hasTask: boolean;
}

export interface Packed {
  info: ModelInfo;
  files: Model;
  /** With a base: the updates that pay. */
  updates: Model;
  warnings: string[];
}

export async function pack(
  { files, options, hasTask }: Packing,
  context: Context,
): Promise<Packed> {
  const hub = hasTask
    ? namedForHub(
        Object.keys(files),
        new Uint8Array(await files['config.json'].arrayBuffer()),
        options.as,
      )
    : undefined;
  const warnings: string[] = [];
  const { info, whole, updates } = await encodeInMemory(
    hub ? { ...files, 'config.json': hub.config } : files,
    {
      ...options,
      ...context,
      renamed: hub?.renamed,
      onWarning: ({ message }) => warnings.push(message),
    },
  );
  const nameOf = (path: string) => `${hub?.renamed(path) ?? path}.tpz`;
  return {
    info,
    files: Object.fromEntries(
      Object.keys(files).map((path) => [nameOf(path), blobOf(whole.get(path))]),
    ),
    updates: Object.fromEntries(
      (info.updates ?? []).map(({ path, from }) => [
        `${nameOf(path)}.from-${from}`,
        blobOf(updates.get(path)),
      ]),
    ),
    warnings,
  };
}

/** A lone file as it is, and those of a `folder` as a zip with their paths. */
export async function bundle({
  files,
  folder,
  ending = '.zip',
}: {
  files: Model;
  folder?: string;
  ending?: string;
}): Promise<{ name: string; file: Blob }> {
  const entries = Object.entries(files);
  if (folder === undefined) return { name: entries[0][0], file: entries[0][1] };
  const zip = downloadZip(entries.map(([path, input]) => ({ name: `${folder}/${path}`, input })));
  return { name: folder + ending, file: await zip.blob() };
}
