// What the meters of floats and of labels have in common.

import type { ForeignTensor } from '../../tensor/tensor.js';

export interface OutputCheck {
  name: string;
  /** The size of the difference over that of the original's values, in the output's worst part. For labels and text, the share that differs. */
  relativeError: number;
  /** With other such samples, the figure would 19 times in 20 lie within this much of it. Absent for a single sample. */
  margin?: number;
  /** The mean over the samples. */
  cosine: number;
  /** For scores and labels: how often the best is the same. */
  top1Agreement?: number;
  /** For scores: the mean KL divergence of a row, in nats. */
  kl?: number;
  /** The number of the sample with the largest error, from 0. */
  worstSample: number;
  /** Set where some samples gave another length. The error is then the layers' own, and the cosine follows from it. */
  lengthChanged?: true;
}

export interface Reading {
  check: OutputCheck;
  /** What a rival is matched by: the root of `kl` among many classes, and else the error. */
  grade: number;
  /** The square of the grade, as each sample adds to it. Their mean is that square. */
  losses: Map<number, number>;
  /** For a sequence of hidden states: the same two for their mean, which is what an app embeds a text by. */
  pooled?: Pick<Reading, 'grade' | 'losses'>;
  /** How many independent errors a sample's loss is the sum of, at most. */
  freedom: number;
  /** For floats: how many times as large the error would be on a narrow source of hard inputs. */
  excessOnNarrowSource?: number;
  /** Set for labels, indices and text, whose errors are counted. */
  isDiscrete?: true;
  /** For scores and labels: how many there are, and how many of the best differ. */
  labels?: { count: number; changed: number };
  /** A sum of squares that grows smoothly with each weight's errors. */
  squaredError: number;
}

export interface Meter {
  /** The two have one shape. */
  add(expected: ForeignTensor, actual: ForeignTensor, sample: number): void;
  read(): Reading;
}

export const worstOf = (bySample: Map<number, number>) =>
  [...bySample].reduce(
    (worst, next) => (next[1] > worst[1] || Number.isNaN(next[1]) ? next : worst),
    [0, -1],
  )[0];
