import { concat, MIB } from '../base/bytes.js';
import { BATCH_BYTES, inRuns } from './batches.js';
import { type Wasm, withWasm } from './wasm.js';

// A complete code's table has at most 35 kB.
const LARGEST_TABLE = MIB;

function eachBatch(
  wasm: Wasm,
  data: Uint8Array,
  visit: (address: number, size: number) => void,
): void {
  inRuns(data.length, BATCH_BYTES, (start, size) =>
    wasm.scope(() => visit(wasm.put(data.subarray(start, start + size)), size)),
  );
}

export const encodeMindspore = (data: Uint8Array) =>
  withWasm((wasm) => {
    const { kernels } = wasm;
    const chunks: Uint8Array[] = [];
    const keep = (outcome: number) => chunks.push(wasm.output(outcome).slice());
    kernels.mindsporeStart();
    eachBatch(wasm, data, kernels.mindsporeCount);
    keep(kernels.mindsporeWriteTable());
    eachBatch(wasm, data, (address, size) => keep(kernels.mindsporeWrite(address, size)));
    keep(kernels.mindsporeWriteEnd());
    return concat(chunks);
  });

export const decodeMindspore = (coded: Uint8Array) =>
  withWasm((wasm) => {
    const { kernels } = wasm;
    const start = coded.subarray(0, LARGEST_TABLE);
    const bits = coded.subarray(
      wasm.check(kernels.mindsporeReadTable(wasm.put(start), start.length)),
    );
    const chunks: Uint8Array[] = [];
    eachBatch(wasm, bits, (address, size) =>
      chunks.push(wasm.output(kernels.mindsporeRead(address, size)).slice()),
    );
    wasm.check(kernels.mindsporeReadEnd());
    return new Int8Array(concat(chunks).buffer);
  });
