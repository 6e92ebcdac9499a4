// What each page shows, in the order in which it is worked out.
import type { Ask, Output, Result } from './results';
import { isLossy, needsSamples, settingOf } from './setting';
import {
  canCalibrate,
  isOnnx,
  type Opened,
  type OpenedModel,
  packedFolderOf,
  passesFilter,
  runtimeFor,
  type State,
} from './state';
import type { Model } from './worker/context';
import type { Graph } from './worker/graph';
import type { Jobs } from './worker/main';
import type { Evidence } from './worker/samples';

// Down to where the sample's accuracy falls.
const CURVE_BITS = [3, 0.52, 8, 1, 2, 0.75, 4, 6];
export const LARGEST_K = 20;

const NOTHING: Result<never> = {};

/** The result, and all that it came from as `recipe`. */
function packingFigures(
  state: State,
  model: Opened<OpenedModel>,
  evidence: Evidence | undefined,
  ask: Ask,
) {
  const { task, samples, rival, shipped } = state;
  const setting = settingOf(state, model);
  const { match, ...options } = setting;
  const isCalibrated =
    isLossy(setting) && canCalibrate(state, model) && (state.calibrates || needsSamples(setting));
  const fitting = [model.id, task, isCalibrated && samples?.id];
  const recipe = [fitting, setting, shipped?.id];
  const packed: Result<Output<'pack'>> = model.packed
    ? {
        value: { info: model.info, files: model.packed, updates: {}, updateBytes: 0, warnings: [] },
      }
    : ask('pack', 'Compressing…', recipe, {
        files: model.files,
        options: { ...options, base: shipped?.packed },
        task,
        evidence: isCalibrated ? evidence : undefined,
        rival: rival && match !== undefined ? { name: rival.name, model: rival.files } : undefined,
      });
  return { setting, isCalibrated, packed, recipe };
}

function downloadFigures(
  model: OpenedModel,
  packed: Output<'pack'> | undefined,
  recipe: unknown[],
  ask: Ask,
) {
  const folder = packedFolderOf(model);
  const bundled = (kind: string, what: Parameters<Jobs['bundle']>[0]) =>
    Object.keys(what.files).length > 0
      ? ask('bundle', 'Packing the download…', [recipe, kind], what)
      : NOTHING;
  return {
    download: model.packed
      ? bundled('restored', { files: model.files, folder: folder?.replace(/\.tpz$/i, '') })
      : bundled('whole', { files: packed?.files ?? {}, folder }),
    update: bundled('update', { files: packed?.updates ?? {}, folder, ending: '.update.zip' }),
  };
}

function sampleFigures(
  { id, files, origin }: Opened<OpenedModel>,
  ours: Model | undefined,
  recipe: unknown[],
  ask: Ask,
) {
  const isSample = origin === 'sample';
  return {
    before: isSample ? ask('classify', 'Running the original…', [id], files) : NOTHING,
    after:
      isSample && ours ? ask('classify', 'Running the restored network…', recipe, ours) : NOTHING,
  };
}

/** Only one that the filter shows. */
function selectedIn({ info }: OpenedModel, state: State): string | undefined {
  const tensors = info.tensors.filter(({ name }) => passesFilter(name, state));
  if (tensors.some(({ name }) => name === state.selected)) return state.selected;
  return tensors.toSorted((a, b) => b.originalBytes - a.originalBytes)[0]?.name;
}

