import { nodeModule } from '../../io/platform.js';

/** A `fetch` for file: URLs, in Node. It knows no ranges. */
export const fileFetch: typeof fetch = async (resource) => {
  const fs = nodeModule?.('node:fs');
  const url = new URL(String(resource));
  if (!fs?.statSync(url, { throwIfNoEntry: false })?.isFile())
    return new Response(null, { status: 404 });
  const file = await fs.openAsBlob(url);
  return new Response(file as Blob, { headers: { 'content-length': String(file.size) } });
};
