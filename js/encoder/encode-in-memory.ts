import { append } from '../base/collections.js';
import type { Files, Source } from '../base/options.js';
import type { ModelInfo } from '../model/describe.js';
import { inputsOf, startOverIfPossible } from '../model/inputs.js';
import { encodeModel } from './encode-model.js';
import { drain, START_OVER } from './passes.js';

/** The chunks of each file, by its path. Only the updates that `info` lists pay. */
export interface Encoded {
  whole: Map<string, Uint8Array[]>;
  updates: Map<string, Uint8Array[]>;
  info: ModelInfo;
}

export function encodeInMemory(
  model: Source | Files<Source>,
  options: Parameters<typeof encodeModel>[1],
): Promise<Encoded> {
  const inputs = inputsOf(model);
  return startOverIfPossible(inputs, async () => {
    const [whole, updates] = [new Map<string, Uint8Array[]>(), new Map<string, Uint8Array[]>()];
    const info = await drain(
      encodeModel(inputs, { ...options, split: undefined, canStartOver: true }),
      (chunk) => {
        if (chunk === START_OVER) for (const byPath of [whole, updates]) byPath.clear();
        else append(chunk.from ? updates : whole, chunk.path, chunk.bytes);
      },
    );
    return { whole, updates, info };
  });
}
