import { formatBytes } from './text.js';

const BAR_CELLS = 28;
const REDRAW_MS = 80;

/** A bar on stderr, if that is a terminal. */
export class ProgressBar {
  #drawnAt = -Infinity;

  update({ done, total }: { done: number; total?: number }): void {
    if (!process.stderr.isTTY || performance.now() - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = performance.now();
    const share = total ? Math.min(1, done / total) : undefined;
    const bar = (filled: number) => '█'.repeat(filled).padEnd(BAR_CELLS, '░');
    const line =
      share === undefined
        ? formatBytes(done)
        : `${bar(Math.round(share * BAR_CELLS))} ${Math.floor(100 * share)}%`;
    process.stderr.write(`\r${line}\x1b[K`);
  }

  clear(): void {
    if (this.#drawnAt > -Infinity) process.stderr.write('\r\x1b[K');
    this.#drawnAt = -Infinity;
  }
}
