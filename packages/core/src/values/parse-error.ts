import type { Advice } from '../remedies/advice.js';

/** Why a value was not accepted. The reason never quotes the value, so that it can be logged. */
export interface ParseError {
  readonly code: string;
  readonly reason: string;
}

export function invalid(reason: string | Advice): ParseError {
  return { code: 'INVALID_VALUE', reason: textOf(reason) };
}

export function ambiguous(reason: string | Advice): ParseError {
  return { code: 'AMBIGUOUS_VALUE', reason: textOf(reason) };
}

function textOf(reason: string | Advice): string {
  return typeof reason === 'string' ? reason : reason.message;
}
