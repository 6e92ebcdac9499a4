// Writes the public types to docs/types/, so that a break shows in review. --check only compares.
import { join } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { fail, root } from './shell.js';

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
  const check = process.argv.includes('--check');
  const { apiReportChanged } = Extractor.invoke(config, {
    localBuild: !check,
    messageCallback: (message) => Object.assign(message, { handled: true }),
  });
  if (check && apiReportChanged)
    fail(
      `the public types of ${entry} changed: run \`npm run api\`, and make sure that nothing breaks`,
    );
}
