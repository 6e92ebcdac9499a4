// The lines of a text file.

import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { invalid, ioError } from '../base/errors.js';

/** Those that are not blank, trimmed. */
export async function* linesOf(path: string): AsyncGenerator<[text: string, number: number]> {
  const bytes = Readable.toWeb(createReadStream(path)) as ReadableStream<BufferSource>;
  const text = bytes.pipeThrough(new TextDecoderStream('utf-8', { fatal: true }));
  const notText = () => invalid(`${path} is not UTF-8 text: save it as that`);
  let number = 0;
  try {
    for await (const line of createInterface({
      input: Readable.from(text as unknown as AsyncIterable<string>),
      crlfDelay: Infinity,
    })) {
      number++;
      if (line.includes('\0')) throw notText();
      if (line.trim() !== '') yield [line.trim(), number];
    }
  } catch (error) {
    throw error instanceof TypeError ? notText() : ioError(`cannot read ${path}`, error);
  }
}

export async function* textsIn(path: string): AsyncGenerator<string> {
  for await (const [line] of linesOf(path)) yield line;
}
