import type { Transaction } from '@red/core';
import type { CodeBook } from './model/code-book.js';
import { type Context, type ContextInput, contextOf } from './model/context.js';
import { requireBook } from './read-book.js';
import { codeStoreOf } from './store/store-of.js';

/** A category's mapping in one context, fixed at the moment it was taken. */
export interface Translator {
  /** The canonical code. A canonical code translates to itself unless a match code says otherwise. */
  translate(sourceValue: string): string | undefined;
  /** The UID of that code. */
  uid(sourceValue: string): number | undefined;
  /** Whether the value is one of the canonical codes. */
  isCode(value: string): boolean;
  /** Changes whenever a translation may have changed. */
  readonly revision: string;
}

export function translatorOf(book: CodeBook, context: Context): Translator {
  const answers = new Map<string, string | undefined>();
  function translate(value: string): string | undefined {
    const known = answers.get(value);
    if (known !== undefined || !(book.codes.has(value) || book.matches.has(value))) return known;
    return answers.set(value, book.translate(value, context)).get(value);
  }
  return {
    translate,
    uid: (value) => book.codes.get(translate(value) ?? '')?.uid,
    isCode: (value) => book.codes.has(value),
    revision: String(book.revision),
  };
}

/** Gets a translator inside a transaction. Call `migrate(db, codesFormat)` before the transaction. */
export async function loadTranslator(
  tx: Transaction,
  category: string,
  context: ContextInput,
): Promise<Translator> {
  return translatorOf(await requireBook(tx.db, codeStoreOf(tx), category), contextOf(context));
}
