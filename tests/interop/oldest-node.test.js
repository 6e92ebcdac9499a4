import { createRequire } from 'node:module';
import { test } from 'node:test';
import { runAll } from '../js/networks.js';
import { checkBackEnd } from './back-end.js';
import { packageFile } from './resources.js';

test('every target runs on the oldest onnxruntime-node', async () => {
  const ort = createRequire(import.meta.url)(
    packageFile('transformers-3/node_modules/onnxruntime-node'),
  );
  await checkBackEnd((model, runs) => runAll(ort, model, runs));
});
