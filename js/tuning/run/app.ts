// Runs the user's own code with sessions of ours.

import { invalid } from '../../base/errors.js';
import type { Player } from './player.js';
import type { Session, Values } from './runtime.js';

/** The user's own code. `path` is a graph's path in the model. Each answer ends an episode: text, a label, numbers or JSON. */
export type App = (host: { session(path: string): Promise<Session> }) => AsyncIterable<unknown>;

/** Yields the app's answers. Each of its runs goes through `run`. The sessions are the player's, so only that releases them. */
export async function* runApp(
  app: App,
  player: Player,
  run: (path: string, session: Session, feeds: Values) => Promise<Values>,
): AsyncGenerator<unknown> {
  async function session(path: string): Promise<Session> {
    const { session: own, inputs } = await player.graphAt(path);
    // An app makes its empty caches from these, and we know sizes that the runtime does not.
    const inputMetadata = own.inputMetadata?.map((input) => {
      const cache = inputs.find(({ name, role }) => name === input.name && role === 'cache');
      return cache ? { ...input, shape: cache.shape } : input;
    });
    return { ...own, inputMetadata, run: (feeds) => run(path, own, feeds), async release() {} };
  }
  const answers = app({ session });
  if (!(Symbol.asyncIterator in Object(answers)))
    throw invalid('app must yield its answers, as an async generator does');
  yield* answers;
}
