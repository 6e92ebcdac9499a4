import { start } from '../engine/wasm.js';
import { nodeModule } from '../io/platform.js';
import type { Reply, Request, Task } from './task.js';

/** Makes this thread a worker. It answers each request once, in order. */
export function serve(tasks: Task<never, { bytes: Uint8Array }>[]): void {
  const port = (nodeModule?.('node:worker_threads').parentPort ??
    globalThis) as unknown as MessagePort;
  const reply = (message: Reply) =>
    port.postMessage(message, message.result ? [message.result.bytes.buffer] : []);
  port.addEventListener('message', async ({ data }: MessageEvent<Request>) => {
    if ('module' in data) return reply(await start(data.module).then(() => ({})));
    try {
      reply({
        result: tasks.find(({ name }) => name === data.task)?.run(data.bytes, data.args as never),
      });
    } catch {
      // The calling thread redoes the job, and gets the error with a stack of its own.
      reply({});
    }
  });
}
