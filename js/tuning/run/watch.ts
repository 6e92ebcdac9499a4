// Plays episodes, and shows values from within their graphs.

import type { OnnxModel } from '../../formats/onnx/graph.js';
import { edited } from '../../formats/onnx/message.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Episode } from './episode.js';
import { type Exposed, type Exposing, exposeValues } from './expose.js';
import { filesToRun, type Graphs } from './graphs.js';
import { Player } from './player.js';
import { openSession, type RuntimeOptions } from './runtime.js';

export type Watching = RuntimeOptions & { onEpisode?(): void };

/** `watched` is by the path of a graph. `visit` gets each value that is not empty, in each run. */
export async function watchValues<T>(
  graphs: Graphs,
  watched: ReadonlyMap<string, Exposing<T> & { onnx: OnnxModel }>,
  episodes: readonly Episode[],
  options: Watching,
  visit: (meaning: T, value: ForeignTensor, episode: Episode, run: number) => void,
): Promise<void> {
  const exposedIn = new Map<string, Exposed<T>>();
  const player = new Player(async (path) => {
    const loaded = await graphs.load(path);
    const { onnx, ...exposing } = watched.get(path) ?? { onnx: loaded.onnx, valuesOf: () => [] };
    const { graph, exposed } = exposeValues<T>(onnx.graph ?? {}, exposing);
    exposedIn.set(path, exposed);
    const files = await filesToRun({ ...loaded, onnx: edited(onnx, { graph }) });
    return {
      session: await openSession(files, options),
      inputs: loaded.inputs,
      extras: [...exposed.keys()],
    };
  });
  try {
    for (const episode of episodes) {
      let run = 0;
      for await (const { outputs } of player.play(episode)) {
        for (const [name, meaning] of exposedIn.get(episode.runs[run].graph) ?? [])
          if (sizeOfShape(outputs[name].dims) > 0) visit(meaning, outputs[name], episode, run);
        run++;
      }
      options.onEpisode?.();
    }
  } finally {
    await player.release();
  }
}
