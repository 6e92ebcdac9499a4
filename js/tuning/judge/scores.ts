// Outputs that score classes or words.

import { meanOf } from '../../engine/lines.js';
import { divergenceOf } from '../../engine/outputs.js';
import { softmax } from '../../nn/layers.js';
import { argmax } from '../../nn/select.js';
import { floatsOf, type Tensor } from '../../tensor/tensor.js';

/** Logits, rows of probabilities, or a chance of its own for each class. */
export type ScoreKind = 'logits' | 'distribution' | 'chances';

const NAMED_AS_SCORES = /logit|prob|score|softmax|class|pred/i;
const NAMED_AS_FEATURES = /embed|hidden|pool|state|feature|present|vector/i;

/** Undefined for what is no scores. A matrix with no telling name may be. */
export function scoreKindOf(
  name: string,
  values: Float32Array,
  shape: readonly number[],
): ScoreKind | undefined {
  const classes = shape.at(-1) ?? 0;
  if (classes < 2 || values.length === 0 || NAMED_AS_FEATURES.test(name)) return undefined;
  const areChances = !/logit/i.test(name) && values.every((value) => value >= 0 && value <= 1);
  if (areChances && Math.abs(classes * meanOf(values.subarray(0, classes)) - 1) < 0.01)
    return 'distribution';
  if (shape.length !== 2 && !NAMED_AS_SCORES.test(name)) return undefined;
  return areChances ? 'chances' : 'logits';
}

/** Whether its divergence is sure to be what its user cares about. */
export const isSurelyScores = (name: string, kind?: ScoreKind) =>
  kind === 'distribution' || (kind === 'logits' && /logit/i.test(name));

/** Added up over the rows. */
export function compareScores(kind: ScoreKind, expected: Tensor, actual: Tensor) {
  const [p, q] = [expected, actual].map((tensor) =>
    floatsOf(kind === 'logits' ? softmax(tensor) : tensor),
  );
  const [best, chosen] = [expected, actual].map((tensor) => argmax(tensor).data);
  return {
    rows: best.length,
    agreements: best.filter((index, i) => index === chosen[i]).length,
    divergence: divergenceOf(p, q, kind === 'chances'),
  };
}
