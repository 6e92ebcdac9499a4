// A small random language model, in the folder that transformers.js loads.
import { compress, decompress } from 'tensorpress';
import { initializer, node, onnxModel } from '../js/onnx-builder.js';
import { normal, random } from '../js/support.js';

const WORDS = ['[UNK]', ...Array.from({ length: 255 }, (_, i) => `w${i}`)];
const WIDTH = 64;
const INT64 = 7;

const matrix = (name, rows, columns, seed) =>
  initializer(name, [rows, columns], normal(rows * columns, 0.3, seed));

const graph = onnxModel({
  inputName: 'input_ids',
  inputType: INT64,
  shape: [1, 0],
  moreInputs: { attention_mask: [INT64, [1, 'm']] },
  nodes: [
    node('Gather', ['table', 'input_ids'], ['rows']),
    node('MatMul', ['rows', 'mixer'], ['mixed']),
    node('Tanh', ['mixed'], ['hidden']),
    node('MatMul', ['hidden', 'head'], ['logits']),
  ],
  initializers: [
    matrix('table', WORDS.length, WIDTH, 1),
    matrix('mixer', WIDTH, WIDTH, 2),
    matrix('head', WIDTH, WORDS.length, 3),
  ],
  outputs: { logits: 1 },
});

const JSON_FILES = {
  'config.json': {
    model_type: 'llama',
    num_hidden_layers: 0,
    hidden_size: WIDTH,
    num_attention_heads: 1,
    num_key_value_heads: 1,
    eos_token_id: 0,
  },
  'generation_config.json': {},
  'tokenizer_config.json': { unk_token: '[UNK]', pad_token: '[UNK]' },
  'tokenizer.json': {
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: { type: 'Whitespace' },
    post_processor: null,
    decoder: { type: 'WordPiece', prefix: '##' },
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      vocab: Object.fromEntries(WORDS.map((word, id) => [word, id])),
    },
  },
};

export const HUB_FILES = {
  ...Object.fromEntries(
    Object.entries(JSON_FILES).map(([name, json]) => [name, JSON.stringify(json)]),
  ),
  'onnx/model.onnx': graph,
  'onnx/model_quantized.onnx': await decompress(await compress(graph, { bits: 5, as: 'int8' })),
};

const next = random(3);
export const SENTENCES = Array.from({ length: 24 }, () =>
  Array.from({ length: 12 }, () => WORDS[1 + Math.floor(255 * next())]).join(' '),
);
