// Keeps two models in one folder off each other's weights, where their graphs give their data one name.

import { basename, dirname, join } from 'node:path';
import { sameBytes } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import { openFiles, withoutTpz } from '../container/open-files.js';
import { Input } from '../io/input.js';
import { sizeOf } from '../io/reader.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { fileInput, readWholeFile, statIfAny } from './file-input.js';
import { namesIfListable } from './model-paths.js';

/** A .tpz that lies among a job's outputs, is none of them, and names a file of data. */
export interface Neighbour {
  graph: string;
  data: string;
}

async function withPacked<T>(path: string, work: (file: ModelFile) => Promise<T>): Promise<T> {
  const { open, place } = fileInput(path);
  const files = await openFiles(new Input(open, { ...place, beside: undefined }), {
    mayLackFiles: true,
  });
  return work(files[0]).finally(() => closeFiles(files));
}

/** Those that name one of the `wanted` files. */
export async function neighboursUsing(wanted: string[], outputs: string[]): Promise<Neighbour[]> {
  const [own, data] = [outputs, wanted].map((paths) => new Set(paths.map((path) => join(path))));
  const neighbours: Neighbour[] = [];
  for (const folder of new Set([...own, ...data].map((path) => dirname(path)))) {
    for (const graph of namesIfListable(folder).map((name) => join(folder, name))) {
      if (withoutTpz(graph) === graph || own.has(graph) || !statIfAny(graph)?.isFile()) continue;
      const named = await withPacked(graph, async ({ refersTo }) => refersTo).catch(() => []);
      for (const name of named)
        if (data.has(join(folder, `${name}.tpz`)))
          neighbours.push({ graph, data: join(folder, `${name}.tpz`) });
    }
  }
  return neighbours;
}

/** Whether it is the exact copy of a graph in `folder`, and so shares its data there too. */
export async function comesFrom({ graph }: Neighbour, folder: string): Promise<boolean> {
  const original = join(folder, withoutTpz(basename(graph)));
  if (!statIfAny(original)?.isFile()) return false;
  return withPacked(graph, async ({ source }) =>
    sameBytes(await source.read(0, await sizeOf(source)), await readWholeFile(original)),
  );
}

export const sharedDataError = ({ graph, data }: Neighbour) =>
  invalid(
    `${graph} keeps its weights in ${data}, and so would this model: write to another folder, or remove that one`,
  );
