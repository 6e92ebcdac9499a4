// A static server on the loopback address that misbehaves on request.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';

const TYPES = {
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.html': 'text/html',
  '.css': 'text/css',
  '.wasm': 'application/wasm',
};
export const BLANK_PAGE = '<!doctype html><link rel="icon" href="data:,"><title>test</title>';

function lookUp({ files, folders }, path) {
  if (path in files) return Buffer.from(files[path].buffer ? files[path] : String(files[path]));
  for (const [prefix, folder] of Object.entries(folders)) {
    const file = join(folder, path.slice(prefix.length));
    if (
      path.startsWith(prefix) &&
      !path.includes('..') &&
      statSync(file, { throwIfNoEntry: false })?.isFile()
    )
      return readFileSync(file);
  }
}

/** Answers that share a link share its speed. */
export const linkOf = (bytesPerSecond) => ({ bytesPerSecond, freeAt: 0 });

const PACKET_BYTES = 16384;
// A link catches up on a timer that was this late.
const SLACK_MS = 20;

async function sendPaced(response, body, link) {
  link.freeAt = Math.max(link.freeAt, performance.now());
  for (let at = 0; at < body.length && !response.destroyed; at += PACKET_BYTES) {
    const packet = body.subarray(at, at + PACKET_BYTES);
    link.freeAt =
      Math.max(link.freeAt, performance.now() - SLACK_MS) +
      (1000 * packet.length) / link.bytesPerSecond;
    const early = link.freeAt - performance.now();
    if (early > 1) await pause(early);
    response.write(packet);
  }
  response.end();
}

/**
 * Serves `files` by path and `folders` by prefix. `server.quirks(path, request)` may return any of:
 * status, body, headers, redirect, ignoreRanges, hideHeaders (from other origins), noValidator,
 * gzip, cutAt, stallAt, endAt (cleanly, with no length), bytesPerSecond or a link, noCors, and before any
 * answer drop or hang. `server.log` lists the requests.
 */
export async function serve(files = {}, folders = {}) {
  const server = {
    files: { '/index.html': BLANK_PAGE, ...files },
    folders,
    quirks: () => ({}),
    log: [],
  };
  const http = createServer({ maxHeaderSize: 1e5 }, (request, response) => {
    const url = new URL(request.url, 'http://localhost');
    const path = decodeURIComponent(url.pathname).replace(/\/$/, '/index.html');
    const quirks = server.quirks(path, request) ?? {};
    const entry = {
      path,
      search: url.search,
      method: request.method,
      headers: request.headers,
      sent: 0,
      at: performance.now(),
    };
    server.log.push(entry);
    response.on('close', () => Object.assign(entry, { closed: true }));
    if (quirks.drop) return response.destroy();
    if (quirks.hang) return;
    let body = quirks.body === undefined ? lookUp(server, path) : Buffer.from(quirks.body);
    const headers = {
      'access-control-allow-origin': '*',
      'cache-control': 'no-store',
      'content-type': TYPES[extname(path)] ?? 'application/octet-stream',
    };
    if (quirks.noCors) delete headers['access-control-allow-origin'];
    if (!quirks.hideHeaders) headers['access-control-expose-headers'] = '*';
    if (quirks.redirect)
      return response.writeHead(302, { ...headers, location: quirks.redirect }).end();
    if (!body || quirks.status >= 400 || request.method === 'OPTIONS')
      return response.writeHead(quirks.status ?? 404, { ...headers, ...quirks.headers }).end();
    if (!quirks.noValidator)
      headers.etag = `"${body.length}-${createHash('sha1').update(body.subarray(-4096)).digest('hex')}"`;
    let status = quirks.status ?? 200;
    if (quirks.gzip) {
      body = gzipSync(body, { level: 1 });
      headers['content-encoding'] = 'gzip';
    }
    const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? '') ?? [];
    if (first !== undefined && !quirks.ignoreRanges) {
      // As Apache and nginx do, it leaves the CORS headers off.
      if (first >= body.length) return response.writeHead(416).end();
      const end = Math.min(body.length, last ? Number(last) + 1 : Infinity);
      headers['content-range'] = `bytes ${first}-${end - 1}/${body.length}`;
      [status, body] = [206, body.subarray(first, end)];
    }
    entry.status = status;
    if (quirks.endAt && request.method !== 'HEAD')
      return response.writeHead(status, headers).end(body.subarray(0, quirks.endAt));
    response.writeHead(status, { ...headers, 'content-length': body.length, ...quirks.headers });
    if (request.method === 'HEAD') return response.end();
    entry.sent = Math.min(body.length, quirks.cutAt ?? quirks.stallAt ?? Infinity);
    if (quirks.link || quirks.bytesPerSecond)
      return sendPaced(response, body, quirks.link ?? linkOf(quirks.bytesPerSecond));
    if (entry.sent === body.length) return response.end(body);
    response.write(
      body.subarray(0, entry.sent),
      () => quirks.cutAt && setTimeout(() => response.destroy(), 30),
    );
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  server.url = `http://127.0.0.1:${http.address().port}`;
  server.close = () => {
    http.closeAllConnections();
    http.close();
  };
  return server;
}
