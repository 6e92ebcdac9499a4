import { copyFileSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Plugin, ResolvedConfig } from 'vite';
import { located } from '../../base/errors.js';
import { formatBytes, formatChange, printable } from '../../cli/text.js';
import { type Folders, filesBehind, type PackedModel, packModel } from './packed-model.js';
import { checkRule, findModels, type PublicModel, type Rule } from './rules.js';
import { sendFile } from './send-file.js';

const PACKED_SUFFIX = /\.tpz(\.from-[\da-f]{16})?(\.\d+)?$/;

function lineFor(
  path: string,
  { inputBytes, storedBytes, updateBytes, error }: PackedModel,
): string {
  return [
    `tensorpress: ${printable(path)}: ${formatChange(inputBytes, storedBytes)}`,
    updateBytes !== undefined && `update ${formatBytes(updateBytes)}`,
    error !== undefined && `relative error ${error.toPrecision(3)}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Ships a .tpz in place of each model in the public folder, and serves the same in development. */
export function tensorpress(given: Rule | Rule[]): Plugin {
  const rules = [given].flat().map(checkRule);
  const jobs = new Map<string, Promise<PackedModel>>();
  let config: ResolvedConfig;
  let folders: Folders;
  let built: [PublicModel, PackedModel][] = [];

  /** Once, for as long as its files stay as they are. */
  function pack(model: PublicModel): Promise<PackedModel> {
    const [path] = model.paths;
    const stamp = JSON.stringify(
      filesBehind(model, folders).map((file) => [
        file,
        statSync(file).mtimeMs,
        statSync(file).size,
      ]),
    );
    const start = async () => {
      const packed = await packModel(model, folders).catch((error) =>
        Promise.reject(located(path, error)),
      );
      for (const warning of packed.warnings)
        config.logger.warn(`tensorpress: ${printable(`${path}: ${warning}`)}`);
      config.logger.info(lineFor(path, packed));
      return packed;
    };
    const job = jobs.get(stamp) ?? start();
    jobs.set(stamp, job);
    return job;
  }

  return {
    name: 'tensorpress',

    configResolved(resolved) {
      config = resolved;
      folders = {
        root: config.root,
        publicDir: config.publicDir,
        cacheDir: join(config.cacheDir, 'tensorpress'),
      };
    },

    async configureServer(server) {
      let models = findModels(folders.publicDir, rules);
      await models;
      server.watcher.on('all', (_, path) => {
        if (!resolve(path).startsWith(resolve(folders.publicDir))) return;
        models = findModels(folders.publicDir, rules);
        models.catch(() => {}); // The next request reports it.
      });
      server.middlewares.use(async (request, response, next) => {
        try {
          const path = decodeURIComponent(
            new URL(request.url ?? '', 'http://localhost').pathname,
          ).slice(config.base.length);
          const model = (await models).find(({ paths }) =>
            paths.includes(path.replace(PACKED_SUFFIX, '')),
          );
          if (!model) return next();
          const { folder, files } = await pack(model);
          if (files.includes(path))
            await sendFile(join(folder, path), basename(folder), request, response);
          else response.writeHead(404).end();
        } catch (error) {
          next(error instanceof URIError ? undefined : error);
        }
      });
    },

    // Before Vite empties its output folder, which may be the base.
    async buildStart() {
      if (config.command !== 'build' || config.build.ssr || !config.build.copyPublicDir) return;
      built = [];
      for (const model of await findModels(folders.publicDir, rules))
        built.push([model, await pack(model)]);
    },

    writeBundle({ dir = resolve(config.root, config.build.outDir) }) {
      for (const [{ paths }, { folder, files }] of built) {
        for (const file of files) {
          mkdirSync(dirname(join(dir, file)), { recursive: true });
          copyFileSync(join(folder, file), join(dir, file));
        }
        for (const path of paths)
          if (resolve(dir) !== resolve(folders.publicDir)) rmSync(join(dir, path), { force: true });
      }
    },
  };
}
