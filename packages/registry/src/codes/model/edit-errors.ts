import { RedError } from '@red/core';
import { type Advice, advise, remedy } from '@red/core/internal';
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
  const advice = advise`List it once, and pass ${remedy.callOption('codeCategory', 'replace', true)} to change a stored match code`;
  return ambiguousMatch(category, { context: later.context, conflicting: [earlier, later] }, advice);
}

export function ambiguousMatch(
  category: string,
  { context, conflicting }: Ambiguity,
  advice: string | Advice = 'Give the value a match code for exactly that context, in the same call',
): RedError {
  const codes = [...new Set(conflicting.map(({ code }) => code))];
  const problem =
    `In the category ${quoted(category)} and the context ${contextKey(context)}, the value ` +
    `${quoted(conflicting[0]?.value ?? '')} would mean ${codes.map(quoted).join(' or ')}`;
  return new RedError('AMBIGUOUS_MATCH', advise`${problem}. Nothing was changed. ${advice}.`, {
    details: { category, context, codes },
  });
}
