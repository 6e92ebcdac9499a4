// What each page shows, in the order in which it is worked out.
import type { Ask, Output, Result } from './results';
import { isLossy, isOnnx, type Opened, type OpenedModel, type State, settingOf } from './state';
import type { Model } from './worker/context';

// Down to where the sample's accuracy falls.
const CURVE_BITS = [3, 0.52, 8, 1, 2, 0.75, 4, 6];
export const LARGEST_K = 20;

const NOTHING: Result<never> = {};

export function modelFigures(state: State, model: Opened<OpenedModel>, ask: Ask) {
  const { samples, rival, older, selected } = state;
  const { id, files } = model;
  const setting = settingOf(state);
  const isCalibrated = state.calibrates && samples !== undefined && isLossy(setting);
  const statistics = isCalibrated
    ? ask('calibrateOn', 'Calibrating…', [id, samples.id], { files, samples })
    : NOTHING;

  const recipe = [id, setting, isCalibrated && samples.id, older?.id];
  const packing = { files, options: { ...setting, statistics: statistics.value }, older };
  const packed: Result<Output<'pack'>> = model.packed
    ? { value: { info: model.info, files: model.packed } }
    : isCalibrated && !statistics.value
      ? NOTHING
      : ask('pack', 'Compressing…', recipe, packing);
  const ours = packed.value?.files;

  const away = model.packed ? files : packed.value?.download;
  const download = away
    ? ask('bundle', 'Packing the download…', recipe, {
        name: model.name,
        files: away,
        isPacked: !model.packed,
      })
    : NOTHING;
  const detail =
    ours && selected !== undefined
      ? ask('lookInto', 'Reading a tensor…', [recipe, selected], {
          files,
          packed: ours,
          name: selected,
        })
      : NOTHING;
  const gzip = ask('gzipSize', 'Measuring gzip…', [id], files);
  const speed = ours ? ask('decodingSpeed', 'Timing the decoder…', recipe, ours) : NOTHING;
  const inputs = isOnnx(model) ? ask('inputsOf', 'Reading the graph…', [id], files) : NOTHING;

  const checkOf = (candidate: Model | undefined, from: unknown) =>
    candidate && samples
      ? ask('checkOn', 'Running both models…', [from, samples.id, isCalibrated], {
          files,
          candidate,
          samples,
          heldOut: isCalibrated,
        })
      : NOTHING;
  const check = checkOf(ours, recipe);
  const rivalGzip =
    rival && !rival.packed ? ask('gzipSize', 'Measuring gzip…', [rival.id], rival.files) : NOTHING;
  const rivalCheck = checkOf(rival?.files, [id, rival?.id]);

  const isSample = model.origin === 'sample';
  const before = isSample ? ask('classify', 'Running the original…', [id], files) : NOTHING;
  const after =
    isSample && ours ? ask('classify', 'Running the restored network…', recipe, ours) : NOTHING;
  const { keep } = state;
  const curve = (isSample ? CURVE_BITS : []).map((bits) =>
    ask('curvePoint', 'Filling in the curve…', [id, keep, bits], {
      files,
      options: { bits, keep },
    }),
  );
  return {
    setting,
    isCalibrated,
    statistics,
    packed,
    download,
    detail,
    gzip,
    speed,
    inputs,
    check,
    rivalGzip,
    rivalCheck,
    before,
    after,
    curve,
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
