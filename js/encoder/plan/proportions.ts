// Where the bits go.

import { sum } from '../../base/bytes.js';
import { fromOctaves, log2 } from '../../engine/lines.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { WeightCandidate } from '../analyse/analysis.js';
import { isWordTable } from '../analyse/emphasis.js';

// Measured on MiniLM: a table of words adds a little more output error than its size suggests.
const PROPORTION_OF_TABLES = 0.9;
// How far a measurement may move a step. It is noisy, and too coarse costs more than too fine.
const [FINEST_FACTOR, COARSEST_FACTOR] = [1 / 64, 4];

export const believable = (factor: number) =>
  Math.min(COARSEST_FACTOR, Math.max(FINEST_FACTOR, factor));

/** A table with a row for each word that may also score the words, as a language model's does. */
function mayScoreWords({ entry }: ModelTensor): boolean {
  const { name, uses } = entry;
  if (!isWordTable(entry)) return false;
  // Without a graph, only BERT's name for it says that it is just looked up.
  return uses ? uses.some((use) => !/Gather|Embed/i.test(use)) : !/word_embeddings/.test(name);
}

/**
 * Tensors add about equal output error at equal SNR, and a large one pays more for each bit, so its step grows
 * with the square root of its size. The errors of an output layer, though, meet no later layer that
 * could average them out. And in an archive of features, a long utterance is no less precious.
 */
function guessedProportions<Weight extends WeightCandidate>(
  weights: readonly Weight[],
): Map<Weight, number> {
  const sizeOf = ({ tensors }: Weight) => sizeOfShape(tensors[0].entry.shape);
  const isOutputLayer = ({ tensors }: Weight) => tensors.some(mayScoreWords);
  const largestInner = weights.reduce(
    (most, weight) => (isOutputLayer(weight) ? most : Math.max(most, sizeOf(weight))),
    0,
  );
  const proportionOf = (weight: Weight) => {
    if (weight.tensors[0].regions[0].file.format === 'kaldi') return 1;
    return (
      (weight.scaling?.gain ?? 1) *
      (isWordTable(weight.tensors[0].entry) ? PROPORTION_OF_TABLES : 1) *
      Math.sqrt(largestInner > 0 && isOutputLayer(weight) ? largestInner / 16 : sizeOf(weight))
    );
  };
  return new Map(weights.map((weight) => [weight, proportionOf(weight)]));
}

/** At the best steps, each value adds the same error to the outputs. The guess stands where that was not measured. */
export function proportionsOf<Weight extends WeightCandidate>(
  weights: readonly Weight[],
): Map<Weight, number> {
  const guesses = guessedProportions(weights);
  const octavesAboveGuess = new Map<Weight, number>();
  for (const [weight, guess] of guesses) {
    const error = weight.scaling?.outputError;
    if (error) octavesAboveGuess.set(weight, -log2(guess * Math.sqrt(error)));
  }
  const usual =
    sum(octavesAboveGuess, ([{ count }, octaves]) => count * octaves) /
    sum(octavesAboveGuess, ([{ count }]) => count);
  return new Map(
    [...guesses].map(([weight, guess]) => {
      const octaves = octavesAboveGuess.get(weight);
      return [
        weight,
        octaves === undefined ? guess : guess * believable(fromOctaves(octaves - usual)),
      ];
    }),
  );
}
