// SmolLM2 as onnxruntime-genai's builder exports it, in float32 and as `q4`.
import { dirname } from 'node:path';
import { hubFile, madeBy } from './resources.js';

const FILES = [
  'model.safetensors',
  ...['config', 'generation_config', 'tokenizer', 'tokenizer_config'].map((name) => `${name}.json`),
];

export async function smolLmSource(size = '135M') {
  const repository = `HuggingFaceTB/SmolLM2-${size}-Instruct`;
  const [weights] = await Promise.all(FILES.map((file) => hubFile(repository, file)));
  return dirname(weights);
}

export const smolLmFolder = async (size) => madeBy('built_llama', await smolLmSource(size));
