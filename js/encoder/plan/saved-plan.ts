import { invalid, shown, unsupported } from '../../base/errors.js';
import { isObject } from '../../formats/json.js';
import type { Analysis, Weight } from '../analyse/analysis.js';
import { worthwhile } from './sizes.js';
import { type Steps, scaled } from './steps.js';

/** What `tune` found, as plain JSON. */
export interface Plan {
  version: 1;
  /** Each quantized tensor's step, relative to the spread of its weights. The others stay exact. */
  steps: Record<string, number>;
  /** Whether a step is a mean, with finer ones for the rows that matter more. */
  shaped?: boolean;
  /** Set where it was made with statistics, which `compress` must then get too. */
  calibrated?: boolean;
  /** As `tune` got it, and `compress` must. */
  as?: 'int8' | 'int4' | 'float16' | 'int4-float16';
  /** With a base: the tensors that keep its codes, if they have not changed since. */
  reused?: string[];
}

/** What a plan holds for. */
type Setting = Pick<Plan, 'as'> & { calibrated: boolean };

/** @internal */
export const planOf = (
  steps: Steps,
  { calibrated, as }: Setting,
  reused?: ReadonlySet<Weight>,
): Plan => ({
  version: 1,
  shaped: true,
  ...(calibrated && { calibrated }),
  ...(as && { as }),
  steps: Object.fromEntries(
    [...steps].flatMap(([{ tensors }, step]) => tensors.map(({ name }) => [name, step])),
  ),
  ...(reused && { reused: [...reused].map(({ tensors }) => tensors[0].name) }),
});

/** @internal Undefined for a plan that was made without a base. */
export function reusedIn(
  { reused }: Plan,
  unchanged: ReadonlySet<Weight>,
): Set<Weight> | undefined {
  if (!Array.isArray(reused)) return undefined;
  const names = new Set(reused);
  return new Set([...unchanged].filter(({ tensors }) => names.has(tensors[0].name)));
}

/** @internal */
export function stepsOf(
  plan: Plan,
  { tensors, weights }: Analysis,
  { calibrated, as }: Setting,
): Steps {
  if (isObject(plan) && plan.version > 1)
    throw unsupported(`plan has version ${plan.version}, which needs a newer tensorpress`);
  if (!isObject(plan) || plan.version !== 1 || !isObject(plan.steps))
    throw invalid('plan must be what tune returned');
  if (Boolean(plan.calibrated) !== calibrated)
    throw invalid(
      `plan was made ${plan.calibrated ? 'with' : 'without'} statistics: give tune and compress the same`,
    );
  if (plan.as !== as)
    throw invalid(
      `plan was made ${plan.as ? `with as ${shown(plan.as)}` : 'without as'}: give tune and compress the same`,
    );
  const names = new Set(tensors.map(({ name }) => name));
  const steps = new Map(Object.entries(plan.steps));
  for (const [name, step] of steps) {
    if (!names.has(name))
      throw invalid(`plan is for another model: this one has no tensor "${name}"`);
    if (!(typeof step === 'number' && step > 0))
      throw invalid(`plan has an invalid step for "${name}"`);
  }
  // Twins get the finest of their steps, and stay exact if one of them does.
  const stepOf = (weight: Weight) =>
    weight.tensors.reduce((finest, { name }) => Math.min(finest, steps.get(name) ?? 0), Infinity);
  const planned = weights
    .map((weight) => [weight, stepOf(weight)] as const)
    .filter(([, step]) => step > 0);
  return worthwhile(scaled(new Map(planned), 1));
}
