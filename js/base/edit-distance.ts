/** Levenshtein's distance, between two words or two lists of words. */
export function editDistance(a: ArrayLike<string>, b: ArrayLike<string>): number {
  let row = Array.from({ length: b.length + 1 }, (_, k) => k);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let k = 0; k < b.length; k++)
      next.push(Math.min(next[k] + 1, row[k + 1] + 1, row[k] + Number(a[i] !== b[k])));
    row = next;
  }
  return row[b.length];
}
