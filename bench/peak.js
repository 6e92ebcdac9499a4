// The most multiply-adds that this engine can do: a loop of twelve independent chains on registers.
// Also runs in the browser.

const get = (local) => [32, local];
const simd = (...opcode) => [253, ...opcode];
const OTHER = 13;

/** For each kind of number: the instructions that advance one chain, and the multiply-adds in them. */
const STEPS = {
  // Half of the chains multiply, and half add.
  floats: [(i) => [...get(i), ...get(OTHER), ...simd(i % 2 ? 230 : 228, 1)], 2],
  'fused floats': [(i) => [...get(OTHER), ...get(OTHER), ...get(i), ...simd(133, 2)], 4],
  '16 bits': [(i) => [...get(i), ...get(OTHER), ...simd(186, 1), ...get(i), ...simd(174, 1)], 8],
  bytes: [(i) => [...get(i), ...get(OTHER), ...get(i), ...simd(147, 2)], 16],
};
const ROUNDS = 1e5;

export function peakKernel(kind) {
  const [advance, multiplyAdds] = STEPS[kind];
  const chains = Array.from({ length: 12 }, (_, i) => i + 1);
  const load = (i) => [65, 0, ...simd(0, 4, i * 4), 33, i];
  const store = (i) => [65, 0, ...get(i), ...simd(11, 4, i * 4)];
  const round = chains.flatMap((i) => [...advance(i), 33, i]);
  const repeatWhileCountingDown = [...get(0), 65, 1, 107, 34, 0, 13, 0, 11];
  const body = [
    ...[1, 13, 123],
    ...[...chains, OTHER].flatMap(load),
    ...[3, 64, ...round, ...round, ...repeatWhileCountingDown],
    ...chains.flatMap(store),
    11,
  ];
  const sized = (bytes) => [(bytes.length & 127) | 128, bytes.length >> 7, ...bytes];
  // One function f of an i32, and one page of memory.
  const head = [
    0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 127, 0, 3, 2, 1, 0, 5, 3, 1, 0, 1, 7, 5, 1, 1, 102,
    0, 0,
  ];
  const module = new WebAssembly.Module(Uint8Array.of(...head, 10, ...sized([1, ...sized(body)])));
  const { f } = new WebAssembly.Instance(module).exports;
  return { run: () => f(ROUNDS), multiplyAdds: ROUNDS * 2 * chains.length * multiplyAdds };
}
