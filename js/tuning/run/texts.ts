// Texts as people save them: one on each line, or in a table. A reranker takes pairs.

import { invalid, messageOf } from '../../base/errors.js';

export interface Text {
  /** For a message: the file and the line. */
  name: string;
  text: string;
  /** The second text, where the samples are pairs. */
  pair?: string;
}

export const TEXT_FILES = /\.(txt|csv|tsv)$/i;

const COLUMN_TITLE = /^(text|sentence|prompt|query|question|input|passage|document)s?_?\d?$/i;

type Row = { cells: string[]; line: number };

/** Lines are pairs only if every one has a single tab. */
function rowsOfLines(content: string): Row[] {
  const lines = content
    .split(/\r\n?|\n/)
    .map((text, i) => ({ cells: [text.trim()], line: i + 1 }))
    .filter(({ cells: [text] }) => text !== '');
  const pairs = lines.map(({ cells: [text], line }) => ({ cells: text.split('\t'), line }));
  return pairs.every(({ cells }) => cells.length === 2) ? pairs : lines;
}

async function rowsOfTable(content: string, file: string): Promise<Row[]> {
  const { parse } = await import('csv-parse/browser/esm/sync');
  const rows: Row[] = [];
  try {
    parse(content, {
      delimiter: /\.tsv$/i.test(file) ? '\t' : ',',
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_quotes: true,
      skip_empty_lines: true,
      skip_records_with_empty_values: true,
      on_record(cells: string[], { lines }) {
        rows.push({ cells: cells.map((cell) => cell.trim()), line: lines });
        return null;
      },
    });
  } catch (error) {
    throw invalid(
      `${file} is no table of texts: ${messageOf(error)}. Put quotes around a text that holds a separator`,
    );
  }
  if (rows[0]?.cells.length > 2)
    throw invalid(
      `${file} has ${rows[0].cells.length} columns: keep only the texts, or the two of each pair`,
    );
  // In a table of texts and their labels, the second column is no text.
  if (
    rows[0]?.cells.length === 2 &&
    rows.slice(1).every(({ cells }) => cells.some((cell) => !/\s/.test(cell)))
  )
    throw invalid(`${file} has a column that holds no texts: keep only the texts`);
  return rows.slice(rows[0]?.cells.every((cell) => COLUMN_TITLE.test(cell)) ? 1 : 0);
}

/** `file` is the name of a .txt, a .csv or a .tsv. */
export async function textsIn(content: string, file: string): Promise<Text[]> {
  const rows = /\.[ct]sv$/i.test(file) ? await rowsOfTable(content, file) : rowsOfLines(content);
  if (rows.length === 0) throw invalid(`${file} is empty: it must have one text on each line`);
  return rows.map(({ cells: [text, pair], line }) => ({
    name: `${file}, line ${line}`,
    text,
    pair,
  }));
}
