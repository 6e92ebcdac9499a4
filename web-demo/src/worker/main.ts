import { init } from 'tensorpress';
import * as cost from './cost';
import * as download from './download';
import * as kernels from './kernels';
import * as measure from './measure';
import * as open from './open';
import * as outputs from './outputs';
import * as pack from './pack';
import * as tensor from './tensor';
import * as timing from './timing';

export type { Context } from './context';

const jobs = {
  ...download,
  ...open,
  ...pack,
  ...measure,
  ...outputs,
  ...cost,
  ...tensor,
  ...timing,
  ...kernels,
};
export type Jobs = typeof jobs;

const running = new Map<number, AbortController>();

addEventListener(
  'message',
  async ({
    data: { id, job, argument },
  }: MessageEvent<{ id: number; job?: keyof Jobs; argument: never }>) => {
    if (!job) return running.get(id)?.abort();
    const stop = new AbortController();
    running.set(id, stop);
    try {
      await init();
      postMessage({
        id,
        result: await jobs[job](argument, {
          signal: stop.signal,
          onProgress: (progress) => postMessage({ id, progress }),
        }),
      });
    } catch (error) {
      const { message, code } = error as { message: string; code?: string };
      postMessage({ id, error: { message, code } });
    } finally {
      running.delete(id);
    }
  },
);
