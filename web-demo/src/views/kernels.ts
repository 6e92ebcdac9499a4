import { call } from '../call';
import { byId, element, figureOf, show, size } from '../dom';

async function showWinograd(): Promise<void> {
  show('timing', 'Timing…');
  const { direct, fast, matrices } = await call('winograd', {
    unit: Number(byId('unit').value),
    kernel: Number(byId('kernel').value),
  });
  show(
    'timing',
    `64 channels of 48×48, on this device: direct ${direct.toFixed(1)} ms, Winograd ${fast.toFixed(1)} ms, `,
    element('strong', {}, `${(direct / fast).toFixed(1)}× as fast`),
    '.',
  );
  const line = (row: number[]) =>
    row.map((value) => String(Number(value.toFixed(3))).padStart(8)).join('');
  show(
    'matrices',
    ...matrices.map(({ name, rows }) => element('pre', {}, [name, ...rows.map(line)].join('\n'))),
  );
}

async function showTopK(): Promise<void> {
  if (!byId('k').value || !byId('k').checkValidity()) return;
  const { ms, indices } = await call('best', byId('k').valueAsNumber);
  show(
    'topk',
    `The best of 152,000 random logits, found in ${(1000 * ms).toFixed(0)} µs: ${indices.join(', ')}.`,
  );
}

export async function showKernels(): Promise<void> {
  byId('unit').onchange = byId('kernel').onchange = showWinograd;
  byId('k').oninput = showTopK;
  await Promise.all([showWinograd(), showTopK()]);
  const { bits, codes } = await call('huffman', undefined);
  show(
    'huffman-note',
    `The sample's conv2.weight, rounded to ${codes.length} levels, takes ${bits.toFixed(2)} bits a weight.`,
  );
  show('codes', codes.map(([key, code]) => `${key.padStart(3)}  ${code}`).join('\n'));
  const formats = await call('kaldi', undefined);
  show(
    'spectrograms',
    ...formats.map(({ name, bytes, error, picture }) =>
      figureOf(
        `${name}: ${size(bytes)}${error ? `, off by at most ${error.toPrecision(2)}` : ''}`,
        picture,
      ),
    ),
  );
}
