// What compression does to the sample's answers.

import { argmax, type CompressOptions, compress, openModel } from 'tensorpress';
import { InferenceSession, Tensor } from 'tensorpress/run';
import picturesUrl from '../../../sample/pictures.safetensors?url';
import { type Context, checkpoint, type Model, mapFiles, sizeOf } from './context';
import { fetchAsset } from './download';

const SIDE = 28;
const PIXELS = SIDE * SIDE;
const BATCH = 100;
let testSet: Promise<Uint8Array[]> | undefined;

async function loadTestSet(): Promise<Uint8Array[]> {
  const file = await openModel(await fetchAsset(picturesUrl));
  return Promise.all(
    ['pictures', 'labels'].map(async (name) => (await file.get(name)).data as Uint8Array),
  );
}

/** The sample's answers to the test pictures. */
export async function classify(model: Model, context: Context) {
  testSet ??= loadTestSet();
  const [pictures, labels] = await testSet;
  const session = await InferenceSession.create(Object.values(model)[0]);
  const answers = new Int32Array(labels.length);
  for (let done = 0; done < labels.length; done += BATCH) {
    await checkpoint(context);
    context.onProgress({ done, total: labels.length });
    const pixels = pictures.subarray(done * PIXELS, (done + BATCH) * PIXELS);
    const { logits } = await session.run({
      pictures: new Tensor('uint8', pixels, [BATCH, SIDE, SIDE]),
    });
    answers.set(argmax(logits).data as Int32Array, done);
  }
  await session.release();
  return {
    answers,
    pictures,
    accuracy: answers.filter((answer, i) => answer === labels[i]).length / labels.length,
  };
}

/** The sample's size and accuracy at a setting. Null where there is no such file. */
export async function curvePoint(
  { files, options }: { files: Model; options: CompressOptions },
  context: Context,
): Promise<[bytes: number, accuracy: number] | null> {
  const bytes = await compress(files, { ...options, signal: context.signal }).catch((error) =>
    error.code === 'INVALID_ARGUMENT' ? undefined : Promise.reject(error),
  );
  const packed = bytes && (await mapFiles(bytes, (file) => new Blob([file])));
  return packed ? [sizeOf(packed), (await classify(packed, context)).accuracy] : null;
}
