// python/lossy_peer.py, kept running so that it loads PyTorch once, and a folder to hand it files in.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { pythonPath } from '../tests/interop/resources.js';

const folder = mkdtempSync(join(tmpdir(), 'tensorpress-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
export const scratch = (name) => join(folder, name);

let running;

function start() {
  const peer = spawn(
    pythonPath(),
    [fileURLToPath(new URL('python/lossy_peer.py', import.meta.url))],
    {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: { ...process.env, HF_HUB_VERBOSITY: 'error', HF_HUB_DISABLE_PROGRESS_BARS: '1' },
    },
  );
  peer.on('exit', (status) => status && process.exit(status));
  return { peer, lines: createInterface(peer.stdout)[Symbol.asyncIterator]() };
}

export async function ask(...request) {
  running ??= start();
  running.peer.stdin.write(`${JSON.stringify(request)}\n`);
  while ((await running.lines.next()).value !== 'done');
}

export function stopPeer() {
  running?.peer.stdin.end();
  running = undefined;
}
