// The file itself, where it has no .tpz.

import { corrupt } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { Download } from '../io/download.js';
import { checkStatus, contentRangeOf, lengthOf, requestPatiently, versionOf } from '../io/http.js';
import { describeImpostor } from '../io/impostors.js';
import { StreamSource } from '../io/stream-source.js';
import { chunksOf, streamFrom } from '../io/streams.js';
import { troubled } from '../io/trouble.js';
import { Tape } from './recording.js';
import type { Version } from './store.js';

/** A plain file has no checksum. JSON at least shows whether it is whole. */
async function verified(url: URL, file: Blob, headers: Headers): Promise<Version> {
  try {
    if (url.pathname.endsWith('.json')) JSON.parse(await file.text());
  } catch {
    throw corrupt(`${url} is not JSON`);
  }
  return { url, isPacked: false, files: [file], endings: [{ part: 0, tag: versionOf(headers) }] };
}

/**
 * TF.js checks neither status nor content, and would take a web page for numbers. `onWhole` gets
 * the file before its body ends.
 */
export async function fetchPlain(
  url: URL,
  init: RequestInit,
  job: JobOptions,
  onWhole?: (version: Version) => unknown,
): Promise<Response> {
  const answer = await requestPatiently(url, job, () => init);
  if (!answer.body) return answer;
  const stretch = contentRangeOf(answer);
  // Only a body whose place in the file is known can be resumed.
  const canResume = answer.status === 200 || (answer.status === 206 && stretch);
  const source = new StreamSource(
    canResume ? new Download(url, answer, job, stretch) : answer,
    job.signal,
  );
  const impostor = describeImpostor(await source.read(0, 512, 64));
  if (impostor) {
    await source.close();
    const error = corrupt(`${url}: ${impostor.message}`);
    if (answer.ok) throw impostor.code === 'HTML_PAGE' ? troubled('page', error) : error;
    return new Response(null, { status: answer.status, statusText: answer.statusText });
  }
  source.readAhead();
  async function* chunks() {
    const tape = onWhole && answer.status === 200 ? new Tape() : undefined;
    let done = 0;
    for await (const chunk of chunksOf(source)) {
      tape?.write(chunk);
      done += chunk.length;
      if (answer.ok) job.onProgress?.({ done, total: lengthOf(answer) });
      yield chunk;
    }
    if (tape) await onWhole?.(await verified(url, tape.blob, answer.headers));
  }
  const body = streamFrom(chunks, job.signal, () => source.close());
  return Object.defineProperty(new Response(body, answer), 'url', { value: answer.url });
}

export async function downloadPlain(url: URL, job: JobOptions, reload: boolean): Promise<Version> {
  let whole: Version | undefined;
  const answer = await fetchPlain(url, reload ? { cache: 'reload' } : {}, job, (version) => {
    whole = version;
  });
  const reader = checkStatus(answer, url).body?.getReader();
  while ((await reader?.read())?.value);
  if (!whole) throw corrupt(`${url} answered with HTTP status ${answer.status}, and no file`);
  return whole;
}
