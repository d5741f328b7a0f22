import { isDeepStrictEqual } from 'node:util';
import type { Transaction } from '@red/core';
import { erasedMark, type Redactor } from '@red/surrogate-keys/internal';
import { CodeBook } from '../codes/model/code-book.js';
import type { CodeChange, NewChange } from '../codes/model/code-change.js';
import { redactChange } from '../codes/model/redact-change.js';
import { cachedBooks } from '../codes/read-book.js';
import { codesLock } from '../codes/store/code-store.js';
import { codeStoreOf } from '../codes/store/store-of.js';

/** Takes the values that name a person off every work list. Returns whether there were any. */
export async function redactWorkLists(tx: Transaction, redactor: Redactor): Promise<boolean> {
  const store = codeStoreOf(tx);
  let changed = false;
  for (const category of await store.categoryNames()) {
    const naming = (await store.unmatched(category)).filter(
      ({ value, context }) =>
        redactor.names(value, 'any') || !isDeepStrictEqual(redactor.json(context, 'shared'), context),
    );
    if (naming.length > 0) await store.forget(category, naming);
    changed ||= naming.length > 0;
  }
  return changed;
}

/** Redacts every change that was ever made to a category. Returns whether any named a person. */
export async function redactCodeChanges(tx: Transaction, redactor: Redactor): Promise<boolean> {
  const store = codeStoreOf(tx);
  const redacted = (await store.changesWith(redactor.pattern)).flatMap((change): CodeChange[] => {
    const next = {
      ...redactChange(change, redactor),
      ...(change.user && { user: redactor.user(change.user) }),
    };
    return isDeepStrictEqual(next, change) ? [] : [next];
  });
  if (redacted.length === 0) return false;

  await tx.lock(codesLock);
  await store.rewrite(redacted);
  const markers: NewChange[] = [];
  for (const category of new Set(redacted.map((change) => change.category))) {
    const { settings } = new CodeBook(category).after(await store.changes(category, 0));
    if (settings) markers.push({ category, subject: 'category', entry: settings, removed: false });
    tx.onCommit(() => cachedBooks(tx.db).delete(category));
  }
  // Other handles have cached the old texts. This marker change makes them read the category again.
  await store.append(markers, erasedMark);
  return true;
}
