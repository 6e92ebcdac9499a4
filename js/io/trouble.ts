// What went wrong with a download, for the code that decides whether to try again.
import { messageOf, TensorpressError } from '../base/errors.js';

/**
 * `broken`: the connection could not be made, or was cut. `silent`: nothing came for too long.
 * `changed`: the file is no longer the one that the download began with. `page`: a web page came
 * in its place. A number is an HTTP status.
 */
export type Trouble = 'broken' | 'silent' | 'changed' | 'page' | number;

export const troubled = (trouble: Trouble, error: TensorpressError) =>
  Object.assign(error, { trouble });

export const troubleOf = (error: unknown) =>
  error instanceof TensorpressError ? (error as { trouble?: Trouble }).trouble : undefined;

export const networkError = (trouble: Trouble, message: string, cause?: unknown) =>
  troubled(
    trouble,
    new TensorpressError('IO', cause ? `${message}: ${messageOf(cause)}` : message, { cause }),
  );

export const changedError = (url: URL | string) =>
  networkError('changed', `${url} changed during the download`);

/** The statuses with which a server asks to be tried again. */
export const isBusy = (status: number) => status === 408 || status === 429 || status >= 500;

// Servers that give one file different tags would otherwise be asked for ever.
const MOST_RESTARTS = 3;

/** Runs `attempt` again while a file changes under it. It must not have handed anything out. */
export async function startOverIfChanged<T>(attempt: () => Promise<T>): Promise<T> {
  for (let restarts = 0; ; restarts++) {
    try {
      return await attempt();
    } catch (error) {
      if (troubleOf(error) !== 'changed' || restarts === MOST_RESTARTS) throw error;
    }
  }
}
