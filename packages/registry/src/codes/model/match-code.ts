import { compareText } from '@red/core/internal';
import { type Context, contextKey, covers, overlap } from './context.js';

/** Says that a source's `value` means the canonical `code`, wherever `context` applies. */
export interface MatchCode {
  readonly value: string;
  readonly code: string;
  readonly context: Context;
}

export type SourceValue = Pick<MatchCode, 'value' | 'context'>;

export function bySourceValue(a: SourceValue, b: SourceValue): number {
  return compareText(a.value, b.value) || compareText(contextKey(a.context), contextKey(b.context));
}

export interface Ambiguity {
  readonly context: Context;
  readonly conflicting: readonly MatchCode[];
}

/** Of the match codes for one value, those that apply in `context` and that no more specific one overrides. */
export function bestMatches(matches: readonly MatchCode[], context: Context): MatchCode[] {
  const applying = matches.filter((match) => covers(match.context, context));
  return applying.filter(
    (match) => !applying.some((other) => other !== match && covers(match.context, other.context)),
  );
}

/**
 * Finds a context in which one value's best match codes give different codes. If two conflict in any context, they
 * also conflict in their overlap, so only overlaps are tested.
 */
export function findAmbiguity(matches: readonly MatchCode[]): Ambiguity | undefined {
  if (matches.length < 2) return undefined;
  const tested = new Set(matches.map(({ context }) => contextKey(context)));
  for (const [index, match] of matches.entries()) {
    for (const other of matches.slice(index + 1)) {
      const context = match.code === other.code ? undefined : overlap(match.context, other.context);
      if (!context || tested.has(contextKey(context))) continue;
      const conflicting = bestMatches(matches, context);
      if (new Set(conflicting.map(({ code }) => code)).size > 1) return { context, conflicting };
      tested.add(contextKey(context));
    }
  }
  return undefined;
}
