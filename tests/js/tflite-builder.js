// Just enough FlatBuffers to write small TFLite models.
import { bytesOf, joinBytes } from './support.js';

/** A table is an object by field number, an array a vector of tables, and a typed array or string a vector. A bigint takes two words. */
function flatBuffer(root) {
  const words = [0, 0x334c4654];
  const pending = [[0, root]];
  const pushBytes = (bytes) => {
    for (const word of new Uint32Array(
      joinBytes(bytes, new Uint8Array(4 - (bytes.length % 4))).buffer,
    ))
      words.push(word);
  };
  for (const [from, value] of pending) {
    const isVector = value.length !== undefined;
    const fields = isVector ? [] : Object.entries(value);
    const vtable = words.length;
    if (!isVector) {
      const entries = new Uint16Array(12);
      let length = 4;
      for (const [number, item] of fields) {
        entries[2 + Number(number)] = length;
        length += typeof item === 'bigint' ? 8 : 4;
      }
      entries.set([entries.byteLength, length]);
      pushBytes(bytesOf(entries));
    }
    words[from] = 4 * (words.length - from);
    words.push(isVector ? value.length : 4 * (words.length - vtable));
    if (isVector && !Array.isArray(value)) pushBytes(joinBytes(value));
    else
      for (const item of isVector ? value : Object.values(value)) {
        if (typeof item === 'number') words.push(item);
        else if (typeof item === 'bigint') words.push(Number(item), 0);
        else pending.push([words.push(0) - 1, item]);
      }
  }
  return bytesOf(Uint32Array.from(words));
}

/** One FULLY_CONNECTED layer. `type` is TFLite's number, and float16 gets a DEQUANTIZE. */
export function tfliteModel(weights, type = 0, size = 64, buffer = { 0: bytesOf(weights) }) {
  const integers = (...values) => Int32Array.from(values);
  const tensor = (name, rows, more) => ({ 0: integers(rows, size), 3: name, ...more });
  const isHalf = type === 1;
  const quantization = type === 9 && { 4: { 2: Float32Array.of(0.01) } };
  const product = { 0: 0, 1: integers(0, isHalf ? 3 : 1, -1), 2: integers(2) };
  return flatBuffer({
    0: 3,
    1: [{ 0: 9 }, { 0: 6 }],
    2: [
      {
        0: [
          tensor('x', 1),
          tensor('w', size, { 1: type, 2: 1, ...quantization }),
          tensor('y', 1),
          tensor('wide', size),
        ],
        1: integers(0),
        2: integers(2),
        3: isHalf ? [{ 0: 1, 1: integers(1), 2: integers(3) }, product] : [product],
      },
    ],
    4: [{}, buffer],
  });
}

/** The same with its weights past the flatbuffer, as models over 2 GB have them. */
export function tfliteWithWeightsBehind(weights, size) {
  const head = (offset) =>
    tfliteModel(weights, 0, size, { 1: BigInt(offset), 2: BigInt(weights.byteLength) });
  return joinBytes(head(head(0).length), weights);
}
