import { isDeepStrictEqual } from 'node:util';
import type { Transaction } from '@red/core';
import { erasedKeysIn, erasedMark, type Redactor } from '@red/surrogate-keys/internal';
import { CodeBook } from '../codes/code-book.js';
import type { CodeChange, NewChange } from '../codes/code-change.js';
import type { CheckedEdit } from '../codes/code-edit.js';
import { knownBooks } from '../codes/read-book.js';
import { codeStoreOf } from '../codes/store-of.js';

/** Takes the values that name a person off every work list. Says whether there were any. */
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

/** Redacts every change that was ever made to a category. Says whether any named a person. */
export async function redactCodeChanges(tx: Transaction, redactor: Redactor): Promise<boolean> {
  const store = codeStoreOf(tx);
  const redacted = (await store.changesWith(redactor.pattern)).flatMap((change): CodeChange[] => {
    const next = {
      ...redactChange(change, redactor),
      ...(change.user && { user: redactor.text(change.user, 'any') }),
    };
    return isDeepStrictEqual(next, change) ? [] : [next];
  });
  if (redacted.length === 0) return false;

  await tx.lock('common codes');
  await store.rewrite(redacted);
  const notices: NewChange[] = [];
  for (const category of new Set(redacted.map((change) => change.category))) {
    const { settings } = new CodeBook(category).after(await store.changes(category, 0));
    if (settings) notices.push({ category, subject: 'category', entry: settings, removed: false });
    tx.onCommit(() => knownBooks(tx.db).delete(category));
  }
  // Other handles hold the old texts, and read a category again when they meet such a change.
  await store.append(notices, erasedMark);
  return true;
}

/** A match code whose value is gone matches nothing. The codes themselves are names, which stored rows refer to. */
function redactChange(change: CodeChange, redactor: Redactor): CodeChange {
  if (change.subject === 'association') return change;
  if (change.subject === 'category') {
    const { description } = change.entry;
    return description
      ? { ...change, entry: { ...change.entry, description: redactor.text(description, 'shared') } }
      : change;
  }
  if (change.subject === 'code')
    return { ...change, entry: { ...redactWording(change.entry, redactor), uid: change.entry.uid } };
  const entry = redactWording(change.entry, redactor);
  return { ...change, entry, removed: change.removed || !isDeepStrictEqual(entry, change.entry) };
}

function redactWording<Entry extends { readonly code: string }>(entry: Entry, redactor: Redactor): Entry {
  return { ...redactor.json({ ...entry, code: '' }, 'shared'), code: entry.code };
}

/** An edit that is about to be made, without the erased keys in it. */
export async function screenEdit<Described extends { readonly description?: string | undefined }>(
  tx: Transaction,
  edit: CheckedEdit,
  settings: Described,
  user: string | undefined,
): Promise<{ edit: CheckedEdit; settings: Described; user: string | undefined }> {
  const redactor = await erasedKeysIn(tx, [edit.define, edit.match, settings.description, user]);
  if (redactor.isEmpty) return { edit, settings, user };
  return {
    edit: {
      ...edit,
      define: edit.define.map((code) => redactWording(code, redactor)),
      match: edit.match.filter((match) => isDeepStrictEqual(redactWording(match, redactor), match)),
    },
    settings: {
      ...settings,
      description: settings.description && redactor.text(settings.description, 'shared'),
    },
    user: user && redactor.text(user, 'any'),
  };
}
