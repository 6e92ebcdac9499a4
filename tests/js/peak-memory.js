// Preloaded into a process, it ends its stderr with the peak resident size in KiB.
import { existsSync, readFileSync, writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

// On Linux, maxRSS starts from that of the parent.
const peak = () =>
  existsSync('/proc/self/status')
    ? /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]
    : process.resourceUsage().maxRSS;

if (isMainThread) process.on('exit', () => writeSync(2, `peak ${peak()}`));
