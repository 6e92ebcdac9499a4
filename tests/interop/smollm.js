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

/** With SmolLM2's tokenizer and operators, but small and random. */
export async function smallLlamaFolder() {
  const repository = 'HuggingFaceTB/SmolLM2-135M-Instruct';
  const [config] = await Promise.all(FILES.slice(1).map((file) => hubFile(repository, file)));
  return madeBy('built_llama', madeBy('small_llama', dirname(config)));
}
