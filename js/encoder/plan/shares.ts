// Where the bits go when nothing was measured.

import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Weight } from '../analyse/analyse.js';
import { isWordTable } from '../analyse/emphasis.js';
import type { Steps } from './steps.js';

/** A table with a row for each word that may also score the words, as a language model's does. */
function mayScoreWords({ entry }: ModelTensor): boolean {
  const { name, uses } = entry;
  if (!isWordTable(entry)) return false;
  // Without a graph, only BERT's name for it says that it is just looked up.
  return uses ? uses.some((use) => !/Gather|Embed/.test(use)) : !/word_embeddings/.test(name);
}

/**
 * Tensors do about equal harm at equal SNR, and a large one pays more for each bit, so its step grows
 * with the square root of its size. The errors of an output layer, though, meet no later layer that
 * could average them out. And in an archive of features, a long utterance is no less precious.
 */
export function defaultShares(weights: readonly Weight[]): Steps {
  const sizeOf = ({ tensors }: Weight) => sizeOfShape(tensors[0].entry.shape);
  const isOutputLayer = ({ tensors }: Weight) => tensors.some(mayScoreWords);
  const largestInner = weights.reduce(
    (most, weight) => (isOutputLayer(weight) ? most : Math.max(most, sizeOf(weight))),
    0,
  );
  const shareOf = (weight: Weight) => {
    if (weight.tensors[0].regions[0].file.format === 'kaldi') return 1;
    return Math.sqrt(
      largestInner > 0 && isOutputLayer(weight) ? largestInner / 16 : sizeOf(weight),
    );
  };
  return new Map(weights.map((weight) => [weight, shareOf(weight)]));
}
