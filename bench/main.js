// npm run bench -- [suite…] [--json] [--write] [--only PATTERN]. --write puts the tables into the manual,
// and --only picks among the tables of the suites tasks, first-answer, runtime, language and int8.
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { fail, say } from '../scripts/shell.js';
import { stopPeer } from './python-peer.js';

const SUITES = [
  'tasks',
  'first-answer',
  'runtime',
  'guide',
  'language',
  'int8',
  'errors',
  'lossy',
  'speed',
  'updates',
  'lossless',
  'formats',
  'loading',
  'scale',
  'kernels',
  'convolution',
];
const pageFor = (suite) =>
  new URL(`../docs/${suite === 'errors' ? 'guide' : 'benchmarks'}.md`, import.meta.url);

/** The manual has figures, and no targets. */
const withoutTargets = ({ title, rows }) => ({
  title: title.replace(/ \(targets?: .*\)/, ''),
  rows: rows.map(({ target: _, ...row }) =>
    Object.fromEntries(
      Object.entries(row).map(([column, value]) => [
        column,
        value?.replace?.(' (missed)', '') ?? value,
      ]),
    ),
  ),
});

function markdown({ title, rows }) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const cell = (value = '') =>
    typeof value === 'number'
      ? value.toLocaleString('en', { maximumSignificantDigits: 4 })
      : String(value);
  const lines = [columns, ...rows.map((row) => columns.map((column) => cell(row[column])))];
  const widths = columns.map((_, i) => Math.max(3, ...lines.map((line) => line[i].length)));
  lines.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  const table = lines.map(
    (line) => `| ${line.map((text, i) => text.padEnd(widths[i])).join(' | ')} |`,
  );
  return `**${title}**\n\n${table.join('\n')}\n`;
}

const { values, positionals } = parseArgs({
  options: { json: { type: 'boolean' }, write: { type: 'boolean' }, only: { type: 'string' } },
  allowPositionals: true,
});
const results = { machine: `${cpus()[0].model}, ${cpus().length} cores, Node ${process.version}` };
for (const suite of positionals.length > 0 ? positionals : SUITES) {
  if (!SUITES.includes(suite)) fail(`there is no suite ${suite}; there are ${SUITES.join(', ')}`);
  say(`measuring: ${suite}`);
  results[suite] = [];
  // A slow suite yields its tables one by one.
  for await (const table of await (await import(`./${suite}.js`)).default(values)) {
    results[suite].push(table);
    if (!values.json) console.log(markdown(table));
  }
  stopPeer();
  if (values.write) {
    const between = new RegExp(`(?<=<!-- ${suite} -->\n)[^]*?(?=<!-- end -->)`);
    const text = results[suite].map(withoutTargets).map(markdown).join('\n');
    writeFileSync(
      pageFor(suite),
      readFileSync(pageFor(suite), 'utf8').replace(between, () => text),
    );
  }
}
console.log(values.json ? JSON.stringify(results, null, 2) : results.machine);
