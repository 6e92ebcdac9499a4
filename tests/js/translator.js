// A toy with an encoder, a decoder that keeps a state, and a table that both have.
import { weight } from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { normal, random } from './support.js';

const WORDS = 96;
const table = initializer('table', [WORDS, 64], normal(WORDS * 64, 1, 7));

export const TRANSLATOR = {
  'onnx/encoder.onnx': onnxModel({
    inputName: 'ids',
    inputType: 7,
    shape: [0],
    nodes: [
      node('Gather', ['table', 'ids'], ['rows']),
      node('MatMul', ['rows', 'w'], ['m']),
      node('MatMul', ['rows', 'faint'], ['f']),
      node('Mul', ['f', 'little'], ['l']),
      node('Add', ['m', 'l'], ['a']),
      node('ReduceMean', ['a'], ['meaning'], { axes: [0] }),
    ],
    initializers: [
      table,
      weight('w', [64, 128], 1),
      weight('faint', [64, 128], 2),
      initializer('little', [], Float32Array.of(0.01)),
    ],
    outputs: { meaning: 1 },
  }),
  'onnx/decoder.onnx': onnxModel({
    inputName: 'word',
    inputType: 7,
    shape: [1],
    moreInputs: { state: [1, [1, 128]] },
    nodes: [
      node('Gather', ['table', 'word'], ['row']),
      node('MatMul', ['row', 'w'], ['m']),
      node('Add', ['m', 'state'], ['next']),
      node('MatMul', ['next', 'head'], ['logits']),
    ],
    initializers: [table, weight('w', [64, 128], 3), weight('head', [128, WORDS], 4)],
    outputs: { logits: 1, next: 1 },
  }),
};

const idsOf = (values) => ({
  type: 'int64',
  data: BigInt64Array.from(values, BigInt),
  dims: [values.length],
});

/** Translates `count` random sentences. */
export const appOn = (first, count) =>
  async function* ({ session }) {
    const [encoder, decoder] = await Promise.all(Object.keys(TRANSLATOR).map(session));
    for (let sentence = first; sentence < first + count; sentence++) {
      const next = random(sentence + 1);
      const source = Array.from({ length: 5 }, () => Math.floor(WORDS * next()));
      let { meaning: state } = await encoder.run({ ids: idsOf(source) });
      const words = [source[0]];
      while (words.length < 7) {
        const { logits, next: nextState } = await decoder.run({
          word: idsOf(words.slice(-1)),
          state,
        });
        words.push(logits.data.indexOf(Math.max(...logits.data)));
        state = nextState;
      }
      yield words.join(' ');
    }
  };
