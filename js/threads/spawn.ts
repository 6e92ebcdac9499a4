import { loadWorkerText, startWebWorker, workerFile } from '#worker';
import { nodeModule } from '../io/platform.js';
import type { Reply, Request } from './task.js';

export interface Thread {
  postMessage(request: Request, transfer: ArrayBuffer[]): void;
  terminate(): unknown;
}

type Spawn = (onReply: (reply: Reply) => void, onDeath: () => void) => Promise<Thread>;

const inNode =
  (locate: () => Promise<URL>): Spawn =>
  async (onReply, onDeath) => {
    const { Worker } = process.getBuiltinModule('node:worker_threads');
    // The parent's flags, such as --input-type, may not be valid in a worker.
    const worker = new Worker(await locate(), { execArgv: [] });
    worker.on('message', onReply).on('error', onDeath).on('exit', onDeath).unref();
    return worker;
  };

const onWeb =
  (create: () => Promise<Worker>): Spawn =>
  async (onReply, onDeath) => {
    const worker = await create();
    worker.onmessage = ({ data }) => onReply(data);
    worker.onmessageerror = onDeath;
    worker.onerror = (event) => {
      event.preventDefault();
      onDeath();
    };
    return worker;
  };

const workerText = async () => (await loadWorkerText()).default;
let blobUrl: string | undefined;

/**
 * In the order to try. The worker's file suits a strict CSP. Its text serves where the file is on
 * another origin, or a bundler has left it behind.
 */
export const WAYS_TO_SPAWN: Spawn[] = nodeModule
  ? [
      inNode(async () => {
        const here = import.meta.url; // In a variable, so that bundlers take it for no asset.
        return new URL(workerFile, here);
      }),
      inNode(async () => new URL(`data:text/javascript,${encodeURIComponent(await workerText())}`)),
    ]
  : [
      onWeb(async () => startWebWorker()),
      onWeb(async () => {
        if (typeof Worker === 'undefined') throw new Error('no workers here');
        blobUrl ??= URL.createObjectURL(
          new Blob([await workerText()], { type: 'text/javascript' }),
        );
        return new Worker(blobUrl, { type: 'module' });
      }),
    ];
