// What the given files are.
import { inspect, type ModelInfo } from 'tensorpress';
import {
  filesOfTask,
  type InputKind,
  inputKindOf,
  pathAs,
  type Runnability,
  runnabilityOf,
  runtimeBytes,
  SPECIAL_TOKENS,
  TASK_NAMES,
  toInput,
  VARIANTS,
  variantOf,
} from 'tensorpress/page';
import { type Context, filesWhere, type Model, sizeOf, withoutPacked } from './context';
import { type Graph, graphsIn } from './graph';
import { isResult, joinedParts, restored, unzipped } from './packed-files';
import { checkSize, problem } from './problem';
import { taskOn } from './task';

export interface Contents {
  info: ModelInfo;
  /** For a .tpz, what it restores. */
  files: Model;
  /** Set for a .tpz, which is only looked into. A folder's plain files are among them. */
  packed?: Model;
  /** Set where some of those are updates, which can't be read without their base. */
  isUpdated?: boolean;
  /** Each file that was given, with its size. */
  listing: [path: string, bytes: number][];
  graphs: Graph[];
  /** For ONNX: whether tensorpress/run runs it, and what a page downloads for that. */
  runnability?: Runnability & { runtimeBytes: number };
  /** Those that a folder from Hugging Face can be given, with what each takes. */
  tasks?: Record<string, InputKind>;
  /** With a task: the files of each other dtype in the folder. */
  dtypes?: Record<string, Model>;
}

async function contentsOf(given: Model, signal: AbortSignal) {
  if (isResult(given)) return contentsOfPacked(joinedParts(given), signal);
  const info = await inspect(withoutPacked(given), { signal });
  const [[path, file], ...others] = Object.entries(given);
  // A lone .tpz may have any name.
  return others.length === 0 && info.storedBytes !== info.originalBytes
    ? contentsOfPacked({ [`${path}.tpz`]: file }, signal)
    : { files: given, info, packed: undefined, isUpdated: false };
}

async function contentsOfPacked(candidates: Model, signal: AbortSignal) {
  let restoredBytes = 0;
  for (const file of Object.values(candidates))
    restoredBytes += (await inspect(file, { signal }).catch(() => undefined))?.originalBytes ?? 0;
  checkSize(restoredBytes);
  const { files, packed, isUpdated } = await restored(candidates, signal);
  const info = await inspect(isUpdated ? files : packed, { signal });
  return { files, packed, isUpdated, info: { ...info, storedBytes: sizeOf(packed) } };
}

export async function open(
  given: Model,
  context: Context,
): Promise<Contents & { name?: string; origin?: 'folder' }> {
  const { signal } = context;
  if (sizeOf(given) === 0) throw problem('EMPTY', 'this file is empty');
  checkSize(sizeOf(given));
  const folder = await unzipped(given);
  if (folder)
    return { ...(await open(folder.files, context)), name: folder.name, origin: 'folder' };
  const { files, packed, isUpdated, info } = await contentsOf(given, signal);
  const runnability =
    info.format === 'onnx' ? await runnabilityOf(withoutPacked(files), { signal }) : undefined;
  const graphs = info.format === 'onnx' ? await graphsIn(files, signal) : [];
  const isFromHub =
    !packed && 'config.json' in files && graphs.some((graph) => graph.path.startsWith('onnx/'));
  return {
    info: { ...info, originalBytes: sizeOf(files) },
    files,
    packed,
    isUpdated,
    listing: Object.entries(given).map(([path, { size }]) => [path, size]),
    graphs,
    runnability: runnability && { ...runnability, runtimeBytes },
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
  if (contents.packed && !contents.isUpdated) return contents;
  const kind = contents.isUpdated ? 'holds an update' : 'is a plain model';
  throw problem(
    'NOT_PACKED',
    `this ${kind}, and a new update fits only the very .tpz that your users hold`,
  );
}
