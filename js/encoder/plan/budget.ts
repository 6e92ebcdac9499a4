// Stage 4: steps that meet a budget. The first guess usually does, and a miss corrects the next.

import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import { describeModel } from '../../model/describe.js';
import type { ModelFile } from '../../model/model-file.js';
import type { Analysis, Weight } from '../analyse/analysis.js';
import type { Goal } from './goal.js';
import { goalOf } from './goal.js';
import { proportionsOf } from './proportions.js';
import { quantizedBytes, stepsForSize } from './sizes.js';
import type { Steps } from './steps.js';

/** A result may fall this far under its budget. Less would often take a second pass. */
const TOLERANCE = 0.01;
// Lossless is tried first if it is predicted to come this close. A miss costs one pass.
const EXACT_MAY_FIT = 1.02;
// Corrections are quick, but only halving is sure to end.
const [GUESSES_BEFORE_HALVING, MOST_GUESSES] = [4, 16];

interface Guess {
  steps: Steps;
  /** What the weights were planned to take. */
  planned: number;
}

const sameSteps = (a: Steps, b: Steps) =>
  a.size === b.size && [...a].every(([weight, step]) => b.get(weight) === step);

/** Encode with `steps`, and show the result to `accepts`, until it does. */
export class BudgetSearch {
  #guess: Guess;
  #guesses = 0;
  /** The last guess that was too large, and the last that fitted, with its size. */
  #over: Guess | undefined;
  #under: (Guess & { size: number }) | undefined;
  #isSettled = false;
  #takesAnyFit = false;

  constructor(
    private readonly goal: Goal,
    /** The steps of weights that take no part in the search. */
    private readonly fixed: Steps = new Map(),
  ) {
    const weights = [...goal.proportions.keys()];
    const exactBytes = sum(weights, (weight) => weight.exactBytes);
    const mayBeExact =
      weights.every(({ constraints }) => constraints.mayStayExact) &&
      exactBytes + goal.restBytes <= EXACT_MAY_FIT * goal.bytes;
    this.#guess = mayBeExact
      ? { steps: new Map(), planned: exactBytes }
      : this.#guessFor(this.#aim - goal.restBytes);
  }

  /** Tries `steps` first, and takes them if they fit. If not, all but the `pinned` weights get coarser. */
  static around(goal: Goal, steps: Steps, pinned: ReadonlySet<Weight>): BudgetSearch {
    const [fixed, proportions] = [true, false].map(
      (isPinned) => new Map([...steps].filter(([weight]) => pinned.has(weight) === isPinned)),
    );
    const search = new BudgetSearch({ ...goal, proportions }, fixed);
    const planned = sum(proportions, ([weight, step]) => quantizedBytes(weight, step));
    search.#guess = { steps, planned };
    search.#takesAnyFit = true;
    return search;
  }

  get steps(): Steps {
    return this.#guess.steps;
  }

  accepts(written: ModelFile[]): boolean {
    if (this.#isSettled) return true;
    const size = this.goal.sizeOf(describeModel(written));
    const fits = size <= this.goal.bytes;
    if (fits && (this.#takesAnyFit || this.#isGoodEnough(size))) return true;
    this.#takesAnyFit = false;
    if (fits) this.#under = { ...this.#guess, size };
    else if (sameSteps(this.steps, this.#guessFor(0).steps)) throw invalid(this.goal.refusal(size));
    else this.#over = this.#guess;

    this.#guess = this.#guessFor(this.#nextPlanned(size));
    const best = this.#under;
    if (!best || (this.#guesses < MOST_GUESSES && !sameSteps(this.steps, best.steps))) return false;
    // No better guess is left. Unless the best is what was just written, it takes one more pass.
    this.#guess = best;
    this.#isSettled = true;
    return fits;
  }

  #isGoodEnough(size: number): boolean {
    // Codes of a limited range stop growing, whatever is planned.
    const hasStalled =
      [...this.steps.keys()].some(({ constraints }) => constraints.codeRanges) &&
      !this.#over &&
      size < (1 + TOLERANCE) * (this.#under?.size ?? 0);
    return size >= (1 - TOLERANCE) * this.goal.bytes || this.steps.size === 0 || hasStalled;
  }

  get #aim(): number {
    return (1 - TOLERANCE / 2) * this.goal.bytes;
  }

  #guessFor(planned: number): Guess {
    const steps = new Map([...this.fixed, ...stepsForSize(this.goal.proportions, planned)]);
    return { steps, planned };
  }

  #nextPlanned(size: number): number {
    const corrected = this.#guess.planned + this.#aim - size;
    const isSlow = ++this.#guesses > GUESSES_BEFORE_HALVING;
    if (!this.#under) return isSlow ? 0 : corrected;
    if (!this.#over) return corrected;
    const [low, high] = [this.#under.planned, this.#over.planned];
    return isSlow || corrected <= low || corrected >= high ? (low + high) / 2 : corrected;
  }
}

/** The first guess for a mean number of bits. */
export const stepsAtBits = (bits: number, analysis: Analysis): Steps =>
  new BudgetSearch(goalOf({ bits }, proportionsOf(analysis.weights), analysis)).steps;
