// The names of a job's output files, and a sink that holds them in memory.

import { append } from '../base/collections.js';
import type { JobFiles, Sink } from './types.js';

/** The one function that names an output file: a whole .tpz, an update `from` an id, or a later part of either. */
export function outputNameOf(
  { names }: Pick<JobFiles, 'names'>,
  { path, from, part }: { path: string; from?: string; part?: number },
): string {
  return (
    (names?.get(path) ?? `${path}.tpz`) + (from ? `.from-${from}` : '') + (part ? `.${part}` : '')
  );
}

export class MemorySink implements Sink {
  /** The chunks of each file, by its name. */
  readonly whole = new Map<string, Uint8Array[]>();
  readonly updates = new Map<string, Uint8Array[]>();

  write(name: string, bytes: Uint8Array, isUpdate: boolean): void {
    append(isUpdate ? this.updates : this.whole, name, bytes);
  }

  takeBack(names?: ReadonlySet<string>): void {
    for (const files of [this.whole, this.updates])
      for (const name of names ?? [...files.keys()]) files.delete(name);
  }

  async copyTo(sink: Sink): Promise<void> {
    for (const files of [this.whole, this.updates])
      for (const [name, chunks] of files)
        for (const bytes of chunks) await sink.write(name, bytes, files === this.updates);
  }
}
