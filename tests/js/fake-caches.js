// Cache Storage for Node, with a quota. As in a browser, a put takes effect whole or not at all.

export function fakeCaches(entries = new Map()) {
  const storage = { entries, quota: Infinity };
  const used = () => [...entries.values()].reduce((total, { body }) => total + body.length, 0);
  const keyOf = (request) => String(request.url ?? request);
  const cache = {
    async match(request) {
      const entry = entries.get(keyOf(request));
      return entry && new Response(entry.body, { headers: entry.headers });
    },
    async put(request, response) {
      if (!/^https?:/.test(keyOf(request))) throw new TypeError('unsupported scheme');
      const body = new Uint8Array(await response.arrayBuffer());
      if (used() + body.length > storage.quota) throw new DOMException('', 'QuotaExceededError');
      entries.delete(keyOf(request));
      entries.set(keyOf(request), { body, headers: [...response.headers] });
    },
    delete: async (request) => entries.delete(keyOf(request)),
    keys: async () => [...entries.keys()].map((url) => ({ url })),
  };
  globalThis.caches = { open: async () => cache };
  return storage;
}
