// The file itself, where it has no .tpz.

import { corrupt } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { Download } from '../io/download.js';
import { contentRangeOf, requestPatiently } from '../io/http.js';
import { describeImpostor } from '../io/impostors.js';
import { StreamSource } from '../io/stream-source.js';
import { chunksOf, streamFrom } from '../io/streams.js';

/** TF.js checks neither status nor content, and would take a web page for numbers. */
export async function fetchPlain(asked: Request, job: JobOptions): Promise<Response> {
  const { method, signal } = asked;
  const url = new URL(asked.url);
  const range = asked.headers.get('range');
  const answer = await requestPatiently(url, job, () => ({
    method,
    headers: range ? { range } : undefined,
  }));
  if (!answer.body) return answer;
  const stretch = contentRangeOf(answer);
  // Only a body whose place in the file is known can be resumed.
  const canResume = answer.status === 200 || (answer.status === 206 && stretch);
  const source = new StreamSource(
    canResume ? new Download(url, answer, job, stretch) : answer,
    signal,
  );
  const impostor = describeImpostor(await source.read(0, 512, 64));
  if (impostor) {
    await source.close();
    if (answer.ok) throw corrupt(`${url}: ${impostor.message}`);
    return new Response(null, { status: answer.status, statusText: answer.statusText });
  }
  source.readAhead();
  const body = streamFrom(
    () => chunksOf(source),
    signal,
    () => source.close(),
  );
  return Object.defineProperty(new Response(body, answer), 'url', { value: answer.url });
}
