import { randomBytes } from 'node:crypto';
import { type FileHandle, mkdir, open, rename, rm, rmdir, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { invalid, TensorpressError } from '../errors.js';
import { failedTo } from './file-input.js';

const statIfAny = (path: string) => stat(path, { bigint: true }).catch(() => undefined);

async function identityOf(path: string): Promise<string | undefined> {
  const stats = await statIfAny(path);
  return stats?.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
}

export interface Output {
  /** Appends. All of one path's bytes come before the next path's. */
  write(path: string, bytes: Uint8Array): Promise<void>;
}

/** Writes under temporary names. The files get their real ones together, once all are complete. */
class StagedOutput implements Output {
  readonly #staged: { temporary: string; final: string }[] = [];
  readonly #newFolders: string[] = [];
  #current: { path: string; handle: FileHandle } | undefined;
  #writing: Promise<void> | undefined;

  constructor(
    readonly inputs: Set<string | undefined>,
    readonly overwrite: boolean,
  ) {}

  async check(path: string): Promise<void> {
    const stats = await statIfAny(path);
    if (stats?.isDirectory()) throw invalid(`${path} is a folder, where a file should go`);
    if (!stats?.isFile()) return;
    if (this.inputs.has(await identityOf(path)))
      throw invalid(`${path} is the input, which is never overwritten`);
    if (!this.overwrite)
      throw new TensorpressError('IO', `${path} exists already: use --force to replace it`);
  }

  /** Returns before the bytes are written, so that the disk works while the next frame is coded. */
  async write(path: string, bytes: Uint8Array): Promise<void> {
    await this.#writing;
    const handle = this.#current?.path === path ? this.#current.handle : await this.#open(path);
    this.#writing = handle.writeFile(bytes).catch(failedTo(`write ${path}`));
    this.#writing.catch(() => {});
  }

  async commit(): Promise<void> {
    await this.#close();
    for (const { temporary, final } of this.#staged)
      await rename(temporary, final).catch(failedTo(`write ${final}`));
  }

  async discard(): Promise<void> {
    await this.#current?.handle.close().catch(() => {});
    for (const { temporary } of this.#staged) await rm(temporary, { force: true });
    for (const folder of this.#newFolders.sort().reverse()) await rmdir(folder).catch(() => {});
  }

  async #close(): Promise<void> {
    await this.#writing;
    await this.#current?.handle.close().catch(failedTo(`write ${this.#current.path}`));
  }

  async #open(path: string): Promise<FileHandle> {
    await this.#close();
    await this.check(path);
    const failed = failedTo(`write ${path}`);
    const folder = resolve(dirname(path));
    const firstMade = await mkdir(folder, { recursive: true }).catch(failed);
    for (let made = folder; firstMade && made.startsWith(firstMade); made = dirname(made))
      this.#newFolders.push(made);
    // A device or a pipe, such as /dev/null, is written in place: a rename would replace it.
    const inPlace = (await statIfAny(path))?.isFile() === false;
    const temporary = join(folder, `.tensorpress-${randomBytes(6).toString('hex')}.tmp`);
    const handle = await (inPlace ? open(path, 'w') : open(temporary, 'wx')).catch(failed);
    if (!inPlace) this.#staged.push({ temporary, final: path });
    this.#current = { path, handle };
    return handle;
  }
}

export interface Staging {
  /** Paths that must stay as they are. */
  inputs: string[];
  /** Checked before any work is done. */
  outputs: string[];
  overwrite: boolean;
}

/** Whatever `work` writes appears if it succeeds, and leaves no trace if it fails. */
export async function writeStaged<T>(
  { inputs, outputs, overwrite }: Staging,
  work: (output: Output) => Promise<T>,
): Promise<T> {
  const output = new StagedOutput(new Set(await Promise.all(inputs.map(identityOf))), overwrite);
  try {
    for (const path of outputs) await output.check(path);
    const result = await work(output);
    await output.commit();
    return result;
  } catch (error) {
    await output.discard();
    throw error;
  }
}
