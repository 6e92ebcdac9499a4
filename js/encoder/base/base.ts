// The version that clients hold, and the tensors in it.

import { invalid, located } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { forSideInput } from '../../base/options.js';
import { openFiles } from '../../container/open-files.js';
import { SeekableTpz } from '../../container/seekable-tpz.js';
import type { ModelInput } from '../../model/inputs.js';
import { closeFiles, type ModelFile, type Outcome, type Region } from '../../model/model-file.js';

export interface BaseFile {
  id: string;
  tpz: SeekableTpz;
  regions: readonly Region[];
  outcomes: ReadonlyMap<Region, Outcome | undefined>;
}

export interface Base {
  /** By the new file's path. */
  fileFor(path: string): BaseFile | undefined;
  close(): Promise<void>;
}

/** `paths` are those of the new files. A lone base belongs to the first of them. */
export async function openBaseFiles(
  input: ModelInput,
  paths: string[],
  options: JobOptions,
  renamed = (path: string) => path,
): Promise<Base> {
  let files: ModelFile[] = [];
  try {
    files = await openFiles(input, { ...forSideInput(options), mayLackFiles: true });
    const byPath = new Map<string, BaseFile>();
    for (const { path, source, packed, regions, outcomes } of files) {
      if (packed?.updateFrom) throw invalid('it is an update: give the whole .tpz of that version');
      if (!(source instanceof SeekableTpz)) continue;
      const file = {
        id: await source.id(),
        tpz: source,
        regions,
        outcomes: new Map(regions.map((region, i) => [region, outcomes?.[i]])),
      };
      byPath.set(path === '' || (files.length === 1 && paths.length === 1) ? paths[0] : path, file);
    }
    if (byPath.size === 0)
      throw invalid('it must be the .tpz that clients hold, not a plain model');
    return {
      fileFor: (path) => byPath.get(renamed(path)) ?? byPath.get(path),
      close: () => closeFiles(files),
    };
  } catch (error) {
    await closeFiles(files);
    throw located('the base', error);
  }
}
