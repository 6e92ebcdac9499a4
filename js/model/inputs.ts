import { tagOf } from '../base/bytes.js';
import { invalid, located } from '../base/errors.js';
import type { Files, Source } from '../base/options.js';
import { isObject } from '../formats/json.js';
import { asInput, Input, toInput } from '../io/input.js';
import { startOverIfChanged } from '../io/trouble.js';

export type ModelInput = Source | Input | Files<Source | Input>;

export const isFiles = (input: ModelInput): input is Files<Source | Input> =>
  isObject(input) && tagOf(input) === 'Object' && !asInput(input);

/** By path, sorted, so that results do not depend on the order of keys. A lone source has the empty path. */
export function inputsOf(input: ModelInput): Map<string, Input> {
  if (!isFiles(input)) return new Map([['', toInput(input)]]);
  const paths = Object.keys(input).sort();
  if (paths.length === 0) throw invalid('input has no files');
  if (new Set(paths.map((path) => path.replace(/^(\.\/)+/, ''))).size < paths.length)
    throw invalid('input names one path twice');
  const inputs = new Map<string, Input>();
  for (const path of paths) {
    try {
      const { open, place } = toInput(input[path]);
      const withSuffix = (suffix: string) =>
        inputs.get(path + suffix) ?? place.withSuffix?.(suffix);
      inputs.set(path, new Input(open, { ...place, withSuffix }));
    } catch (error) {
      throw located(path, error);
    }
  }
  return inputs;
}

/** Runs `attempt` again while a download changes under it, if all inputs can be opened again. */
export function startOverIfPossible<T>(
  inputs: Map<string, Input>,
  attempt: () => Promise<T>,
): Promise<T> {
  const isOnlyChance = [...inputs.values()].some(({ place }) => place.isSpentOnce);
  return isOnlyChance ? attempt() : startOverIfChanged(attempt);
}
