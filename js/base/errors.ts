import { editDistance } from './edit-distance.js';

export type ErrorCode =
  'INVALID_ARGUMENT' | 'UNSUPPORTED' | 'CORRUPT' | 'TRUNCATED' | 'LIMIT' | 'IO' | 'NOT_READY';

const BRAND = Symbol.for('tensorpress.error');

export class TensorpressError extends Error {
  override readonly name = 'TensorpressError';
  code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** `tensorpress/decode` has its own copy of this class, and either must match both. */
  static override [Symbol.hasInstance](value: unknown): value is TensorpressError {
    return typeof value === 'object' && value !== null && BRAND in value;
  }
}

export const invalid = (message: string) => new TensorpressError('INVALID_ARGUMENT', message);
export const unsupported = (message: string) => new TensorpressError('UNSUPPORTED', message);
export const corrupt = (message: string) => new TensorpressError('CORRUPT', message);
export const truncated = (message: string) => new TensorpressError('TRUNCATED', message);
export const overLimit = (message: string) => new TensorpressError('LIMIT', message);

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);

export function ioError(what: string, cause: unknown): TensorpressError {
  if (cause instanceof TensorpressError) return cause;
  return new TensorpressError('IO', `${what}: ${messageOf(cause)}`, { cause });
}

/** The same error, with the place where it happened in front. */
export function located<E>(place: string, error: E): E | TensorpressError {
  if (!place || !(error instanceof TensorpressError)) return error;
  const { code, message, cause } = error;
  return Object.assign(new TensorpressError(code, `${place}: ${message}`, { cause }), error);
}

/** A wrong argument, for a message. An object may be huge, or refuse to become text. */
export const shown = (value: unknown) =>
  Object(value) === value && !Array.isArray(value)
    ? Object.prototype.toString.call(value)
    : String(value);

/** The command's flags whose options are spelled otherwise. */
const OPTION_FOR_FLAG = new Map([
  ['size', 'targetBytes'],
  ['force', 'overwrite'],
  ['calibrate', 'samples'],
]);

function nearestName(wrong: string, names: readonly string[]): string {
  const meant = (OPTION_FOR_FLAG.get(wrong) ?? wrong).toLowerCase();
  const distanceTo = (name: string) =>
    editDistance(meant, name.toLowerCase()) / (meant.length + name.length);
  return names.reduce((a, b) => (distanceTo(b) < distanceTo(a) ? b : a));
}

/** Refuses an option that is not among `names`: ignoring it would give a result that was not asked for. */
export function checkOptions<T>(options: T, names: readonly string[]): T {
  if (typeof options !== 'object' || options === null)
    throw invalid(`options must be an object, not ${options === null ? 'null' : typeof options}`);
  for (const [name, value] of Object.entries(options))
    if (value !== undefined && !names.includes(name))
      throw invalid(`there is no option "${name}": did you mean "${nearestName(name, names)}"?`);
  return options;
}

export function checkInteger(name: string, value: unknown, least: number, most = 2 ** 53): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most)
    return value;
  const range = most === 2 ** 53 ? `${least} or more` : `from ${least} to ${most}`;
  throw invalid(`${name} must be an integer, ${range}, not ${shown(value)}`);
}

export function checkChoice<T extends string>(
  name: string,
  value: unknown,
  choices: readonly T[],
): T {
  if (choices.includes(value as T)) return value as T;
  throw invalid(`${name} must be one of ${choices.join(', ')}, not ${shown(value)}`);
}
