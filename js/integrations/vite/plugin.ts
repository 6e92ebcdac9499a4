import { copyFileSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Plugin, ResolvedConfig } from 'vite';
import { located, TensorpressError } from '../../base/errors.js';
import { formatBytes, formatChange, printable } from '../../report/text.js';
import { filesBehind, type PackedModel, packModel } from './packed-model.js';
import { checkRule, findModels, type PublicModel, type Rule } from './rules.js';
import { sendFile } from './send-file.js';
import { type Site, siteOf } from './site.js';

const PACKED_SUFFIX = /\.tpz(\.from-[\da-f]{16})?(\.\d+)?$/;

function lineFor(
  path: string,
  { inputBytes, storedBytes, updateBytes, error, summary }: PackedModel,
): string {
  const figures = [
    `tensorpress: ${printable(path)}: ${formatChange(inputBytes, storedBytes)}`,
    updateBytes !== undefined && `update ${formatBytes(updateBytes)}`,
    error !== undefined && `relative error ${error.toPrecision(3)}`,
  ]
    .filter(Boolean)
    .join(', ');
  return summary ? `${figures}. ${summary}` : figures;
}

/** What a build ships, by the paths of the files that it replaces. Undefined for nothing. */
type Shipment = [paths: string[], packed?: PackedModel][];

function ship(shipment: Shipment, folder: string, { publicDir }: Site): void {
  for (const [paths, packed] of shipment) {
    for (const file of packed?.files ?? []) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      copyFileSync(join(packed?.folder ?? '', file), join(folder, file));
    }
    if (resolve(folder) === resolve(publicDir)) continue;
    for (const path of paths) rmSync(join(folder, path), { force: true });
  }
}

/** Ships a .tpz in place of each model in the public folder, and serves the same in development. */
export function tensorpress(given: Rule | Rule[]): Plugin {
  const rules = [given].flat().map(checkRule);
  const jobs = new Map<string, Promise<PackedModel | undefined>>();
  let config: ResolvedConfig;
  let site: Site;
  /** A framework runs several builds, of which one copies the public folder. */
  let shipment: Promise<Shipment> | undefined;

  const warn = (message: string) => config.logger.warn(`tensorpress: ${printable(message)}`);

  async function packAndReport(model: PublicModel): Promise<PackedModel | undefined> {
    const [path] = model.paths;
    try {
      const packed = await packModel(model, site);
      for (const warning of packed.warnings) warn(`${path}: ${warning}`);
      config.logger.info(lineFor(path, packed));
      return packed;
    } catch (error) {
      if (!model.isSpare || !(error instanceof TensorpressError) || error.code === 'IO')
        throw located(path, error);
      warn(`${path} is left out, as the rule does not suit this variant: ${error.message}`);
      return undefined;
    }
  }

  /** Once, for as long as its files stay as they are. */
  function pack(model: PublicModel): Promise<PackedModel | undefined> {
    const stamp = JSON.stringify(
      filesBehind(model, site).map((file) => [file, statSync(file).mtimeMs, statSync(file).size]),
    );
    const job = jobs.get(stamp) ?? packAndReport(model);
    jobs.set(stamp, job);
    return job;
  }

  async function packAll(): Promise<Shipment> {
    const { models, unwanted } = await findModels(site.publicDir, rules);
    const all: Shipment = [[unwanted]];
    for (const model of models) all.push([model.paths, await packAndReport(model)]);
    return all;
  }

  async function shipTo(folder: string): Promise<void> {
    const packed = await shipment;
    shipment = undefined;
    if (packed) ship(packed, folder, site);
  }

  return {
    name: 'tensorpress',

    async configResolved(resolved) {
      config = resolved;
      site = await siteOf(config);
      site.onCopied?.(shipTo);
    },

    async configureServer(server) {
      let found = findModels(site.publicDir, rules);
      await found;
      server.watcher.add(site.publicDir).on('all', (_, path) => {
        if (!resolve(path).startsWith(resolve(site.publicDir))) return;
        found = findModels(site.publicDir, rules);
        found.catch(() => {}); // The next request reports it.
      });
      server.middlewares.use(async (request, response, next) => {
        try {
          // A framework may have taken its base off `url`.
          const { pathname } = new URL(request.originalUrl ?? '', 'http://localhost');
          const path = decodeURIComponent(pathname).slice(site.base.length).replace(/^\//, '');
          const { models, unwanted } = await found;
          const model = models.find(({ paths, rule, folder }) =>
            rule.task
              ? path.startsWith(`${folder}/`)
              : paths.includes(path.replace(PACKED_SUFFIX, '')),
          );
          if (!model && !unwanted.includes(path)) return next();
          const packed = model && (await pack(model));
          if (packed?.files.includes(path))
            await sendFile(join(packed.folder, path), basename(packed.folder), request, response);
          else response.writeHead(404).end();
        } catch (error) {
          next(error instanceof URIError ? undefined : error);
        }
      });
    },

    // Before Vite empties its output folder, which may be the base.
    async buildStart() {
      const { command, build } = this.environment?.config ?? config;
      if (command !== 'build' || !(build.copyPublicDir || site.onCopied)) return;
      shipment ??= packAll();
      await shipment.catch((error) => {
        shipment = undefined;
        throw error;
      });
    },

    async writeBundle({ dir }) {
      const { root, build } = this.environment?.config ?? config;
      if (build.copyPublicDir && !site.onCopied) await shipTo(dir ?? resolve(root, build.outDir));
    },
  };
}
