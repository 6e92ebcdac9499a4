import { invalid, unsupported } from '../errors.js';
import { isObject } from '../formats/json.js';
import type { ModelFile } from '../model/model-file.js';
import { tensorsOf } from '../model/tensors.js';
import { type Steps, scaled } from './steps.js';
import type { Weight } from './weights.js';

/** What `tune` found, as plain JSON. */
export interface Plan {
  version: 1;
  /** Each quantized tensor's step, relative to the spread of its weights. The others stay exact. */
  steps: Record<string, number>;
}

export const planOf = (steps: Steps): Plan => ({
  version: 1,
  steps: Object.fromEntries([...steps].map(([{ name }, step]) => [name, step])),
});

export function stepsOf(plan: Plan, files: ModelFile[], weights: Weight[]): Steps {
  if (isObject(plan) && plan.version > 1)
    throw unsupported(`plan has version ${plan.version}, which needs a newer tensorpress`);
  if (!isObject(plan) || plan.version !== 1 || !isObject(plan.steps))
    throw invalid('plan must be what tune returned');
  const names = new Set(tensorsOf(files).map(({ name }) => name));
  const steps = new Map(Object.entries(plan.steps));
  for (const [name, step] of steps) {
    if (!names.has(name))
      throw invalid(`plan is for another model: this one has no tensor "${name}"`);
    if (!(typeof step === 'number' && step > 0))
      throw invalid(`plan has an invalid step for "${name}"`);
  }
  return scaled(
    new Map(
      weights
        .filter(({ name }) => steps.has(name))
        .map((weight) => [weight, Number(steps.get(weight.name))]),
    ),
    1,
  );
}
