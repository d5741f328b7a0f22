import { RedError } from '@red/core';
import type { CodeReference } from './code-change.js';
import { contextKey } from './context.js';
import type { Ambiguity, MatchCode } from './match-code.js';

// A match code's value is part of a definition that the caller wrote, not of a row, so it may be quoted.
const quoted = (text: string): string => JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);

export function unknownCode({ category, code }: CodeReference): RedError {
  return new RedError(
    'UNKNOWN_CODE',
    `The category ${quoted(category)} has no code ${quoted(code)}. Nothing was changed. Define the code first.`,
    { details: { category, code } },
  );
}

export function definedTwice(code: string): RedError {
  return new RedError(
    'INVALID_OPTIONS',
    `The code ${quoted(code)} is listed twice with different texts. Nothing was changed. List it once.`,
  );
}

export function contradiction(category: string, earlier: MatchCode, later: MatchCode): RedError {
  const remedy = 'List it once, and pass replace: true to change a stored match code';
  return ambiguousMatch(category, { context: later.context, conflicting: [earlier, later] }, remedy);
}

export function ambiguousMatch(
  category: string,
  { context, conflicting }: Ambiguity,
  remedy: string = 'Give the value a match code for exactly that context, in the same call',
): RedError {
  const codes = [...new Set(conflicting.map(({ code }) => code))];
  return new RedError(
    'AMBIGUOUS_MATCH',
    `In the category ${quoted(category)} and the context ${contextKey(context)}, the value ` +
      `${quoted(conflicting[0]?.value ?? '')} would mean ${codes.map(quoted).join(' or ')}. Nothing was changed. ${remedy}.`,
    { details: { category, context, codes } },
  );
}
