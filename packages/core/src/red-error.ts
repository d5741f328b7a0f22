import type { ErrorCode } from './error-code.js';
import type { Advice } from './remedies/advice.js';
import type { Remedy } from './remedies/remedy.js';

const brand = Symbol.for('@red/core/RedError');

interface RedErrorOptions {
  /** Facts for programs, such as a line, a column or a run. Never a row's values. */
  readonly details?: Readonly<Record<string, unknown>>;
  readonly cause?: unknown;
}

/** Every error that RED raises. `code` is stable; the message says what failed, what is left and what to do. */
export class RedError extends Error {
  override readonly name: string = 'RedError';
  readonly code: ErrorCode;
  readonly details: Readonly<Record<string, unknown>>;
  /** The options, settings and calls that the message advises. */
  readonly remedies: readonly Remedy[];

  constructor(code: ErrorCode, advice: string | Advice, options: RedErrorOptions = {}) {
    const { message, remedies } = typeof advice === 'string' ? { message: advice, remedies: [] } : advice;
    super(message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.details = options.details ?? {};
    this.remedies = remedies;
    Object.defineProperty(this, brand, { value: true });
  }

  /** Recognises errors from another copy of this package too, such as its CommonJS build. */
  static override [Symbol.hasInstance](value: unknown): value is RedError {
    return typeof value === 'object' && value !== null && brand in value;
  }
}
