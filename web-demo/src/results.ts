// Works results out in the worker, one at a time. Each is filed under a tag made of all that it
// came from, and can be found only by that tag, so a view can't show one that is out of date.
import { call, restartWorker } from './call';
import type { Jobs } from './worker/main';

export type Problem = { message: string; code?: string };

/** Neither is set while it is pending. */
export interface Result<T> {
  value?: T;
  problem?: Problem;
}

export type Output<Job extends keyof Jobs> = Awaited<ReturnType<Jobs[Job]>>;

export type Ask = <Job extends keyof Jobs>(
  job: Job,
  label: string,
  from: unknown[],
  argument: Parameters<Jobs[Job]>[0],
) => Result<Output<Job>>;

export interface Activity {
  label: string;
  /** From 0 to 1, where that is known. */
  share?: number;
  stop: AbortController;
}

interface Request {
  job: keyof Jobs;
  label: string;
  argument: unknown;
}

export class Results {
  activity: (Activity & { tag: string }) | undefined;
  isPaused = false;
  readonly #done = new Map<string, Result<unknown>>();

  constructor(private readonly onChange: () => void) {}

  /** Returns what `want` does. What it asks for and is missing gets worked out, and all else is dropped. */
  gather<T>(want: (ask: Ask) => T): T {
    const requests = new Map<string, Request>();
    const gathered = want((job, label, from, argument) => {
      const tag = JSON.stringify([job, ...from]);
      requests.set(tag, { job, label, argument });
      return (this.#done.get(tag) ?? {}) as Result<never>;
    });
    for (const tag of this.#done.keys()) if (!requests.has(tag)) this.#done.delete(tag);
    const next = [...requests].find(([tag]) => !this.#done.has(tag));
    if (this.isPaused || next?.[0] !== this.activity?.tag) {
      this.activity?.stop.abort();
      this.activity = undefined;
      if (next && !this.isPaused) void this.#run(...next);
    }
    this.isPaused &&= next !== undefined;
    return gathered;
  }

  /** A worker remembers that a script failed to load, so it is replaced. */
  retry(): void {
    for (const [tag, { problem }] of this.#done) if (problem) this.#done.delete(tag);
    this.activity?.stop.abort();
    this.activity = undefined;
    restartWorker();
  }

  async #run(tag: string, { job, label, argument }: Request): Promise<void> {
    const activity: Activity & { tag: string } = { tag, label, stop: new AbortController() };
    this.activity = activity;
    const result = await call(job, argument as never, contextFor(activity, this.onChange)).then(
      (value) => ({ value }),
      (problem: Problem) => ({ problem }),
    );
    if (activity.stop.signal.aborted) return;
    this.#done.set(tag, result);
    this.onChange();
  }
}

const LABELS_OF_STAGES: Record<string, string | undefined> = {
  calibrating: 'Calibrating…',
  searching: 'Matching the other model…',
  compressing: 'Compressing…',
};

export const contextFor = (activity: Activity, onChange: () => void) => ({
  signal: activity.stop.signal,
  onProgress({ done, total, stage }: { done: number; total?: number; stage?: string }) {
    activity.label = LABELS_OF_STAGES[stage ?? ''] ?? activity.label;
    const share = total ? Math.floor((100 * done) / total) / 100 : undefined;
    if (share === activity.share) return;
    activity.share = share;
    onChange();
  },
});
