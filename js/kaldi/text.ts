// Kaldi's text form of matrices and vectors.
import { corrupt, truncated } from '../base/errors.js';
import { Tensor } from '../tensor/tensor.js';

const DIGITS = 7;

/** C's `%.7g`, which Kaldi prints with. */
function numberText(value: number): string {
  if (Number.isNaN(value)) return 'nan';
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  let magnitude = Math.abs(value);
  if (magnitude === Infinity) return `${sign}inf`;
  // C rounds an exact tie to even, and JavaScript up.
  if (
    /[02468]5e/.test(magnitude.toExponential(DIGITS)) &&
    /^.{9}0+e/.test(magnitude.toExponential(40))
  )
    magnitude *= 1 - 1e-12;
  const [mantissa, exponent] = magnitude
    .toExponential(DIGITS - 1)
    .split('e')
    .map(Number);
  if (exponent >= -4 && exponent < DIGITS) return sign + Number(`${mantissa}e${exponent}`);
  return `${sign}${mantissa}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

/** For a float32 or float64 vector or matrix. */
export function toText({ shape, data, size }: Tensor): string {
  const line = (start: number, count: number) =>
    Array.from(
      data.subarray(start, start + count) as Float32Array,
      (value) => `${numberText(value)} `,
    ).join('');
  if (shape.length === 1 || size === 0) return ` [ ${line(0, size)}]\n`;
  return ` [${Array.from({ length: shape[0] }, (_, row) => `\n  ${line(row * shape[1], shape[1])}`).join('')}]\n`;
}

function parseNumber(word: string): number {
  if (/^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(word)) return Number(word);
  if (/^[-+]?inf(inity)?$/i.test(word)) return word[0] === '-' ? -Infinity : Infinity;
  if (/^[-+]?nan$/i.test(word)) return Number.NaN;
  throw corrupt(`${JSON.stringify(word.slice(0, 40))} is not a number`);
}

/** Numbers that start and end on the line of their brackets are a vector. */
export function parseText(text: string): Tensor {
  const trimmed = text.trim();
  if (!trimmed.startsWith('['))
    throw corrupt('a matrix or a vector must start with "[" or a binary token');
  if (!trimmed.includes(']')) throw truncated('the closing "]" is missing');
  if (!trimmed.endsWith(']')) throw corrupt('something follows the closing "]"');
  const lines = trimmed.slice(1, -1).split(/[\r\n;]/);
  const rows = lines
    .map((line) => line.trim())
    .filter(Boolean)
    .map((line) => Float32Array.from(line.split(/\s+/), parseNumber));
  const cols = rows[0]?.length ?? 0;
  const ragged = rows.findIndex((row) => row.length !== cols);
  if (ragged >= 0)
    throw corrupt(`row ${ragged} has ${rows[ragged].length} values, and the first has ${cols}`);
  const data = new Float32Array(rows.length * cols);
  for (const [i, row] of rows.entries()) data.set(row, i * cols);
  return new Tensor('float32', data, lines.length === 1 && cols > 0 ? [cols] : [rows.length, cols]);
}

/** Such as an alignment. */
export function parseIntegerLine(line: string): Tensor {
  const parseInteger = (word: string) => {
    if (/^[-+]?\d+$/.test(word) && (Number(word) | 0) === Number(word)) return Number(word);
    throw corrupt(
      `${JSON.stringify(word.slice(0, 40))} is no int32, and a matrix or a vector of floats starts with "["`,
    );
  };
  return new Tensor('int32', Int32Array.from(line.split(/\s+/).filter(Boolean), parseInteger));
}
