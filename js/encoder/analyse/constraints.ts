/** What a target allows a weight. The later stages know a target only by this. */
export interface Constraints {
  /** Set where the model gets the integer weights: the largest that each of their types holds, rising. */
  readonly codeRanges?: readonly number[];
  /** Set where the codes have the outputs as their rows, and a scale for each block of so many inputs. */
  readonly block?: number;
  /** Set where the model will round the inputs of its products to 8 bits. */
  readonly roundsInputs?: boolean;
  /** Whether spare bits may go to keeping it exact. */
  readonly mayStayExact: boolean;
  /** Set where the target wanted its codes, and gets floats. */
  readonly floatBecause?: string;
}

export const FREE: Constraints = { mayStayExact: true };

export const asFloat = (floatBecause: string): Constraints => ({
  mayStayExact: false,
  floatBecause,
});
