// TF.js checks neither status nor content, and would take a web page for numbers.
import { corrupt } from '../errors.js';
import { MIB } from '../io/bytes.js';
import { describeImpostor } from '../io/impostors.js';
import { StreamSource } from '../io/stream-source.js';
import { streamFrom } from '../io/streams.js';

const READ_AHEAD = 128 * MIB;

/** The body, and what its first bytes give it away as. */
export async function sniff(response: Response, signal: AbortSignal) {
  const source = new StreamSource(response, signal);
  const impostor = describeImpostor(await source.read(0, 512, 64));
  // TF.js reads no body until every shard has answered, and a browser opens only six connections to
  // a host. So the download must go on unasked. A failure comes up again when the body is read.
  source.read(READ_AHEAD, 0).catch(() => {});
  return { impostor, source };
}

async function* chunksOf(source: StreamSource): AsyncGenerator<Uint8Array> {
  for (let at = 0; ; ) {
    const chunk = await source.read(at, MIB, 1);
    if (chunk.length === 0) return;
    at += chunk.length;
    source.discardBefore(at);
    yield chunk;
  }
}

/** The same answer, unless it holds a web page or the like. */
export async function withoutImpostor(
  answer: Response,
  { url, signal }: Request,
): Promise<Response> {
  if (!answer.body) return answer;
  const { impostor, source } = await sniff(answer, signal);
  if (impostor) {
    await source.close();
    if (answer.ok) throw corrupt(`${url}: ${impostor.message}`);
    return new Response(null, { status: answer.status, statusText: answer.statusText });
  }
  const body = streamFrom(
    () => chunksOf(source),
    signal,
    () => source.close(),
  );
  return Object.defineProperty(new Response(body, answer), 'url', { value: answer.url });
}
