import { textOf } from '../base/bytes.js';

/** Names what often turns up in place of a model, given a file's first bytes. */
export function describeImpostor(head: Uint8Array): { code: string; message: string } | undefined {
  const text = textOf(head.subarray(0, 512));
  if (/^version https:\/\/git-lfs/.test(text)) {
    return {
      code: 'GIT_LFS_POINTER',
      message: 'this is a Git LFS pointer, not the file itself: run `git lfs pull`',
    };
  }
  if (
    /^\s*(<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(!doctype html|html|head|body|meta|title|link|script|div)[\s>]/i.test(
      text,
    )
  ) {
    return {
      code: 'HTML_PAGE',
      message: 'this is an HTML page, not a model: check the address it came from',
    };
  }
  return undefined;
}
