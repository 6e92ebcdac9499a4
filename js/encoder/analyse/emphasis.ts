// Which rows of a tensor matter more than others, as far as that can be known without data.

import type { Shifts } from '../../engine/elements.js';
import { octavesOf } from '../../engine/lines.js';
import type { TensorEntry } from '../../formats/format.js';

// Tokenizers number their words by falling frequency, after some special ones and the letters.
const COMMON_WORDS = 2048;
// Some add more special ones at the end.
const SPECIAL_SHARE = 1 / 32;
// Zipf's law would have 2, but a rare word also says more.
const SHIFTS_PER_OCTAVE = 1.5;

/** Whether it has a row or a column for each word of a vocabulary. */
export function isWordTable({ shape }: TensorEntry): boolean {
  const [width, words] = shape.toSorted((a, b) => a - b);
  return shape.length === 2 && words >= 16384 && words >= 12 * width;
}

export function emphasisOf(entry: TensorEntry): Shifts {
  if (!isWordTable(entry) || entry.storage) return {};
  const words = Math.max(...entry.shape);
  const shifts = Int8Array.from({ length: words }, (_, word) => {
    const rank = word < (1 - SPECIAL_SHARE) * words ? Math.max(word, COMMON_WORDS) : COMMON_WORDS;
    return Math.round(SHIFTS_PER_OCTAVE * (octavesOf(rank) - octavesOf(words / Math.E)));
  });
  return entry.shape[0] === words ? { rowShifts: shifts } : { columnShifts: shifts };
}
