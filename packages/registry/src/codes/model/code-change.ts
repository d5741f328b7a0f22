import { encodeFields } from '@red/core';
import { contextKey } from './context.js';
import type { LocalisedText } from './localised-text.js';
import type { MatchCode } from './match-code.js';

export interface CategoryEntry {
  readonly description?: string | undefined;
  /** Tried in this order where a text is missing in the language asked for. */
  readonly languages: readonly string[];
}

export interface CodeEntry {
  readonly code: string;
  readonly uid: number;
  readonly name: LocalisedText;
  readonly abbreviation: LocalisedText;
  readonly description: LocalisedText;
}

/** Names a code in any category. */
export interface CodeReference {
  readonly category: string;
  readonly code: string;
}

/** A named link from one code to another, such as from a country to its currency. */
export interface Association {
  readonly name: string;
  readonly from: CodeReference;
  readonly to: CodeReference;
}

export type Subject =
  | { readonly subject: 'category'; readonly entry: CategoryEntry }
  | { readonly subject: 'code'; readonly entry: CodeEntry }
  | { readonly subject: 'match'; readonly entry: MatchCode }
  | { readonly subject: 'association'; readonly entry: Association };

/** Sets an entry of a category, or removes it. An association is an entry of the categories at both its ends. */
export type NewChange = Subject & { readonly category: string; readonly removed: boolean };

/** An entry in a category's history. Only changes are stored, and a category is rebuilt by applying them in order. */
export type CodeChange = NewChange & {
  /** Rises in the order of commits. */
  readonly position: number;
  readonly at: string;
  readonly user?: string | undefined;
};

/** The key of an entry. A change replaces an earlier one with the same category, subject and key. */
export function identityOf({ subject, entry }: Subject): string {
  switch (subject) {
    case 'category':
      return '';
    case 'code':
      return entry.code;
    case 'match':
      return encodeFields([entry.value, contextKey(entry.context)]);
    case 'association': {
      const { name, from, to } = entry;
      return encodeFields([name, from.category, from.code, to.category, to.code]);
    }
  }
}

/** The codes that a change affects, within its own category. */
export function codesOf(change: NewChange): string[] {
  if (change.subject === 'category') return [];
  if (change.subject !== 'association') return [change.entry.code];
  return [change.entry.from, change.entry.to]
    .filter((end) => end.category === change.category)
    .map((end) => end.code);
}
