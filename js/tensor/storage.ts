import { allocateArray, type DType, itemSizeOf, type TypedArray, viewAs } from '../base/dtype.js';
import { invalid, ioError, TensorpressError } from '../base/errors.js';

export function checkByteLength(
  what: string,
  byteLength: number,
  dtype: DType,
  size: number,
): void {
  const needed = size * itemSizeOf(dtype);
  if (byteLength !== needed)
    throw invalid(`${what} has ${byteLength} bytes, but ${size} values of ${dtype} need ${needed}`);
}

/** A tensor's values, which tensors may share: present, zeros yet to be allocated, or yet to be loaded. */
export class Storage {
  #data: TypedArray | undefined;
  #load: (() => Promise<ArrayBufferView>) | undefined;
  #loading: Promise<void> | undefined;

  constructor(
    readonly dtype: DType,
    readonly size: number,
    content?: TypedArray | (() => Promise<ArrayBufferView>),
  ) {
    if (typeof content === 'function') this.#load = content;
    else this.#data = content;
  }

  /** Set while the values are in wasm memory alone, within `chain`. */
  resident: { copyOut(): TypedArray } | undefined;

  get ready(): boolean {
    return this.#load === undefined;
  }

  /** Undefined for zeros that were never allocated. */
  get written(): TypedArray | undefined {
    if (this.resident) {
      // The caller may change what it gets, so the copy in wasm no longer counts.
      this.#data = this.resident.copyOut();
      this.resident = undefined;
    }
    if (!this.ready)
      throw new TensorpressError(
        'NOT_READY',
        "this tensor's data is elsewhere: call `await tensor.sync()` first",
      );
    if (this.#data && this.#data.length !== this.size)
      throw invalid("this tensor's buffer was transferred or resized");
    return this.#data;
  }

  get data(): TypedArray {
    this.#data = this.written ?? allocateArray(this.dtype, this.size);
    return this.#data;
  }

  /** Two wrappers of the very same bytes count as one storage. */
  same(other: Storage): boolean {
    const [a, b] = [this.#data, other.#data];
    return (
      this === other || (a !== undefined && a.buffer === b?.buffer && a.byteOffset === b.byteOffset)
    );
  }

  /** Loads once. After a failure, the next call tries again. */
  async sync(): Promise<void> {
    if (!this.#load) return;
    this.#loading ??= this.#fetch(this.#load).finally(() => {
      this.#loading = undefined;
    });
    await this.#loading;
  }

  async #fetch(load: () => Promise<ArrayBufferView>): Promise<void> {
    const view = await (async () => load())().catch((cause) =>
      Promise.reject(ioError("loading the tensor's data failed", cause)),
    );
    if (!ArrayBuffer.isView(view)) throw invalid('load must give a typed array');
    checkByteLength('the loaded data', view.byteLength, this.dtype, this.size);
    this.#data = viewAs(this.dtype, view);
    this.#load = undefined;
  }
}
