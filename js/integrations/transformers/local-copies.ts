// In Node, version 3 of transformers.js gives onnxruntime a graph's external data only as files
// beside the graph's own. So there, both are restored into a temporary folder.

import { nodeModule } from '../../io/platform.js';

export class LocalCopies {
  /** By the URL of a model's folder. */
  readonly #folders = new Map<string, string>();

  /** Returns the path of the copy. */
  async write(url: URL, response: Response): Promise<string> {
    const builtin = process.getBuiltinModule;
    const [fs, path] = [builtin('node:fs'), builtin('node:path')];
    const home = new URL('.', url).href;
    const folder =
      this.#folders.get(home) ??
      fs.mkdtempSync(path.join(builtin('node:os').tmpdir(), 'tensorpress-'));
    if (!this.#folders.has(home))
      process.once('exit', () => fs.rmSync(folder, { recursive: true, force: true }));
    this.#folders.set(home, folder);
    const file = path.join(folder, path.basename(decodeURIComponent(url.pathname)));
    await fs.promises.writeFile(file, (response.body ?? '') as string);
    return file;
  }

  /** Undefined where none are needed. Version 3 is the one without `env.fetch`. */
  static for(env: object): LocalCopies | undefined {
    return nodeModule && !('fetch' in env) ? new LocalCopies() : undefined;
  }
}
