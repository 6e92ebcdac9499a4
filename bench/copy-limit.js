const FRAME = 2 ** 20;
const heap = new Uint8Array(new WebAssembly.Memory({ initial: 64 }).buffer);

/** What any wasm codec must do at the least: copy its input in, and its output out to a new buffer. */
export function copyThroughWasm(input, outputBytes) {
  const output = new Uint8Array(outputBytes);
  for (let at = 0; at < Math.max(input.length, outputBytes); at += FRAME) {
    heap.set(input.subarray(at, at + FRAME));
    if (at < outputBytes) output.set(heap.subarray(0, Math.min(FRAME, outputBytes - at)), at);
  }
  return output;
}
