const LARGEST_MODEL = 1.5e9;

/** The page adds advice that fits `code`. */
export const problem = (code: string, message: string) =>
  Object.assign(new Error(message), { code });

export function checkSize(bytes: number): void {
  if (bytes > LARGEST_MODEL) throw problem('LIMIT', 'This model is too large for a tab');
}
