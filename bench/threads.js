// Two threads in one job, beside the most that the machine gives: two jobs in two processes.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { compress, compressStream, decompressStream } from 'tensorpress';
import { against, drain, race, verdict } from './measure.js';

async function jobsOn(path) {
  const original = readFileSync(path);
  const packed = await compress(original, { threads: 1 });
  return {
    decode: (threads) => drain(decompressStream(packed, { threads })),
    encode: (threads) => drain(compressStream(original, { threads })),
  };
}

export async function threadsTable(path) {
  const child = fork(new URL(import.meta.url), [path]);
  const [jobs] = await Promise.all([jobsOn(path), once(child, 'message')]);
  const rows = [];
  for (const [job, run] of Object.entries(jobs)) {
    const both = () => Promise.all([child.send(job), once(child, 'message'), run(1)]);
    const time = await race({ one: () => run(1), two: () => run(2), both }, { rounds: 15 });
    const share = time.both / 2 / time.two;
    rows.push({
      job,
      'two threads over one': against(time.one / time.two, 1),
      'two processes over one': against((2 * time.one) / time.both, 1),
      share: verdict(`${(100 * share).toFixed(0)}%`, share >= 0.9),
    });
  }
  child.disconnect();
  return { title: 'Two threads, on MiniLM as a stream (target: 90% of two processes)', rows };
}

if (process.send) {
  const jobs = await jobsOn(process.argv[2]);
  process.on('message', (job) => jobs[job](1).then(() => process.send('done')));
  process.send('ready');
}
