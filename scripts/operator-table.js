// The table of docs/runtime.md, from the runtime's own.
import { supportedOperators } from '../dist/page.js';

// By the letters of src/ops/operator.h.
const TYPES = {
  A: 'any',
  N: 'any but uint64',
  F: 'floats',
  Q: 'any, also 4 bits',
  S: 'floats, int8, uint8',
};

function attributeText(entry) {
  const [name, values] = entry.split('=');
  return values ? `${name} (${values.split('|').filter(Boolean).join(', ')})` : name;
}

export async function operatorTable() {
  const rows = (await supportedOperators())
    .toSorted((a, b) =>
      `${a.domain || '!'} ${a.name}`.localeCompare(`${b.domain || '!'} ${b.name}`, 'en'),
    )
    .map(({ domain, name, signature, attributes }) => [
      domain ? `${name} (${domain})` : name,
      TYPES[signature[0].toUpperCase()] ?? '',
      attributes.split(' ').map(attributeText).join(', '),
    ]);
  return [['operator', 'types of the first input', 'attributes'], ['---', '---', '---'], ...rows]
    .map((cells) => `| ${cells.join(' | ')} |\n`)
    .join('');
}
