import { type Database, RedError } from '@red/core';
import { advise, isJoined, remedy } from '@red/core/internal';
import { erasedMark } from '@red/surrogate-keys/internal';
import { CodeBook } from './model/code-book.js';
import type { CodeStore } from './store/code-store.js';

export function cachedBooks(db: Database): Map<string, CodeBook> {
  return db.slot('registry/code-books', () => new Map<string, CodeBook>(), { shared: true });
}

/** Fetches only the changes that this handle has not seen. Never call it after `append`, which may be rolled back. */
export async function currentBook(db: Database, store: CodeStore, category: string): Promise<CodeBook> {
  const books = cachedBooks(db);
  const cached = books.get(category) ?? new CodeBook(category);
  const changes = await store.changes(category, cached.position);
  // An erasure rewrites earlier changes, and appends a marker change so that other handles drop their cache.
  const isRewritten = changes.some(({ subject, user }) => subject === 'category' && user === erasedMark);
  const book = isRewritten
    ? new CodeBook(category).after(await store.changes(category, 0))
    : cached.after(changes);
  const isNewer = (): boolean => book.position > (books.get(category)?.position ?? 0);
  // A joined handle may have read the changes of an earlier call in its own transaction.
  const mayKeep = isNewer() && (!isJoined(db) || (await store.areCommitted(category, cached.position)));
  if (mayKeep && isNewer()) books.set(category, book);
  return book;
}

export async function requireBook(db: Database, store: CodeStore, category: string): Promise<CodeBook> {
  const book = await currentBook(db, store, category);
  if (book.settings) return book;
  throw new RedError(
    'UNKNOWN_CODE_CATEGORY',
    advise`There is no code category ${JSON.stringify(category)}. Nothing was changed. Define it first, with ${remedy.call('codeCategory')}.`,
    { details: { category } },
  );
}

export async function bookKnownAt(store: CodeStore, category: string, instant: string): Promise<CodeBook> {
  const changes = await store.changes(category, 0);
  return new CodeBook(category).after(changes.filter(({ at }) => at <= instant));
}
