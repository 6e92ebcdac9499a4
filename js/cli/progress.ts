import { formatBytes, plural, printable } from '../report/text.js';

const BAR_CELLS = 28;
const REDRAW_MS = 80;
const LINE_MS = 10_000;
// Before this, the pace is mostly that of starting up.
const SURE_AFTER_MS = 15_000;
const SURE_AFTER_SHARE = 0.08;

/** A bar for the whole job on stderr if that is a terminal, and else a line now and then. */
export class ProgressBar {
  readonly #startedAt = performance.now();
  #drawnAt = -Infinity;
  #printedAt = this.#startedAt;

  update({ stage, done, total }: { stage: string; done: number; total?: number }): void {
    const now = performance.now();
    const { isTTY } = process.stderr;
    if (isTTY ? now - this.#drawnAt < REDRAW_MS : now - this.#printedAt < LINE_MS) return;
    const share = total ? Math.min(1, done / total) : undefined;
    const amount = stage.startsWith('checking') ? plural(done, 'sample') : formatBytes(done);
    const text = `${printable(stage)}: ${share === undefined ? amount : `${Math.floor(100 * share)}%${this.#timeLeft(share, now)}`}`;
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

  #timeLeft(share: number, now: number): string {
    const spent = now - this.#startedAt;
    const minutes = Math.round((spent * (1 - share)) / share / 60_000);
    const isSure = spent > SURE_AFTER_MS && share > SURE_AFTER_SHARE;
    return isSure && minutes >= 1 ? `, about ${plural(minutes, 'minute')} left` : '';
  }

  clear(): void {
    if (this.#drawnAt > -Infinity) process.stderr.write('\r\x1b[K');
    this.#drawnAt = -Infinity;
  }
}
