// Figures and tables for people to read.

/** Names come from files, and must not steer the terminal. */
export const printable = (text: string) =>
  text.replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** As one word of a shell's command. */
export const quoted = (word: string) =>
  /^[\w./][\w./-]*$/.test(word)
    ? word
    : `'${printable(word.replace(/^-/, './-')).replaceAll("'", "'\\''")}'`;

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  const power = Math.min(4, Math.floor(Math.log10(bytes * 1.0005) / 3));
  return `${(bytes / 1000 ** power).toPrecision(4).replace(/^0\.999\d$/, '1.000')} ${' kMGT'[power]}B`;
}

export const formatFigure = (figure: number, digits = 3) =>
  Number.isFinite(figure) ? String(Number(figure.toPrecision(digits))) : 'unknown';

export const formatShare = (part: number, whole: number) =>
  whole === 0 ? '-' : `${((100 * part) / whole).toFixed(1)}%`;

export const formatChange = (from: number, to: number) =>
  `${formatBytes(from)} → ${formatBytes(to)} (${formatShare(to, from)})`;

export const formatPace = (bytes: number, startedAt: number) => {
  const seconds = (performance.now() - startedAt) / 1000;
  return `${seconds.toFixed(2)} s, ${(bytes / seconds / 1e6).toFixed(0)} MB/s`;
};

export const plural = (count: number, noun: string) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

// One long name should not push every other row's figures off the screen.
const WIDEST_COLUMN = 72;

/** The first `textColumns` columns are aligned left, and the figures after them right. */
export function formatTable(rows: string[][], textColumns: number): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0].map((_, i) =>
    Math.min(
      WIDEST_COLUMN,
      cells.reduce((widest, row) => Math.max(widest, row[i].length), 0),
    ),
  );
  const pad = (cell: string, i: number) =>
    i < textColumns ? cell.padEnd(widths[i]) : cell.padStart(widths[i]);
  return cells.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
