// Lays a graph's external data out anew, once some of its tensors have changed.
import { sum } from '../../base/bytes.js';
import type { OnnxTensor } from '../../formats/onnx/graph.js';
import { edited } from '../../formats/onnx/message.js';
import { EXTERNAL } from '../../formats/onnx/tensor.js';
import type { Splice } from '../../io/spliced-source.js';

const ALIGNMENT = 16;

export class DataFile {
  readonly splices: Splice[] = [];
  #size = 0;

  /** `location` is its path, as the graph spells it. */
  constructor(private readonly location: string) {}

  /** Appends the tensor's bytes, and returns the tensor that points at them. It has no checksum. */
  add(tensor: OnnxTensor, bytes: Splice): OnnxTensor {
    const padding = new Uint8Array(-this.#size & (ALIGNMENT - 1));
    const entries = {
      location: this.location,
      offset: this.#size + padding.length,
      length: bytes.length,
    };
    this.splices.push(padding, bytes);
    this.#size += sum([padding, bytes], ({ length }) => length);
    const externalData = Object.entries(entries).map(([key, value]) => ({
      key,
      value: String(value),
    }));
    return edited(tensor, { rawData: undefined, externalData, dataLocation: EXTERNAL });
  }
}
