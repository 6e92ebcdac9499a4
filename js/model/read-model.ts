// Finds the tensors of a model, wherever among its files they lie.
import { located, TensorpressError, truncated } from '../errors.js';
import { FORMATS } from '../formats/all.js';
import type { Contents, FormatName, Span } from '../formats/format.js';
import { describeImpostor } from '../io/impostors.js';
import type { Catalog, ModelFile } from './model-file.js';
import { checkReference, folderOf, PathMap } from './paths.js';

export interface OpenFile extends Pick<ModelFile, 'path' | 'source' | 'packed'> {
  /** Its name, where `path` does not tell it. */
  name?: string;
  /** From the index of a .tpz. It spares parsing. */
  catalog?: Catalog;
}

export interface Problem {
  /** The code of the warning, for a caller that goes on. */
  warning: string;
  error: TensorpressError;
}

export interface Surroundings {
  /** Opens a file that `from` names and that was not given. `path` includes the folder of `from`. */
  find?(path: string, from: OpenFile): Promise<OpenFile | undefined>;
  /** May throw. If it returns, the file concerned counts as plain bytes. */
  report(problem: Problem, path: string): void;
}

interface Entry {
  file: ModelFile;
  opened: OpenFile;
  contents?: Contents;
  problem?: Problem;
}

const SNIFFED_BYTES = 4096;

class ModelReader {
  readonly #entries = new PathMap<Entry>();

  constructor(readonly surroundings: Surroundings) {}

  add(opened: OpenFile): Entry {
    const { catalog, name: _, ...rest } = opened;
    const entry = {
      opened,
      file: { format: 'unknown' as const, regions: [], refersTo: [], ...catalog, ...rest },
    };
    this.#entries.set(opened.path, entry);
    return entry;
  }

  async read(): Promise<ModelFile[]> {
    // Files that are found on the way join the end of this loop.
    for (const entry of this.#entries.values()) await this.#examine(entry);
    const entries = [...this.#entries.values()];
    for (const entry of entries) {
      // Raw weights may look like any format, and a model's folder may hold a web page.
      const harmless = entry.file.holdsData ? 'MALFORMED' : entries.length > 1 && 'HTML_PAGE';
      if (entry.problem && entry.problem.warning !== harmless) this.#report(entry, entry.problem);
    }
    for (const entry of entries) {
      if (entry.contents && !entry.file.holdsData) this.#place(entry, entry.contents);
    }
    for (const { file } of entries) file.regions.sort((a, b) => a.offset - b.offset);
    return entries.map(({ file }) => file);
  }

  #report({ file }: Entry, { warning, error }: Problem): void {
    this.surroundings.report({ warning, error: located(file.path, error) }, file.path);
  }

  #target(from: Entry, reference: string | undefined): Entry | undefined {
    return reference === undefined ? from : this.#entries.get(folderOf(from.file.path) + reference);
  }

  async #follow(from: Entry, reference: string): Promise<Entry | undefined> {
    const path = folderOf(from.file.path) + checkReference(reference);
    if (!this.#entries.get(path)) {
      const found = await this.surroundings.find?.(path, from.opened);
      if (found) this.add(found);
    }
    return this.#target(from, reference);
  }

  async #examine(entry: Entry): Promise<void> {
    const { file, opened } = entry;
    if (!opened.catalog) await this.#parse(entry);
    const missing: string[] = [];
    for (const reference of file.refersTo) {
      const target = await this.#follow(entry, reference);
      if (!target) missing.push(reference);
      else if (target !== entry && entry.contents && !entry.contents.shards)
        target.file.holdsData = true;
    }
    if (missing.length === 0) return;
    const message = `its tensors are in ${missing.slice(0, 3).join(', ')}${missing.length > 3 ? ' and more' : ''}: pass the model's files together, or its folder`;
    entry.problem = { warning: 'MISSING_FILE', error: new TensorpressError('IO', message) };
  }

  async #parse(entry: Entry): Promise<void> {
    const { file } = entry;
    const head = await file.source.read(0, SNIFFED_BYTES);
    const impostor = describeImpostor(head);
    if (impostor)
      entry.problem = {
        warning: impostor.code,
        error: new TensorpressError('CORRUPT', impostor.message),
      };
    if (impostor || entry.file.holdsData) return;
    const open = async (path: string) => (await this.#follow(entry, path))?.file.source;
    const name = entry.opened.name ?? file.path.slice(folderOf(file.path).length);
    const likely = FORMATS.filter(({ recognizes }) => recognizes(head));
    const named = FORMATS.filter(({ usualName }) => usualName?.test(name));
    for (const format of likely.length > 0 ? likely : named) {
      try {
        const contents = await format.parse(file.source, open);
        if (!contents) continue;
        const references = contents.tensors.flatMap(({ spans }) =>
          spans.flatMap((span) => span.file ?? []),
        );
        file.refersTo = [...new Set([...references, ...(contents.shards ?? [])])].map(
          checkReference,
        );
        entry.contents = contents;
        file.format = format.name;
      } catch (error) {
        if (!(error instanceof TensorpressError) || error.code === 'IO') throw error;
        entry.problem = malformed(format.name, error);
      }
      return;
    }
  }

  #place(entry: Entry, { tensors, crcs }: Contents): void {
    const { file } = entry;
    const overruns = ({ file: reference, offset, length }: Span) =>
      offset + length > (this.#target(entry, reference)?.file.source.size ?? Infinity);
    const cutOff = tensors.find(({ spans }) => spans.some(overruns));
    if (cutOff) {
      const where = cutOff.spans.find(overruns)?.file ?? 'the file';
      this.#report(
        entry,
        malformed(
          file.format,
          truncated(`tensor "${cutOff.name}" reaches past the end of ${where}`),
        ),
      );
      file.format = 'unknown';
      return;
    }
    file.crcs = crcs;
    for (const { spans, ...tensor } of tensors) {
      let start = 0;
      for (const { file: reference, offset, length } of spans) {
        const target = this.#target(entry, reference);
        if (target && !target.opened.catalog) {
          target.file.format = file.format;
          target.file.regions.push({
            tensor,
            offset,
            length,
            start: spans.length > 1 ? start : undefined,
          });
        }
        start += length;
      }
    }
  }
}

const malformed = (format: FormatName, error: TensorpressError): Problem => ({
  warning: 'MALFORMED',
  error: located(`malformed ${format} file`, error),
});

export function readModel(files: OpenFile[], surroundings: Surroundings): Promise<ModelFile[]> {
  const reader = new ModelReader(surroundings);
  for (const file of files) reader.add(file);
  return reader.read();
}
