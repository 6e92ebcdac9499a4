import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/shell.js';
import { packageFile } from '../interop/resources.js';
import { freshProject, npm } from './support.js';

const { folder } = freshProject();
// The oldest runtime that we claim must install beside us.
npm(['install', 'onnxruntime-web@1.20.1'], folder);
writeFileSync(
  join(folder, 'program.mts'),
  `import * as ort from 'onnxruntime-common';
  import { softmax, Tensor, topk } from 'tensorpress';
  import { decompress } from 'tensorpress/decode';
  import { setUpTransformers } from 'tensorpress/transformers';

  const x = new Tensor('float32', [1, 2, 3]);
  const best: number = topk(x, 2).indices.data[0];
  const y = softmax(x);
  const anyType: Tensor = y;
  // @ts-expect-error: its values are bigints.
  const wrong: number = x.cast('int64').data[0];
  export const used = [best, anyType, wrong, new ort.Tensor('float32', y.data, y.shape), decompress, setUpTransformers];`,
);

for (const tsc of [join(root, 'node_modules/.bin/tsc'), packageFile('typescript-5/bin/tsc')]) {
  for (const [moduleResolution, module] of [
    ['bundler', 'esnext'],
    ['nodenext', 'nodenext'],
  ]) {
    test(`a program compiles for es2022 under ${moduleResolution}, with TypeScript ${tsc.includes('-5/') ? 5 : 7}`, () => {
      const compilerOptions = {
        target: 'es2022',
        module,
        moduleResolution,
        strict: true,
        noEmit: true,
        types: [],
      };
      writeFileSync(
        join(folder, 'tsconfig.json'),
        JSON.stringify({ compilerOptions, files: ['program.mts'] }),
      );
      execFileSync(tsc, ['-p', folder], { stdio: 'inherit' });
    });
  }
}
