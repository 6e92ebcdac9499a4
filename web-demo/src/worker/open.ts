// What the given files are.
import { decompress, inspect, type ModelInfo } from 'tensorpress';
import {
  filesOfTask,
  type InputKind,
  inputKindOf,
  pathAs,
  SPECIAL_TOKENS,
  TASK_NAMES,
  toInput,
  VARIANTS,
  variantOf,
} from 'tensorpress/page';
import {
  type Context,
  filesWhere,
  isPackedPath,
  type Model,
  sizeOf,
  withoutPacked,
} from './context';
import { type Graph, graphsIn } from './graph';
import { checkSize, problem } from './problem';
import { taskOn } from './task';

export interface Contents {
  info: ModelInfo;
  /** For a .tpz, what it restores. */
  files: Model;
  /** Set for a .tpz, which is only looked into. A folder's plain files are among them. */
  packed?: Model;
  graphs: Graph[];
  /** Those that a folder from Hugging Face can be given, with what each takes. */
  tasks?: Record<string, InputKind>;
  /** With a task: the files of each other dtype in the folder. */
  dtypes?: Record<string, Model>;
}

const firstPartOf = (path: string) => path.replace(/(\.tpz)\.\d+$/i, '$1');
const originalOf = (path: string) => firstPartOf(path).replace(/\.tpz$/i, '');
const withoutUpdates = (files: Model) => filesWhere(files, (path) => !/\.tpz\.from-/i.test(path));

function joinedParts(files: Model): Model {
  const paths = Object.keys(files).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const joined = (first: string) =>
    new Blob(paths.filter((path) => firstPartOf(path) === first).map((part) => files[part]));
  return Object.fromEntries(
    [...new Set(paths.map(firstPartOf))].map((first) => [first, joined(first)]),
  );
}

/** A result may have a few plain files in it, and a model may have an earlier result beside it. */
async function isResult(given: Model, signal: AbortSignal): Promise<boolean> {
  const plain = withoutPacked(given);
  const alone = filesWhere(
    withoutUpdates(given),
    (path) => isPackedPath(path) && !Object.hasOwn(plain, originalOf(path)),
  );
  if (sizeOf(alone) === 0) return sizeOf(plain) === 0;
  if (sizeOf(alone) > sizeOf(plain)) return true;
  return (await inspect(plain, { signal })).tensors.length === 0;
}

async function restored(packed: Model, signal: AbortSignal): Promise<Model> {
  const entries: [string, Blob][] = [];
  for (const [path, file] of Object.entries(packed))
    entries.push([
      originalOf(path),
      isPackedPath(path) ? new Blob([await decompress(file, { signal })]) : file,
    ]);
  return Object.fromEntries(entries);
}

export async function open(given: Model, { signal }: Context): Promise<Contents> {
  if (sizeOf(given) === 0) throw problem('EMPTY', 'This file is empty');
  checkSize(sizeOf(given));
  const isNamedPacked = await isResult(given, signal);
  const info = await inspect(isNamedPacked ? given : withoutPacked(given), { signal });
  checkSize(info.originalBytes);
  const [[path, file], ...others] = Object.entries(given);
  const isRenamed = others.length === 0 && info.storedBytes !== info.originalBytes;
  const packed = isNamedPacked
    ? joinedParts(withoutUpdates(given))
    : isRenamed
      ? { [`${path}.tpz`]: file }
      : undefined;
  const files = packed ? await restored(packed, signal) : given;
  const graphs = info.format === 'onnx' ? await graphsIn(files, signal) : [];
  const isFromHub =
    !packed && 'config.json' in files && graphs.some((graph) => graph.path.startsWith('onnx/'));
  return {
    info: { ...info, originalBytes: sizeOf(files) },
    files,
    packed,
    graphs,
    tasks: isFromHub
      ? Object.fromEntries(TASK_NAMES.map((name) => [name, inputKindOf(name)]))
      : undefined,
  };
}

function otherDtypes(files: Model, graphs: Graph[]): Record<string, Model> {
  const isWhole = (dtype: (typeof VARIANTS)[number]) =>
    dtype !== 'fp32' && graphs.every(({ path }) => pathAs(path, dtype) in files);
  return Object.fromEntries(
    VARIANTS.filter(isWhole).map((dtype) => [
      dtype,
      filesWhere(files, (path) => variantOf(path) === dtype),
    ]),
  );
}

/** Of a folder, only the files that a task loads. */
export async function openForTask(
  { files, task }: { files: Model; task: string },
  context: Context,
): Promise<Contents> {
  const { origins } = await taskOn(files, task, {}, (pipeline) =>
    filesOfTask(pipeline, (path) => toInput(files[path]), undefined),
  );
  const paths = [
    ...origins.values(),
    ...(origins.has('tokenizer_config.json') ? [] : [SPECIAL_TOKENS]),
  ];
  const contents = await open(
    filesWhere(files, (path) => paths.includes(path)),
    context,
  );
  return { ...contents, dtypes: otherDtypes(files, contents.graphs) };
}

export async function openShipped(given: Model, context: Context): Promise<Contents> {
  const contents = await open(given, context);
  if (contents.packed) return contents;
  throw problem(
    'NOT_PACKED',
    'This is a plain model, and an update fits only the very .tpz that your users hold',
  );
}
