// Writes the public types to docs/types/, so that a break shows in review, and the operators to
// docs/runtime.md. --check only compares.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { operatorTable } from './operator-table.js';
import { fail, root, run } from './shell.js';

const check = process.argv.includes('--check');

const page = join(root, 'docs/runtime.md');
const text = readFileSync(page, 'utf8');
const current = text.replace(/(?<=<!-- operators -->\n).*(?=<!-- end -->)/s, await operatorTable());
// Biome pads the table's cells.
const unpadded = (markdown) => markdown.replace(/[ -]/g, '');
if (unpadded(current) !== unpadded(text)) {
  if (check) fail('the operators changed: run `npm run api`');
  writeFileSync(page, current);
  run(join(root, 'node_modules/.bin/biome'), ['format', '--write', page]);
}

for (const entry of ['index', 'decode', 'run', 'node', 'transformers', 'vite']) {
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(root, 'package.json'),
    configObject: {
      projectFolder: root,
      newlineKind: 'lf',
      mainEntryPointFilePath: join(root, `dist/types/${entry}.d.ts`),
      compiler: {
        overrideTsconfig: {
          compilerOptions: { module: 'nodenext', types: [], lib: ['esnext', 'dom'] },
          include: ['dist/types'],
        },
      },
      apiReport: {
        enabled: true,
        includeForgottenExports: true,
        reportFileName: entry,
        reportFolder: join(root, 'docs/types'),
        reportTempFolder: join(root, 'build/types'),
      },
    },
  });
  const { apiReportChanged } = Extractor.invoke(config, {
    localBuild: !check,
    messageCallback: (message) => Object.assign(message, { handled: true }),
  });
  if (check && apiReportChanged)
    fail(
      `the public types of ${entry} changed: run \`npm run api\`, and make sure that nothing breaks`,
    );
}
