// What the relative error of `check` comes to, in the terms of a search model.
import { readFileSync } from 'node:fs';
import { check, compress, decompress } from 'tensorpress';
import { feedsOf } from '../tests/interop/minilm.js';
import { MINILM_INT8 } from '../tests/interop/models.js';
import { importPeer } from '../tests/interop/resources.js';
import { MODELS, sentencesOf } from './lossy-models.js';

export default async function () {
  const runtime = await importPeer('onnxruntime-web');
  const { path, judge } = MODELS.MiniLM;
  const [original, score] = [readFileSync(path), await judge()];
  const samples = (await sentencesOf('test', 400)).map((text) => feedsOf(runtime, text));
  const rows = [];
  for (const bits of [8, 6, 5, 4, undefined, 3]) {
    const model = bits
      ? await decompress(await compress(original, { bits }))
      : readFileSync(MINILM_INT8);
    const { error, note } = await score(model);
    rows.push({
      file: bits ? `--bits ${bits}` : 'the published int8 file',
      'relative error': (
        await check(original, model, { runtime, samples })
      ).outputs[0].relativeError.toPrecision(2),
      'cosine of the embeddings': (1 - error).toFixed(4),
      'share of the top 10 that stays': note.split(' ').at(-1),
    });
  }
  return [{ title: 'MiniLM, without samples', rows }];
}
