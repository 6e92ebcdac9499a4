// Writes until a budget is met. What a pass that missed has written is taken back, or was held back.
import { MIB } from '../base/bytes.js';
import type { ModelFile } from '../model/model-file.js';
import type { BudgetSearch } from './plan/budget.js';
import type { Steps } from './plan/steps.js';
import type { FileChunk } from './write/write.js';

/** Says that all chunks so far are void. */
export const START_OVER = 'start over';
export type Output<Result> = AsyncGenerator<FileChunk | typeof START_OVER, Result>;

type Pass = (steps: Steps) => AsyncGenerator<FileChunk, ModelFile[]>;

// A pass's output is held back if it is this small, which spares encoding it again.
const HELD_BYTES = 32 * MIB;

/** Hands each item to `take`, and returns what the generator does. */
export async function drain<Item, Result>(
  items: AsyncGenerator<Item, Result>,
  take: (item: Item) => unknown,
): Promise<Result> {
  try {
    for (;;) {
      const next = await items.next();
      if (next.done) return next.value;
      await take(next.value);
    }
  } catch (error) {
    await items.throw(error).catch(() => {});
    throw error;
  }
}

/** Ends `search` with passes whose output goes nowhere. */
export async function settle(search: BudgetSearch, pass: Pass) {
  for (;;) {
    const { steps } = search;
    const written = await drain(pass(steps), () => {});
    if (search.accepts(written)) return { steps, written };
  }
}

/** For an output that can start over. */
export async function* writeAndRetry(search: BudgetSearch, pass: Pass): Output<ModelFile[]> {
  for (;;) {
    const written = yield* pass(search.steps);
    if (search.accepts(written)) return written;
    yield START_OVER;
  }
}

/** For an output that can't: nothing goes out before the budget is known to hold. */
export async function* tryAndWrite(search: BudgetSearch, pass: Pass): Output<ModelFile[]> {
  for (;;) {
    const held: FileChunk[] = [];
    let size = 0;
    const written = await drain(pass(search.steps), (chunk) => {
      size += chunk.bytes.length;
      if (size <= HELD_BYTES) held.push(chunk);
    });
    if (!search.accepts(written)) continue;
    if (size > HELD_BYTES) return yield* pass(search.steps);
    yield* held;
    return written;
  }
}
