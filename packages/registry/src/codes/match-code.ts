import { type Context, contextKey, covers, overlap } from './context.js';

/** Says that a source's `value` means the canonical `code`, wherever `context` applies. */
export interface MatchCode {
  readonly value: string;
  readonly code: string;
  readonly context: Context;
}

export interface Ambiguity {
  readonly context: Context;
  readonly rivals: readonly MatchCode[];
}

/** Of the match codes for one value, those that apply in `context` and that no more specific one overrides. */
export function winners(matches: readonly MatchCode[], context: Context): MatchCode[] {
  const applying = matches.filter((match) => covers(match.context, context));
  return applying.filter(
    (match) => !applying.some((other) => other !== match && covers(match.context, other.context)),
  );
}

/**
 * A context in which the winners among one value's match codes disagree. Two that disagree anywhere also do so in
 * their overlap, so only overlaps need trying.
 */
export function findAmbiguity(matches: readonly MatchCode[]): Ambiguity | undefined {
  if (matches.length < 2) return undefined;
  const settled = new Set(matches.map(({ context }) => contextKey(context)));
  for (const [index, match] of matches.entries()) {
    for (const other of matches.slice(index + 1)) {
      const context = match.code === other.code ? undefined : overlap(match.context, other.context);
      if (!context || settled.has(contextKey(context))) continue;
      const rivals = winners(matches, context);
      if (new Set(rivals.map(({ code }) => code)).size > 1) return { context, rivals };
      settled.add(contextKey(context));
    }
  }
  return undefined;
}
