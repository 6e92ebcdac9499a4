// Opens the .tpz that an update stands on. A page loads this only when it meets an update.
import { invalid, located } from '../base/errors.js';
import type { JobOptions, Source } from '../base/options.js';
import { toInput } from '../io/input.js';
import { baseIdIn, openChange } from './change.js';
import { SeekableTpz } from './seekable-tpz.js';

/** A whole .tpz; or that, and then the updates that followed it. */
export type BaseSources = Source | readonly Source[];

/** `record` is the one that names the base. */
export async function openBase(
  record: Uint8Array,
  sources: BaseSources | undefined,
  options: JobOptions,
) {
  const needed = baseIdIn(record);
  const base = sources === undefined ? undefined : await openChain([sources].flat(), options);
  try {
    await checkBase(needed, base);
  } catch (error) {
    await base?.close();
    throw error;
  }
  const source = base as SeekableTpz;
  // Used again, as a new buffer costs more in page faults than a frame does to decode.
  const spare: ArrayBuffer[] = [];
  return {
    async open(stored: Uint8Array, size: number) {
      const last = spare.pop();
      const buffer = last && last.byteLength >= size ? last : new ArrayBuffer(size);
      const change = await openChange(source, stored, new Uint8Array(buffer, 0, size));
      return { ...change, release: () => spare.push(buffer) };
    },
    close: () => source.close(),
  };
}

async function checkBase(needed: string, base: SeekableTpz | undefined): Promise<void> {
  if (!base) throw invalid(`this is an update, and needs its base: the .tpz whose id is ${needed}`);
  const id = await base.id();
  if (id !== needed)
    throw invalid(`this update needs the base whose id is ${needed}, and the one given has ${id}`);
}

export async function openChain(
  sources: readonly Source[],
  options: JobOptions,
): Promise<SeekableTpz | undefined> {
  let latest: SeekableTpz | undefined;
  try {
    for (const source of sources) {
      const base = latest;
      latest = await SeekableTpz.at(toInput(source), { ...options, onProgress: undefined });
      latest.base = base;
      const { updateFrom } = latest.packed;
      if (updateFrom) await checkBase(updateFrom, base);
    }
    return latest;
  } catch (error) {
    await latest?.close();
    throw located('the base', error);
  }
}
