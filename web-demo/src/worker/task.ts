// Runs transformers.js on the files of a dropped folder. It is loaded when a task is first chosen.
import type { Session } from 'tensorpress';
import { PipelineTask, type Transformers } from 'tensorpress/page';
import * as runtime from 'tensorpress/run';
import { bytesIn, type Model } from './context';
import { withRuntime } from './runtime';

// transformers.js remembers by a folder's name which files it has, so no name is used twice.
let folders = 0;

/** transformers.js reads each graph before it asks for a session. It gets one that only names its path. */
class GraphStandIns {
  readonly #paths: string[] = [];

  bytesFor(path: string): Uint8Array<ArrayBuffer> {
    return Uint8Array.of(this.#paths.push(path) - 1);
  }

  pathOf(model: unknown): string | undefined {
    return model instanceof Uint8Array && model.length === 1 ? this.#paths[model[0]] : undefined;
  }
}

/**
 * In a page, transformers.js queues all loads and runs, and one that fails or is cancelled fails all
 * later ones. So a failure gets past its queues as a value, which throws when it is used.
 */
function handOver(opening: Promise<Session>) {
  const failure = (error: unknown) => ({
    get config(): never {
      throw error;
    },
    set config(_) {
      throw error;
    },
  });
  return opening.then(
    (session): object => ({ ...session, run: (feeds: never) => session.run(feeds).catch(failure) }),
    failure,
  );
}

/** `inputs` are the sounds or pictures that the task may read. */
export function taskOn<T>(
  files: Model,
  name: string,
  inputs: Model,
  work: (task: PipelineTask) => Promise<T>,
): Promise<T> {
  return withRuntime('tensorpress/run', async () => {
    const transformers = await import('@huggingface/transformers');
    const folder = `folder-${++folders}`;
    const standIns = new GraphStandIns();
    Object.assign(transformers.env, {
      allowLocalModels: true,
      allowRemoteModels: false,
      localModelPath: '/',
      useBrowserCache: false,
      useWasmCache: false,
      async fetch(url: string | URL) {
        const path = String(url).slice(`/${folder}/`.length);
        if (!Object.hasOwn(files, path)) return new Response(null, { status: 404 });
        const body = new Blob([/\.onnx/.test(path) ? standIns.bytesFor(path) : files[path]]);
        return new Response(body, { headers: { 'content-length': String(body.size) } });
      },
    });
    return work(
      new PipelineTask(name, {
        transformers: transformers as unknown as Transformers,
        runtime,
        folder,
        loading: { device: 'wasm' },
        fileAt: (path) => (Object.hasOwn(files, path) ? bytesIn(files[path]) : undefined),
        has: (path) => Object.hasOwn(files, path),
        graphPathOf: (model) => standIns.pathOf(model),
        read: (name) => bytesIn(inputs[name]),
        handOver,
      }),
    );
  });
}
