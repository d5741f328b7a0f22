import {
  type Association,
  type CategoryEntry,
  type CodeChange,
  type CodeEntry,
  identityOf,
  type NewChange,
} from './code-change.js';
import { type Context, covers } from './context.js';
import { bestMatches, type MatchCode } from './match-code.js';

/** The content of one category at one moment. Only a fresh `copy()` is ever changed, so readers may keep a book. */
export class CodeBook {
  /** The position of the last change that it holds. */
  position = 0;
  /** The position of the last change that could alter a translation. */
  revision = 0;
  settings: CategoryEntry | undefined;
  codes = new Map<string, CodeEntry>();
  /** By source value. */
  matches = new Map<string, readonly MatchCode[]>();
  associations = new Map<string, Association>();

  constructor(readonly category: string) {}

  copy(): CodeBook {
    return Object.assign(new CodeBook(this.category), this, {
      codes: new Map(this.codes),
      matches: new Map(this.matches),
      associations: new Map(this.associations),
    });
  }

  after(changes: readonly CodeChange[]): CodeBook {
    if (changes.length === 0) return this;
    const book = this.copy();
    for (const change of changes) {
      const codeCount = book.codes.size;
      book.apply(change);
      book.position = change.position;
      if (change.subject === 'match' || book.codes.size !== codeCount) book.revision = change.position;
    }
    return book;
  }

  apply(change: NewChange): void {
    const { subject, entry, removed } = change;
    if (subject === 'category') this.settings = entry;
    else if (subject === 'code') setOrDelete(this.codes, entry.code, entry, removed);
    else if (subject === 'association') setOrDelete(this.associations, identityOf(change), entry, removed);
    else {
      const replaced = this.matchFor(entry.value, entry.context);
      const matches = (this.matches.get(entry.value) ?? []).filter((match) => match !== replaced);
      if (!removed) matches.push(entry);
      setOrDelete(this.matches, entry.value, matches, matches.length === 0);
    }
  }

  /** The match code with exactly this context. */
  matchFor(value: string, context: Context): MatchCode | undefined {
    return this.matches
      .get(value)
      ?.find((match) => covers(match.context, context) && covers(context, match.context));
  }

  translate(value: string, context: Context): string | undefined {
    const matches = this.matches.get(value);
    return (matches && bestMatches(matches, context)[0]?.code) ?? this.codes.get(value)?.code;
  }
}

function setOrDelete<Value>(map: Map<string, Value>, key: string, value: Value, remove: boolean): void {
  if (remove) map.delete(key);
  else map.set(key, value);
}
