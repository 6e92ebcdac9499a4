import { createReadStream, statSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';

/** As a static host does it, with the plain ranges that the decoder asks for. */
export async function sendFile(
  path: string,
  version: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { size } = statSync(path);
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? '') ?? [];
  const [start, end] = [Number(first ?? 0), Math.min(size - 1, last ? Number(last) : Infinity)];
  if (start > end)
    return void response.writeHead(416, { 'content-range': `bytes */${size}` }).end();
  response.writeHead(first ? 206 : 200, {
    'content-type': 'application/octet-stream',
    'content-length': end - start + 1,
    'cache-control': 'no-cache',
    etag: `"${version}"`,
    ...(first && { 'content-range': `bytes ${start}-${end}/${size}` }),
  });
  if (request.method === 'HEAD') response.end();
  // It fails only where the page has gone.
  else await pipeline(createReadStream(path, { start, end }), response).catch(() => {});
}
