import { exportsOf } from '../engine/plain-instance.js';
import { start } from '../engine/wasm.js';
import { nodeModule } from '../io/platform.js';
import type { Reply, Request, Task } from './task.js';

/** Makes this thread a worker. It answers each request once, in order. */
export function serve(tasks: Task<never, { bytes: Uint8Array }>[]): void {
  const port = (nodeModule?.('node:worker_threads').parentPort ??
    globalThis) as unknown as MessagePort;
  port.addEventListener('message', async ({ data }: MessageEvent<Request>) => {
    if ('memory' in data) {
      const { serve } = await exportsOf(data.module, data.memory);
      port.postMessage({});
      // It helps the runtime from here on, and answers nothing more.
      return (serve as (thread: number, stackTop: number) => void)(data.thread, data.stackTop);
    }
    if ('module' in data) return port.postMessage(await start(data.module).then(() => ({})));
    const { task, bytes, args, into } = data;
    const reply: Reply = { carrier: bytes.buffer as ArrayBuffer };
    try {
      reply.result = tasks.find(({ name }) => name === task)?.run(bytes, args as never, into);
    } catch {
      // The calling thread redoes the job, and gets the error with a stack of its own.
    }
    const fresh = reply.result && !into ? [reply.result.bytes.buffer] : [];
    port.postMessage(reply, [bytes.buffer, ...fresh]);
  });
}