/** Of one graph: ours, and what is shipped today on onnxruntime-web. */
function timingFigures(
  { task, samples, rival, races }: State,
  model: Opened<OpenedModel>,
  {
    graph,
    evidence,
    ours,
    recipe,
  }: { graph?: Graph; evidence?: Evidence; ours?: Model; recipe: unknown[] },
  ask: Ask,
) {
  if (!graph) return { timing: NOTHING, race: NOTHING };
  const inputs = { graph, evidence: task ? undefined : evidence };
  const from = [graph.path, task, samples?.id];
  const isRivalLike = rival?.graphs.length === 1 && !rival.packed && model.graphs.length === 1;
  const theirs = isRivalLike
    ? { files: rival.files, graph: rival.graphs[0] }
    : { files: model.files };
  return {
    timing: ours
      ? ask('timeModel', 'Timing the model…', [recipe, from], {
          ...inputs,
          files: ours,
          runtime: runtimeFor(model),
        })
      : NOTHING,
    race: races
      ? ask('timeModel', 'Timing onnxruntime-web…', [model.id, rival?.id, from], {
          ...inputs,
          ...theirs,
          runtime: 'onnxruntime-web',
        })
      : NOTHING,
  };
}

export function modelFigures(state: State, opened: Opened<OpenedModel>, askAny: Ask) {
  const { task, samples, rival } = state;
  const forTask = task
    ? askAny('openForTask', 'Loading the task…', [opened.id, task], { files: opened.files, task })
    : NOTHING;
  const model = forTask.value ? { ...opened, ...forTask.value } : opened;
  // Until a task has loaded, it is not known which files are the model.
  const ask: Ask = task && !forTask.value ? () => NOTHING : askAny;
  const { id, files, tokenizer } = model;
  const graph: Graph | undefined =
    model.graphs.find(({ path }) => path === state.graph) ?? model.graphs[0];
  const evidence =
    samples && isOnnx(model)
      ? { files, samples, task, graph, tokenizer, runtime: runtimeFor(model, rival) }
      : undefined;

  const { recipe, ...packing } = packingFigures(state, model, evidence, ask);
  const ours = model.isUpdated ? files : packing.packed.value?.files;
  const selected = selectedIn(model, state);
  return {
    model,
    graph,
    selected,
    forTask,
    ...packing,
    ...downloadFigures(model, packing.packed.value, recipe, ask),
    detail:
      ours && selected !== undefined
        ? ask('lookInto', 'Reading a tensor…', [recipe, selected], {
            files,
            packed: ours,
            name: selected,
          })
        : NOTHING,
    gzip: ask('gzipSize', 'Measuring gzip…', [id, task], files),
    rivalGzip: rival
      ? ask('gzipSize', 'Measuring gzip…', [rival.id], rival.packed ?? rival.files)
      : NOTHING,
    speed:
      ours && !model.isUpdated
        ? ask('decodingSpeed', 'Timing the decoder…', recipe, ours)
        : NOTHING,
    ...sampleFigures(model, ours, recipe, ask),
    verdict:
      ours && evidence
        ? ask('judge', 'Running the models…', [recipe, samples?.id, graph.path, rival?.id], {
            evidence,
            candidates: [
              { name: 'this .tpz', files: ours },
              ...(rival ? [{ name: rival.name, files: rival.packed ?? rival.files }] : []),
            ],
            heldOut: packing.isCalibrated,
          })
        : NOTHING,
    ...timingFigures(state, model, { graph, evidence, ours, recipe }, ask),
    curve: (model.origin === 'sample' ? CURVE_BITS : []).map((bits) =>
      ask('curvePoint', 'Filling in the curve…', [id, state.keep, bits], {
        files,
        options: { bits, keep: state.keep },
      }),
    ),
  };
}

export function kernelFigures({ unit, kernel, k }: State, ask: Ask) {
  const count = Number(k);
  const isInRange = Number.isInteger(count) && count >= 1 && count <= LARGEST_K;
  return {
    best: isInRange ? ask('best', 'Selecting…', [count], count) : undefined,
    winograd: ask('winograd', 'Timing…', [unit, kernel], { unit, kernel }),
    huffman: ask('huffman', 'Coding…', [], undefined),
    kaldi: ask('kaldi', 'Compressing…', [], undefined),
  };
}

export type ModelFigures = ReturnType<typeof modelFigures>;
export type KernelFigures = ReturnType<typeof kernelFigures>;
