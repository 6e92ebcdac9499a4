import {
  type BigIntStats,
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  rmdirSync,
  rmSync,
} from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { devNull } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { invalid } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { abortable } from '../io/platform.js';
import { checkUnchanged, failedTo, identityOf, statIfAny, statOf, tryTo } from './file-input.js';
import { removeAbandonedIn, temporaryBeside } from './temporary.js';
import { existsError, inTransaction } from './transaction.js';

const PERMISSIONS = 0o777;
const OWNER_MAY_DO_ALL = 0o700;
const MOST_LINKS = 40;
const NAMES_OPEN_FILE = /^\/(dev\/(std(in|out|err)$|fd\/)|proc\/[^/]+\/fd\/)/;

// Windows has devices by these names in every folder, whatever follows the dot.
const RESERVED_ON_WINDOWS = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)|[<>:"|?*]|[. ]$/i;
const isWindows = process.platform === 'win32';

export interface Output {
  /** Appends. Within a `lane`, all of one path's bytes come before the next path's. */
  write(path: string, bytes: Uint8Array, lane?: number): Promise<void>;
}

export interface Staging extends Pick<JobOptions, 'signal' | 'onWarning'> {
  /** Files that the job reads, by path or descriptor. They must stay as they are. */
  inputs: (string | number)[];
  /** Checked before any work is done. */
  outputs: string[];
  /** Set where the result is a folder. */
  outputFolder?: string;
  overwrite: boolean;
  /** The input whose permissions an output takes, and whose folders' its new folders take. */
  originOf(output: string): string | undefined;
  /** What the replaced outputs have left behind, given all that was written in their place. */
  findLeftovers?(written: ReadonlySet<string>): Promise<string[]>;
}

/** Where a path's bytes go. A device, a pipe or an open file is written in place. */
function destinationOf(path: string): { path: string; inPlace: boolean } {
  const isNullDevice = isWindows && (path === devNull || /^nul$/i.test(path));
  if (isNullDevice || statIfAny(path)?.isFile() === false)
    return { path: isNullDevice ? devNull : path, inPlace: true };
  let target = resolve(path);
  for (let links = 0; links < MOST_LINKS; links++) {
    if (NAMES_OPEN_FILE.test(target)) return { path, inPlace: true };
    if (!lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink())
      return { path: links === 0 ? path : target, inPlace: false };
    target = resolve(realpathSync(dirname(target)), readlinkSync(target));
  }
  throw invalid(`${path} is a link that makes a loop`);
}

export const isWrittenInPlace = (path: string) =>
  tryTo(`write ${path}`, () => destinationOf(path)).inPlace;

/** Writes under temporary names. The files get their real ones together, once all are complete. */
class StagedOutput implements Output {
  readonly #inputs: { file: string | number; stats: BigIntStats }[];
  readonly #inputIdentities: Set<string>;
  #staged: { path: string; temporary: string; final: string }[] = [];
  readonly #newFolders: string[] = [];
  readonly #tidied = new Set<string>();
  /** By lane. */
  readonly #open = new Map<number, { path: string; handle: FileHandle }>();
  #writing: Promise<void> | undefined;

  constructor(readonly staging: Staging) {
    this.#inputs = staging.inputs.flatMap((file) => {
      const stats = statIfAny(file);
      return stats?.isFile() ? [{ file, stats }] : [];
    });
    this.#inputIdentities = new Set(this.#inputs.map(({ stats }) => identityOf(stats)));
  }

  check(path: string): void {
    if (isWindows && RESERVED_ON_WINDOWS.test(basename(path)) && !isWrittenInPlace(path))
      throw invalid(`Windows allows no file named ${basename(path)}`);
    const stats = statIfAny(path);
    if (stats?.isDirectory()) throw invalid(`${path} is a folder, where a file should go`);
    if (!stats?.isFile()) return;
    if (this.#inputIdentities.has(identityOf(stats)))
      throw invalid(`${path} is the input, which is never overwritten`);
    if (!this.staging.overwrite && !isWrittenInPlace(path)) throw existsError(path);
  }

  /** Returns before the bytes are written, so that the disk works while the next frame is coded. */
  async write(path: string, bytes: Uint8Array, lane = 0): Promise<void> {
    await this.#writing;
    const current = this.#open.get(lane);
    const handle = current?.path === path ? current.handle : await this.#start(path, lane);
    const written = handle.writeFile(bytes).catch(failedTo(`write ${path}`));
    this.#writing = abortable(written, this.staging.signal);
    this.#writing.catch(() => {});
  }

  async commit(): Promise<void> {
    const { overwrite, signal } = this.staging;
    await this.#closeAll();
    signal?.throwIfAborted();
    for (const { file, stats } of this.#inputs)
      checkUnchanged(typeof file === 'string' ? file : 'standard input', stats, statIfAny(file));
    for (const { final } of this.#staged) this.check(final);
    inTransaction((changes) => {
      for (const { temporary, final } of this.#staged) changes.place(temporary, final, overwrite);
    });
    if (overwrite) await this.#removeLeftovers();
  }

  /** Takes back all that was written. */
  async discard(): Promise<void> {
    for (const { path, handle } of this.#open.values()) {
      const closed = handle.close().catch(() => {});
      // A pipe that no one reads never closes.
      if (!isWrittenInPlace(path)) await closed;
    }
    this.#open.clear();
    this.#writing = undefined;
    for (const { temporary } of this.#staged.splice(0)) rmSync(temporary, { force: true });
    for (const folder of this.#newFolders.splice(0).reverse()) {
      try {
        rmdirSync(folder);
      } catch {
        // Someone else has put a file there.
      }
    }
  }

  /** Takes these paths back, once all is written. */
  async drop(paths: ReadonlySet<string>): Promise<void> {
    await this.#closeAll();
    for (const { path, temporary } of this.#staged) if (paths.has(path)) rmSync(temporary);
    this.#staged = this.#staged.filter(({ path }) => !paths.has(path));
  }

  async #removeLeftovers(): Promise<void> {
    const { findLeftovers, onWarning } = this.staging;
    const found = (await findLeftovers?.(new Set(this.#staged.map(({ path }) => path)))) ?? [];
    const leftovers = found.filter((path) => !this.#inputIdentities.has(identityOf(statOf(path))));
    for (const path of leftovers) tryTo(`remove ${path}`, () => rmSync(path));
    const message = `removed the earlier output's parts and updates: ${someOf(leftovers)}`;
    if (leftovers.length > 0) onWarning?.({ code: 'STALE', message });
  }

  async #close(lane: number): Promise<void> {
    await this.#writing;
    const current = this.#open.get(lane);
    await current?.handle.close().catch(failedTo(`write ${current.path}`));
    this.#open.delete(lane);
  }

  async #closeAll(): Promise<void> {
    for (const lane of [...this.#open.keys()]) await this.#close(lane);
  }

  async #start(path: string, lane: number): Promise<FileHandle> {
    await this.#close(lane);
    this.check(path);
    const destination = tryTo(`write ${path}`, () => destinationOf(path));
    const opened = destination.inPlace
      ? abortable(open(destination.path, 'a'), this.staging.signal)
      : this.#openTemporary(path, destination.path);
    const handle = await opened.catch((cause) => {
      this.staging.signal?.throwIfAborted();
      return failedTo(`write ${path}`)(cause);
    });
    this.#open.set(lane, { path, handle });
    return handle;
  }

  async #openTemporary(path: string, final: string): Promise<FileHandle> {
    const origin = this.staging.originOf(path);
    this.#makeFolder(resolve(dirname(final)), origin && resolve(dirname(origin)));
    if (!this.#tidied.has(dirname(final))) removeAbandonedIn(dirname(final));
    this.#tidied.add(dirname(final));
    const temporary = temporaryBeside(final);
    const stats = origin === undefined ? undefined : statIfAny(origin);
    const handle = await open(temporary, 'wx', stats?.isFile() ? 0o600 : 0o666);
    this.#staged.push({ path, temporary, final });
    if (!stats?.isFile()) return handle;
    // Not every user may give a file to that group, and not every file system has permissions.
    await handle.chown(-1, Number(stats.gid)).catch(() => {});
    await handle.chmod(Number(stats.mode) & PERMISSIONS).catch(() => {});
    return handle;
  }

  #makeFolder(folder: string, origin: string | undefined): void {
    if (existsSync(folder)) return;
    // A root that does not exist, such as a drive on Windows, is its own parent.
    if (dirname(folder) !== folder) this.#makeFolder(dirname(folder), origin && dirname(origin));
    mkdirSync(folder);
    this.#newFolders.push(folder);
    const { outputFolder } = this.staging;
    if (origin && outputFolder && folder.length >= resolve(outputFolder).length)
      chmodSync(folder, (Number(statOf(origin).mode) & PERMISSIONS) | OWNER_MAY_DO_ALL);
  }
}

const SHOWN_PATHS = 5;
const someOf = (paths: string[]) =>
  paths.slice(0, SHOWN_PATHS).join(', ') +
  (paths.length > SHOWN_PATHS ? ` and ${paths.length - SHOWN_PATHS} more` : '');

/** Whatever `work` writes appears if it succeeds, and leaves no trace if it fails. */
export async function writeStaged<T>(
  staging: Staging,
  work: (output: Pick<StagedOutput, 'write' | 'discard' | 'drop'>) => Promise<T>,
): Promise<T> {
  const output = new StagedOutput(staging);
  try {
    for (const path of staging.outputs) output.check(path);
    const result = await work(output);
    await output.commit();
    return result;
  } catch (error) {
    await output.discard();
    throw error;
  }
}
