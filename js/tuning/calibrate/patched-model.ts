// The original with a few of its weights quantized, to be run on the probes' episodes.

import { allocateBytes, MIB } from '../../base/bytes.js';
import type { Files } from '../../base/options.js';
import type { WeightCandidate } from '../../encoder/analyse/analysis.js';
import { treatmentOf } from '../../encoder/analyse/treatments.js';
import { readPieces } from '../../encoder/pieces/pieces.js';
import type { Treatment } from '../../encoder/pieces/treatment.js';
import { restoredFrame } from '../../encoder/quantize/restore.js';
import type { ByteSource } from '../../io/reader.js';
import { sizeOf } from '../../io/reader.js';
import { readStored } from '../../model/read-tensor.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { LoadedGraph } from '../run/graphs.js';
import { filesToRun, type Graphs } from '../run/graphs.js';
import { Player } from '../run/player.js';
import type { RuntimeOptions } from '../run/runtime.js';
import { openSession } from '../run/runtime.js';

/** Copies the outputs that are marked. */
function copyOutputs(from: Uint8Array, to: Uint8Array, outputs: boolean[], runBytes: number): void {
  for (let at = 0, i = 0; at < from.length; at += runBytes, i++)
    if (outputs[i % outputs.length]) for (let k = at; k < at + runBytes; k++) to[k] = from[k];
}

export class PatchedModel {
  readonly player: Player;
  readonly #loaded = new Map<string, LoadedGraph>();
  /** By the path in the model. */
  readonly #bytes = new Map<string, Uint8Array>();
  /** What the weights of the last call restore to, as their other half may be next. */
  #restored = new Map<ModelTensor, Uint8Array>();

  private constructor(
    private readonly graphs: Graphs,
    options: RuntimeOptions,
  ) {
    this.player = new Player(async (path) => {
      const graph = this.#loaded.get(path) as LoadedGraph;
      return {
        session: await openSession(await filesToRun(graph), options),
        inputs: graph.inputs,
      };
    });
  }

  static async of(graphs: Graphs, paths: string[], options: RuntimeOptions): Promise<PatchedModel> {
    const model = new PatchedModel(graphs, options);
    for (const path of paths) {
      const files: Files<Uint8Array> = {};
      for (const [name, { path: own, source }] of graphs.filesOf(path)) {
        files[name] = model.#bytes.get(own) ?? (await copyOfSource(source));
        model.#bytes.set(own, files[name]);
      }
      model.#loaded.set(path, { ...(await graphs.outline(path)), files });
    }
    return model;
  }

  /** `work` gets the paths of the graphs that differ from the original meanwhile. */
  async with<T>(
    steps: ReadonlyMap<WeightCandidate, number>,
    outputs: boolean[] | undefined,
    work: (changed: string[]) => Promise<T>,
  ): Promise<T> {
    const restored = new Map<ModelTensor, Uint8Array>();
    for (const [weight, step] of steps) {
      for (const tensor of weight.tensors) {
        const treatment = treatmentOf(weight, tensor, step);
        const bytes = this.#restored.get(tensor) ?? (await restoredTensor(tensor, treatment));
        restored.set(tensor, bytes);
        const width = bytes.length / sizeOfShape(tensor.entry.shape);
        if (!outputs) this.#placeOf(tensor).set(bytes);
        else
          copyOutputs(
            bytes,
            this.#placeOf(tensor),
            outputs,
            treatment.usage.outputsAreColumns ? width : width * treatment.columns,
          );
      }
    }
    this.#restored = restored;
    const homes = new Set([...restored.keys()].map(({ regions }) => regions[0].file.path));
    const changed = [...this.#loaded.keys()].filter((path) =>
      this.graphs.filesOf(path).some(([, file]) => homes.has(file.path)),
    );
    await this.player.release(changed);
    try {
      return await work(changed);
    } finally {
      await this.player.release(changed);
      for (const tensor of restored.keys()) this.#placeOf(tensor).set(await readStored(tensor));
    }
  }

  #placeOf({ regions: [{ file, region }] }: ModelTensor): Uint8Array {
    return (this.#bytes.get(file.path) as Uint8Array).subarray(
      region.offset,
      region.offset + region.length,
    );
  }
}

async function copyOfSource(source: ByteSource): Promise<Uint8Array> {
  const bytes = allocateBytes(await sizeOf(source));
  for (let at = 0; at < bytes.length; at += 16 * MIB)
    bytes.set(await source.read(at, 16 * MIB), at);
  return bytes;
}

async function restoredTensor(tensor: ModelTensor, treatment: Treatment): Promise<Uint8Array> {
  const bytes = allocateBytes(tensor.regions[0].region.length);
  for await (const { piece, bytes: exact } of readPieces(tensor, treatment))
    bytes.set(restoredFrame(exact, [piece]), piece.start);
  return bytes;
}
