/** A `fetch` for our own requests that sends what the caller's request had, such as its credentials. */
export function forwarding(send: typeof fetch, asked: RequestInit): typeof fetch {
  // Ranges and conditions were meant for the original, not for its .tpz.
  const kept = [...new Headers(asked.headers)].filter(([name]) => !/^(range$|if-)/.test(name));
  return (url, own) => {
    const headers = new Headers(kept);
    for (const [name, value] of new Headers(own?.headers)) headers.set(name, value);
    return send(url, { ...asked, method: 'GET', ...own, headers });
  };
}
