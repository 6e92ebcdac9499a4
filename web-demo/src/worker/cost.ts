// What compression does to a model's answers.
import { argmax, decompress, onnxEvaluator, openModel, Tensor } from 'tensorpress';
import { loadClassifier } from '../../../examples/fashion.js';
import picturesUrl from '../../../sample/pictures.safetensors?url';
import { type Context, checkpoint, type Model, mapFiles } from './context';

const PIXELS = 28 * 28;
const BATCH = 100;
let testSet: Promise<Uint8Array[]> | undefined;

async function loadTestSet(): Promise<Uint8Array[]> {
  const file = await openModel(await fetch(picturesUrl));
  return Promise.all(
    ['pictures', 'labels'].map(async (name) => (await file.get(name)).data as Uint8Array),
  );
}

/** The sample's answers to the test pictures. */
export async function classify(model: Model, context: Context) {
  testSet ??= loadTestSet();
  const [pictures, labels] = await testSet;
  const classifier = await loadClassifier(model);
  const answers = new Int32Array(labels.length);
  for (let done = 0; done < labels.length; done += BATCH) {
    await checkpoint(context);
    context.onProgress({ done, total: labels.length });
    answers.set(
      argmax(
        classifier(new Tensor('uint8', pictures.subarray(done * PIXELS, (done + BATCH) * PIXELS))),
      ).data as Int32Array,
      done,
    );
  }
  return {
    answers,
    pictures,
    accuracy: answers.filter((answer, i) => answer === labels[i]).length / labels.length,
  };
}

export async function outputError(
  { original, packed, samples }: { original: Model; packed: Model; samples: Blob },
  { signal }: Context,
): Promise<number> {
  const ort = await import('onnxruntime-web/wasm');
  const evaluate = await onnxEvaluator(
    ort,
    await mapFiles(original, async (blob) => new Uint8Array(await blob.arrayBuffer())),
    samples,
  );
  return evaluate(await mapFiles(packed, (blob) => decompress(blob, { signal })));
}
