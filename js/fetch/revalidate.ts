// A .tpz's last record vouches for all of it, so those few bytes tell a new version.
import { hexOf } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import { HEAD_BYTES } from '../container/records.js';
import { discard, request, versionOf } from '../io/http.js';
import { unlessSilent } from '../io/patience.js';
import { isBusy } from '../io/trouble.js';

/** The last bytes before `size`, in hexadecimal. */
export interface Ending {
  size: number;
  end: string;
}

export const endingOf = async (file: Blob): Promise<Ending> => ({
  size: file.size,
  end: hexOf(new Uint8Array(await file.slice(-HEAD_BYTES).arrayBuffer())),
});

/** A response is one that the caller must see. `headers` are those that came with the known bytes. */
export async function revalidate(
  url: URL,
  { size, end }: Ending,
  headers: Headers,
  options: JobOptions,
): Promise<'unchanged' | 'changed' | 'unknown' | Response> {
  try {
    const answer = await request(url, options, {
      cache: 'no-store',
      headers: { range: `bytes=${Math.max(0, size - HEAD_BYTES)}-${size - 1}` },
    });
    if (answer.status === 206 && !answer.headers.has('content-encoding')) {
      const theirs = await unlessSilent(answer.arrayBuffer(), url, options);
      return hexOf(new Uint8Array(theirs)) === end ? 'unchanged' : 'changed';
    }
    const version = answer.ok && versionOf(answer.headers);
    const isSame = version && version === versionOf(headers);
    if (!isSame && !isBusy(answer.status) && answer.status !== 206 && answer.status !== 416)
      return answer;
    discard(answer);
    return isSame ? 'unchanged' : isBusy(answer.status) ? 'unknown' : 'changed';
  } catch {
    options.signal?.throwIfAborted();
    return 'unknown';
  }
}
