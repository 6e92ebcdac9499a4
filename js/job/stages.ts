// One count of progress for all the stages of a job.

import { sum } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';

/** About how the time of a job with samples divides. */
const SHARES = { recording: 1, calibrating: 9, searching: 7, compressing: 2, checking: 2 };

export type Stage = keyof typeof SHARES;

export class Stages {
  #done = 0;

  /** `total` is the size of the input, which progress counts in. */
  constructor(
    private readonly planned: Stage[],
    private readonly total: number,
    private readonly options: JobOptions,
  ) {}

  /** The job's options for one stage. `count` is that of its steps, where the stage does not know it. */
  during(stage: Stage, count?: number): JobOptions {
    const { planned, total } = this;
    const { signal, threads, fetch, stallMs, retryMs, onWarning, onProgress } = this.options;
    const options = { signal, threads, fetch, stallMs, retryMs, onWarning, onProgress };
    if (planned.length === 1 || !onProgress) return options;
    const all = sum(planned, (one) => SHARES[one]);
    const before = sum(planned.slice(0, planned.indexOf(stage)), (one) => SHARES[one]);
    options.onProgress = ({ done, total: own = count ?? Infinity }) => {
      const share = (before + SHARES[stage] * Math.min(1, done / own)) / all;
      this.#done = Math.max(this.#done, Math.floor(share * total));
      onProgress({ done: this.#done, total, stage });
    };
    options.onProgress({ done: 0 });
    return options;
  }

  finish(): void {
    const { planned, total } = this;
    if (this.#done < total && planned.length > 1)
      this.options.onProgress?.({ done: total, total, stage: planned.at(-1) });
  }
}
