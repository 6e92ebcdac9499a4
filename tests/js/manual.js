import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

export function blocksOf(page, language) {
  const text = readFileSync(new URL(`../../${page}`, import.meta.url), 'utf8');
  const blocks = text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'));
  return Array.from(blocks, ([, code]) => code);
}

/** The arguments of each `npx tensorpress` line of a page. */
export function commandsOf(page) {
  const lines = blocksOf(page, 'sh')
    .join('')
    .match(/(?<=^npx tensorpress )[^#\n]*/gm);
  assert.ok(lines, `${page} has no commands`);
  return lines.map((line) => line.trim().replaceAll("'", '').split(' '));
}
