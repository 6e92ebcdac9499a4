import { sum } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import type { ModelFile } from '../model/model-file.js';

/** One count, in input bytes, for all the passes of a job. */
export class Progress {
  #done = 0;

  constructor(
    private readonly files: readonly ModelFile[],
    private readonly report: JobOptions['onProgress'],
  ) {}

  get #total(): number | undefined {
    return sum(this.files, ({ source }) => source.size ?? Number.NaN) || undefined;
  }

  /** Counts the bytes of a pass that stands for `share` of what is left. */
  pass(share: number): (bytes: number) => void {
    const pace = share * (1 - this.#done / (this.#total ?? Infinity));
    let total = this.#total;
    return (bytes) => {
      total ??= this.#total;
      this.#done = Math.min(this.#done + pace * bytes, total ?? Infinity);
      this.report?.({ done: Math.floor(this.#done), total });
    };
  }

  finish(): void {
    const total = this.#total ?? 0;
    this.report?.({ done: total, total });
  }
}
