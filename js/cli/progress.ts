import { formatBytes, plural, printable } from './text.js';

const BAR_CELLS = 28;
const REDRAW_MS = 80;
const LINE_MS = 10_000;
const COUNTS_SAMPLES = /^(calibrating|checking)/;

/** A bar on stderr if that is a terminal, and else a line now and then. */
export class ProgressBar {
  #drawnAt = -Infinity;
  #printedAt = performance.now();

  update(stage: string, { done, total }: { done: number; total?: number }): void {
    const now = performance.now();
    const { isTTY } = process.stderr;
    if (isTTY ? now - this.#drawnAt < REDRAW_MS : now - this.#printedAt < LINE_MS) return;
    const share = total ? Math.min(1, done / total) : undefined;
    const amount = COUNTS_SAMPLES.test(stage) ? plural(done, 'sample') : formatBytes(done);
    const text = `${printable(stage)}: ${share === undefined ? amount : `${Math.floor(100 * share)}%`}`;
    if (!isTTY) {
      this.#printedAt = now;
      process.stderr.write(`${text}\n`);
      return;
    }
    this.#drawnAt = now;
    const bar =
      share === undefined
        ? ''
        : `${'█'.repeat(Math.round(share * BAR_CELLS)).padEnd(BAR_CELLS, '░')} `;
    process.stderr.write(`\r${bar}${text}\x1b[K`);
  }

  clear(): void {
    if (this.#drawnAt > -Infinity) process.stderr.write('\r\x1b[K');
    this.#drawnAt = -Infinity;
  }
}
