import { formatBytes, plural, printable } from './text.js';

const BAR_CELLS = 28;
const REDRAW_MS = 80;
const LINE_MS = 10_000;
// Before this, the pace is mostly that of starting up.
const SURE_AFTER_MS = 5000;
const COUNTS_SAMPLES = /^(recording|calibrating|checking)/;

/** A bar on stderr if that is a terminal, and else a line now and then. */
export class ProgressBar {
  #drawnAt = -Infinity;
  #printedAt = performance.now();
  #start = { stage: '', at: 0, share: 0 };

  update(stage: string, { done, total }: { done: number; total?: number }): void {
    const now = performance.now();
    const { isTTY } = process.stderr;
    const share = total ? Math.min(1, done / total) : undefined;
    if (this.#start.stage !== stage) this.#start = { stage, at: now, share: share ?? 0 };
    if (isTTY ? now - this.#drawnAt < REDRAW_MS : now - this.#printedAt < LINE_MS) return;
    const amount = COUNTS_SAMPLES.test(stage) ? plural(done, 'sample') : formatBytes(done);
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
    const spent = now - this.#start.at;
    const minutes = Math.round((spent * (1 - share)) / (share - this.#start.share) / 60_000);
    return spent > SURE_AFTER_MS && minutes >= 1 && minutes < Infinity
      ? `, about ${plural(minutes, 'minute')} left`
      : '';
  }

  clear(): void {
    if (this.#drawnAt > -Infinity) process.stderr.write('\r\x1b[K');
    this.#drawnAt = -Infinity;
  }
}
