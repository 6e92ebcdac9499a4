// Finds the tensors of a model, wherever among its files they lie. Each file is parsed first, with
// those that it names. Only then is it known which files are just another one's raw weights.
import { located, TensorpressError, truncated } from '../base/errors.js';
import { FORMATS } from '../formats/all.js';
import type { Contents, Format, FormatName, Span } from '../formats/format.js';
import { describeImpostor } from '../io/impostors.js';
import type { Catalog, ModelFile, Region } from './model-file.js';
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

/** A file while it is being read. */
interface Entry {
  readonly opened: OpenFile;
  format: FormatName;
  refersTo: string[];
  regions: Region[];
  holdsData?: boolean;
  checkedBy?: string;
  digests?: ModelFile['digests'];
  contents?: Contents;
  problem?: Problem;
}

const SNIFFED_BYTES = 4096;
const SHOWN_FILES = 3;

const malformed = (format: FormatName, error: TensorpressError): Problem => ({
  warning: 'MALFORMED',
  error: located(`malformed ${format} file`, error),
});

function missingFiles(paths: string[]): Problem {
  const names =
    paths.slice(0, SHOWN_FILES).join(', ') + (paths.length > SHOWN_FILES ? ' and more' : '');
  const message = `its tensors are in ${names}: pass the model's files together, or its folder`;
  return { warning: 'MISSING_FILE', error: new TensorpressError('IO', message) };
}

function formatsFor({ name, path }: OpenFile, head: Uint8Array): Format[] {
  const likely = FORMATS.filter(({ recognizes }) => recognizes(head));
  const fileName = name ?? path.slice(folderOf(path).length);
  return likely.length > 0 ? likely : FORMATS.filter(({ usualName }) => usualName?.test(fileName));
}

function filesNamedIn({ tensors, shards = [] }: Contents): string[] {
  const files = new Set<string>();
  for (const { spans } of tensors)
    for (const { file } of spans) if (file !== undefined) files.add(file);
  return [...new Set([...files, ...shards])].map(checkReference);
}

function fileOf({ opened, contents: _, problem: __, ...found }: Entry): ModelFile {
  const { path, source, packed, catalog } = opened;
  found.regions.sort((a, b) => a.offset - b.offset);
  return { ...found, ...catalog, path, source, packed };
}

class ModelReader {
  readonly #entries = new PathMap<Entry>();

  constructor(readonly surroundings: Surroundings) {}

  add(opened: OpenFile): void {
    const refersTo = opened.catalog?.refersTo ?? [];
    this.#entries.set(opened.path, { opened, format: 'unknown', refersTo, regions: [] });
  }

  async read(): Promise<ModelFile[]> {
    // Files that are found on the way join the end of this loop.
    for (const entry of this.#entries.values()) {
      if (!entry.opened.catalog) await this.#parse(entry);
      await this.#followReferences(entry);
    }
    const entries = [...this.#entries.values()];
    for (const entry of entries) {
      const { problem, holdsData } = entry;
      // Raw weights may look like any format, and a model's folder may hold a web page.
      const isLookalike = holdsData && problem?.warning === 'MALFORMED';
      const isOwnPage = !holdsData && entries.length > 1 && problem?.warning === 'HTML_PAGE';
      if (problem && !isLookalike && !isOwnPage) this.#report(entry, problem);
    }
    for (const entry of entries) {
      if (entry.contents && !entry.holdsData) this.#place(entry, entry.contents);
    }
    return entries.map(fileOf);
  }

  #report({ opened: { path } }: Entry, { warning, error }: Problem): void {
    this.surroundings.report({ warning, error: located(path, error) }, path);
  }

  /** The file that `from` names so. With no name, `from` itself. */
  #target(from: Entry, reference: string | undefined): Entry | undefined {
    return reference === undefined
      ? from
      : this.#entries.get(folderOf(from.opened.path) + reference);
  }

  async #findTarget(from: Entry, reference: string): Promise<Entry | undefined> {
    const path = folderOf(from.opened.path) + checkReference(reference);
    const found = !this.#entries.get(path) && (await this.surroundings.find?.(path, from.opened));
    if (found) this.add(found);
    return this.#target(from, reference);
  }

  async #followReferences(entry: Entry): Promise<void> {
    const namesRawWeights = entry.contents && !entry.contents.shards;
    const missing: string[] = [];
    for (const reference of entry.refersTo) {
      const target = await this.#findTarget(entry, reference);
      if (!target) missing.push(reference);
      else if (namesRawWeights && target !== entry) target.holdsData = true;
    }
    if (missing.length > 0) entry.problem = missingFiles(missing);
  }

  async #parse(entry: Entry): Promise<void> {
    const { source } = entry.opened;
    const head = await source.read(0, SNIFFED_BYTES);
    const impostor = describeImpostor(head);
    if (impostor)
      entry.problem = {
        warning: impostor.code,
        error: new TensorpressError('CORRUPT', impostor.message),
      };
    if (impostor || entry.holdsData) return;
    const open = async (path: string) => (await this.#findTarget(entry, path))?.opened.source;
    for (const format of formatsFor(entry.opened, head)) {
      try {
        const contents = await format.parse(source, open);
        if (!contents) continue;
        entry.refersTo = filesNamedIn(contents);
        entry.contents = contents;
        entry.format = format.name;
      } catch (error) {
        if (!(error instanceof TensorpressError) || error.code === 'IO') throw error;
        entry.problem = malformed(format.name, error);
      }
      return;
    }
  }

  /** Gives each file that `entry` describes its regions. */
  #place(entry: Entry, { tensors, digests = [] }: Contents): void {
    const overruns = ({ file, offset, length }: Span) =>
      offset + length > (this.#target(entry, file)?.opened.source.size ?? Infinity);
    const cutOff = tensors.find(({ spans }) => spans.some(overruns));
    if (cutOff) {
      const where = cutOff.spans.find(overruns)?.file ?? 'the file';
      const error = truncated(`tensor "${cutOff.name}" reaches past the end of ${where}`);
      this.#report(entry, malformed(entry.format, error));
      entry.format = 'unknown';
      return;
    }
    for (const tensor of tensors) {
      let start = 0;
      for (const { file, offset, length } of tensor.spans) {
        const target = this.#target(entry, file);
        if (target && !target.opened.catalog) {
          target.format = entry.format;
          target.regions.push({
            tensor,
            offset,
            length,
            start: tensor.spans.length > 1 ? start : undefined,
          });
        }
        start += length;
      }
    }
    entry.digests = digests.flatMap(({ covers, ...digest }) => {
      const target = this.#target(entry, covers.file);
      if (!target) return [];
      target.checkedBy = entry.opened.path;
      return { ...digest, covers: { ...covers, path: target.opened.path } };
    });
  }
}

export function readModel(files: OpenFile[], surroundings: Surroundings): Promise<ModelFile[]> {
  const reader = new ModelReader(surroundings);
  for (const file of files) reader.add(file);
  return reader.read();
}
