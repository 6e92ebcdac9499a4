// Real models and peers, fetched on first use. Nothing here is committed.
import { createHash } from 'node:crypto';
import {
  createWriteStream,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { cache, run, say } from '../../scripts/shell.js';
import { pythonTools } from '../../scripts/toolchain.js';

export const here = fileURLToPath(new URL('.', import.meta.url));

export const SAFETENSORS_MODELS = {
  'ResNet-18': 'timm/resnet18.a1_in1k',
  MiniLM: 'sentence-transformers/all-MiniLM-L6-v2',
  'GPT-2': 'openai-community/gpt2',
  'Whisper-tiny': 'openai/whisper-tiny',
  'SmolLM2-135M (bfloat16)': 'HuggingFaceTB/SmolLM2-135M-Instruct',
};

/** The path of a file from Hugging Face. */
export async function hubFile(repository, file = 'model.safetensors') {
  const path = join(cache, 'models', repository, file);
  if (existsSync(path)) return path;
  const url = `https://huggingface.co/${repository}/resolve/main/${file}`;
  say(`downloading ${url}`);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
  mkdirSync(dirname(path), { recursive: true });
  const partial = `${path}.${process.pid}`;
  await pipeline(response.body, createWriteStream(partial));
  renameSync(partial, path);
  return path;
}

/** The path of a file in one of this folder's npm packages. */
export const packageFile = (path) => join(here, 'node_modules', path);

/** Imports one of this folder's npm packages, for code outside it. */
export const importPeer = (name) => import(name);

export const pythonPath = () =>
  join(
    pythonTools('peers', readFileSync(join(here, 'requirements.txt'), 'utf8').trim().split('\n')),
    'python',
  );

/** Runs a script with the Python peers, and parses the JSON on its last line. */
export function python(script, ...args) {
  const printed = run(pythonPath(), [fileURLToPath(script), ...args.map(String)], { quiet: true });
  return JSON.parse(printed.trim().split('\n').at(-1) || 'null');
}

/** A folder in the cache that `script` has filled, given `args` and then that folder. */
export function madeBy(script, ...args) {
  const url = new URL(`python/${script}.py`, import.meta.url);
  const recipe = [readFileSync(url, 'utf8'), ...args].join('\n');
  const folder = join(
    cache,
    'made',
    `${script}-${createHash('sha1').update(recipe).digest('hex').slice(0, 8)}`,
  );
  if (existsSync(folder)) return folder;
  mkdirSync(dirname(folder), { recursive: true });
  const partial = mkdtempSync(`${folder}.`);
  python(url, ...args, partial);
  // Another test file may have made it meanwhile.
  if (existsSync(folder)) rmSync(partial, { recursive: true });
  else renameSync(partial, folder);
  return folder;
}
