import type { CodeBook } from './code-book.js';
import type { CodeEntry, CodeReference } from './code-change.js';
import { pickText } from './localised-text.js';

/** A canonical code with its texts in one language. */
export interface Code extends CodeReference {
  readonly uid: number;
  /** The code itself, where it has no name. */
  readonly name: string;
  readonly abbreviation: string | undefined;
  readonly description: string | undefined;
}

export function describeCode(book: CodeBook, entry: CodeEntry, preferred: readonly string[]): Code {
  const languages = [...preferred, ...(book.settings?.languages ?? [])];
  return {
    category: book.category,
    code: entry.code,
    uid: entry.uid,
    name: pickText(entry.name, languages) ?? entry.code,
    abbreviation: pickText(entry.abbreviation, languages),
    description: pickText(entry.description, languages),
  };
}
