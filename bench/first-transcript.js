// The time from an empty cache to Whisper's first transcript, in Chromium at 50 Mbit/s.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { root } from '../scripts/shell.js';
import { packageFile } from '../tests/interop/resources.js';
import { serve } from '../tests/js/server.js';
import { inPlainPage } from './plain-page.js';

const LINK = 50e6 / 8;

/** Runs in the page. The runtime's own wasm comes at full speed, for both. */
async function firstTranscript({ model }) {
  const { env, pipeline } = await import('/peers/@huggingface/transformers/dist/transformers.js');
  const audio = await new AudioContext({ sampleRate: 16000 }).decodeAudioData(
    await (await fetch('/clip.wav')).arrayBuffer(),
  );
  Object.assign(env, { allowLocalModels: true, allowRemoteModels: false });
  env.backends.onnx.wasm.wasmPaths = `${location.origin}/peers/@huggingface/transformers/node_modules/onnxruntime-web/dist/`;
  const start = performance.now();
  if (model === 'ours') (await import('/dist/transformers.js')).setUpTransformers(env);
  const transcribe = await pipeline('automatic-speech-recognition', model);
  const { text } = await transcribe(audio.getChannelData(0));
  return { seconds: (performance.now() - start) / 1000, text };
}

export async function raceTranscripts(packed, folder, clip) {
  const files = { '/clip.wav': readFileSync(clip) };
  for (const path of readdirSync(packed, { recursive: true }).filter((name) =>
    name.endsWith('.tpz'),
  )) {
    const plain = path.slice(0, -'.tpz'.length);
    files[`/models/ours/${path}`] = readFileSync(join(packed, path));
    files[`/models/theirs/${plain}`] = gzipSync(readFileSync(join(folder, plain)));
  }
  const server = await serve(files, { '/peers/': packageFile(''), '/': root });
  server.quirks = (path) =>
    path.startsWith('/models/') &&
    path in files && {
      // The two graphs travel side by side, and share the link by their sizes.
      bytesPerSecond: path.includes('.onnx')
        ? (LINK * files[path].length) / sizeOfGraphs(files, path)
        : LINK,
      headers: path.endsWith('.tpz') ? {} : { 'content-encoding': 'gzip' },
    };
  const best = {};
  for (const model of ['theirs', 'ours', 'theirs', 'ours']) {
    const load = await inPlainPage(server, firstTranscript, { model });
    best[model] = {
      seconds: Math.min(load.seconds, best[model]?.seconds ?? Infinity),
      memory: Math.min(load.memory, best[model]?.memory ?? Infinity),
    };
  }
  server.close();
  return best;
}

const sizeOfGraphs = (files, path) =>
  Object.entries(files).reduce(
    (total, [other, { length }]) => total + (dirname(other) === dirname(path) ? length : 0),
    0,
  );
