import { inRuns, PIECE_BYTES } from '../engine/pieces.js';
import { type Wasm, withWasm } from '../engine/wasm.js';
import { concat, MIB } from '../io/bytes.js';

// A complete code's table has at most 35 kB.
const LARGEST_TABLE = MIB;

function eachPiece(
  wasm: Wasm,
  data: Uint8Array,
  visit: (address: number, size: number) => void,
): void {
  inRuns(data.length, PIECE_BYTES, (start, size) =>
    wasm.scope(() => visit(wasm.put(data.subarray(start, start + size)), size)),
  );
}

export const encodeMindspore = (data: Uint8Array) =>
  withWasm((wasm) => {
    const { kernels } = wasm;
    const chunks: Uint8Array[] = [];
    const keep = (outcome: number) => chunks.push(wasm.output(outcome).slice());
    kernels.mindsporeStart();
    eachPiece(wasm, data, kernels.mindsporeCount);
    keep(kernels.mindsporeWriteTable());
    eachPiece(wasm, data, (address, size) => keep(kernels.mindsporeWrite(address, size)));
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
    eachPiece(wasm, bits, (address, size) =>
      chunks.push(wasm.output(kernels.mindsporeRead(address, size)).slice()),
    );
    wasm.check(kernels.mindsporeReadEnd());
    return new Int8Array(concat(chunks).buffer);
  });
