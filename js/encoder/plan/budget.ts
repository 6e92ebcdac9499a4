// Stage 4: steps that meet a budget. The first guess usually does, and a miss corrects the next.
import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import { describeModel } from '../../model/describe.js';
import type { ModelFile } from '../../model/model-file.js';
import type { Analysis } from '../analyse/analysis.js';
import { stepsForSize } from './sizes.js';
import type { Steps } from './steps.js';

export interface Budget {
  bits?: number;
  targetBytes?: number;
  as?: 'int8';
  /** Set where some tensors keep their earlier blocks, so that a result need not use the budget up. */
  base?: unknown;
}

/** A result may fall this far under its budget. */
const TOLERANCE = 0.01;
// Lossless is tried first if it is predicted to come this close.
const EXACT_MAY_FIT = 1.02;
const GUESSES_BEFORE_HALVING = 4;
const MOST_GUESSES = 16;
// A larger budget would buy nothing, or keep weights as exact floats.
const MOST_BITS_AS_INT8 = 8;
const GRAPH_BYTES_PER_WEIGHT = 2000;
const TOLERANCE_WITH_BASE = 0.08;

interface Guess {
  steps: Steps;
  /** What the weights were planned to take. */
  planned: number;
}

const sameSteps = (a: Steps, b: Steps) =>
  a.size === b.size && [...a].every(([weight, step]) => b.get(weight) === step);

/** Encode with `steps`, and show the result to `accepts`, until it does. */
export class BudgetSearch {
  readonly #shares: Steps;
  /** The budget in bytes: of the whole output, or under `bits` of the weights alone. */
  readonly #goal: number;
  readonly #restBytes: number;
  #guess: Guess;
  #guesses = 0;
  #lastSize = 0;
  #over: Guess | undefined;
  #under: Guess | undefined;
  #isSettled = false;

  /** `shares` give the steps in proportion to each other. */
  constructor(
    analysis: Analysis,
    shares: Steps,
    private readonly budget: Budget,
  ) {
    const { targetBytes = 0 } = budget;
    const mostBits = budget.as ? MOST_BITS_AS_INT8 : Infinity;
    const bits = budget.bits && Math.min(budget.bits, mostBits);
    // Under `bits`, a weight that takes fewer when exact comes on top, like all that stays exact.
    this.#shares = new Map(
      [...shares].filter(([{ exactBytes, count }]) => !bits || 8 * exactBytes > bits * count),
    );
    const unplanned = analysis.weights.filter((weight) => !shares.has(weight));
    this.#restBytes = bits
      ? 0
      : analysis.restBytes + sum(unplanned, ({ exactBytes }) => exactBytes);
    const useful = budget.as
      ? (mostBits * this.#count) / 8 + 2 * this.#restBytes + GRAPH_BYTES_PER_WEIGHT * shares.size
      : Infinity;
    this.#goal = bits ? (bits * this.#count) / 8 : Math.min(targetBytes, useful);
    const exactBytes = sum(this.#shares, ([weight]) => weight.exactBytes);
    this.#guess =
      this.#shares.size === 0 || exactBytes + this.#restBytes <= EXACT_MAY_FIT * this.#goal
        ? { steps: new Map(), planned: exactBytes }
        : this.#guessFor(this.#aim - this.#restBytes);
  }

  get steps(): Steps {
    return this.#guess.steps;
  }

  accepts(written: ModelFile[]): boolean {
    if (this.#isSettled) return true;
    const size = this.#sizeOf(written);
    const fits = size <= this.#goal;
    const tolerance = this.budget.base ? TOLERANCE_WITH_BASE : TOLERANCE;
    if (fits && (size >= (1 - tolerance) * this.#goal || this.steps.size === 0)) return true;
    // 8-bit codes can get only so fine.
    if (fits && this.budget.as && !this.#over && size < (1 + TOLERANCE) * this.#lastSize)
      return true;
    this.#lastSize = size;
    if (!fits && sameSteps(this.steps, this.#guessFor(0).steps)) throw this.#impossible(size);
    if (fits) this.#under = this.#guess;
    else this.#over = this.#guess;

    const next = this.#guessFor(this.#nextPlanned(size));
    const best = this.#under;
    if (best && (this.#guesses >= MOST_GUESSES || sameSteps(next.steps, best.steps))) {
      this.#guess = best;
      this.#isSettled = true;
      return fits;
    }
    this.#guess = next;
    return false;
  }

  get #count(): number {
    return sum(this.#shares, ([{ count }]) => count);
  }

  get #aim(): number {
    return (1 - TOLERANCE / 2) * this.#goal;
  }

  #guessFor(planned: number): Guess {
    return { steps: stepsForSize(this.#shares, planned), planned };
  }

  #nextPlanned(size: number): number {
    const corrected = this.#guess.planned + this.#aim - size;
    const isSlow = ++this.#guesses > GUESSES_BEFORE_HALVING;
    if (!this.#under) return isSlow ? 0 : corrected;
    if (!this.#over) return corrected;
    const [low, high] = [this.#under.planned, this.#over.planned];
    return isSlow || corrected <= low || corrected >= high ? (low + high) / 2 : corrected;
  }

  #sizeOf(written: ModelFile[]): number {
    const { storedBytes, tensors } = describeModel(written);
    if (!this.budget.bits) return storedBytes;
    const names = new Set(
      [...this.#shares.keys()].flatMap((weight) => weight.tensors.map(({ name }) => name)),
    );
    return sum(tensors, (tensor) => (names.has(tensor.name) ? tensor.storedBytes : 0));
  }

  #impossible(least: number): Error {
    const { bits, targetBytes } = this.budget;
    return invalid(
      bits
        ? `bits is ${bits}, but the fewest possible are ${Math.ceil((800 * least) / this.#count) / 100}`
        : `the budget is ${targetBytes} bytes, but the smallest possible is ${least} bytes`,
    );
  }
}
