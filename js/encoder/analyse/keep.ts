import { invalid } from '../../base/errors.js';
import type { ModelFile } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';

/** `?` in `pattern` is any one character. */
const matchesAt = (pattern: string, text: string, at: number) =>
  at >= 0 &&
  at + pattern.length <= text.length &&
  pattern.split('').every((char, i) => char === '?' || char === text[at + i]);

/** `*` is any text. The earliest place for each run between two is the best, so nothing is retried. */
export function matchesGlob(glob: string, text: string): boolean {
  const [head, ...runs] = glob.split('*');
  const tail = runs.pop();
  if (tail === undefined) return text.length === head.length && matchesAt(head, text, 0);
  if (!matchesAt(head, text, 0)) return false;
  let at = head.length;
  for (const run of runs) {
    while (at <= text.length && !matchesAt(run, text, at)) at++;
    at += run.length;
  }
  const tailAt = text.length - tail.length;
  return at <= tailAt && matchesAt(tail, text, tailAt);
}

export function keptBy(
  keep: string[],
  files: ModelFile[],
  tensors: ModelTensor[],
): Set<ModelTensor> {
  const kept = new Set<ModelTensor>();
  for (const glob of keep) {
    // A name with * or ? in it could not be told otherwise.
    const named = /[*?]/.test(glob) ? tensors.find(({ name }) => name === glob) : undefined;
    if (named) {
      kept.add(named);
      continue;
    }
    const matchedFiles = new Set(files.filter(({ path }) => path && matchesGlob(glob, path)));
    const matched = tensors.filter(
      ({ name, entry, regions }) =>
        matchesGlob(glob, name) ||
        matchesGlob(glob, entry.name) ||
        regions.some(({ file }) => matchedFiles.has(file)),
    );
    if (matched.length + matchedFiles.size === 0)
      throw invalid(`keep: "${glob}" matches no tensor and no file`);
    for (const tensor of matched) kept.add(tensor);
  }
  return kept;
}
