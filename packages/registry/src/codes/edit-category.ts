import { type Database, encodeFields, type Transaction, transact } from '@red/core';
import { checkInput } from '@red/core/internal';
import { ensureKeyDomain, openKeyWriter } from '@red/surrogate-keys';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import { checkLimit, checkNameLength } from '../limits.js';
import { actingUser } from '../runs/acting-user.js';
import type { CodeBook } from './model/code-book.js';
import type { CategoryEntry, CodeEntry } from './model/code-change.js';
import { type CheckedEdit, type CodeEdit, codeSchemas, type EditOptions } from './model/code-edit.js';
import { associationOf, planEdit } from './model/plan-edit.js';
import { redactEdit } from './model/redact-change.js';
import { cachedBooks, currentBook, requireBook } from './read-book.js';
import { codesLock } from './store/code-store.js';
import { codeStoreOf } from './store/store-of.js';
import { pruneWorkList } from './work-list.js';

/** One domain for all categories, so that a UID alone names a code. */
const uidDomain = { name: 'adm.code', bytes: 4 } as const;

/** Makes an edit in one transaction, and creates the category if it is new. */
export async function editCategory(
  db: Database,
  category: string,
  given: CodeEdit,
  options: EditOptions = {},
  { description, languages }: Partial<CategoryEntry> = {},
): Promise<void> {
  const lists = Object.values(given ?? {}).filter(Array.isArray);
  const items = lists.reduce((sum, list) => sum + list.length, 0);
  checkLimit('itemsPerCall', items, 'Too many codes, match codes and associations in one call');
  const schemas = codeSchemas();
  const checked = checkInput(schemas.edit, given, `The change to the category ${JSON.stringify(category)}`);
  for (const { code } of checked.define) checkNameLength(code, 'a code');
  const {
    replace = false,
    signal,
    ...by
  } = checkInput(schemas.options, options, 'The options of the change');
  const user = by.user ?? (await actingUser(db));

  async function work(tx: Transaction): Promise<void> {
    await tx.lock(codesLock);
    const store = codeStoreOf(tx);
    const redactor = await erasedKeysIn(tx, [checked.define, checked.match, description, user]);
    const edit = redactor.isEmpty ? checked : redactEdit(checked, redactor);
    const book = await currentBook(db, store, category);
    const others = new Map<string, CodeBook>();
    for (const input of edit.associate) {
      const target = associationOf(category, input).to.category;
      if (target !== category && !others.has(target))
        others.set(target, await requireBook(db, store, target));
    }
    const define = await withUids(tx, book, edit.define);
    const text = (description && redactor.text(description, 'shared')) ?? book.settings?.description;
    const settings = {
      ...(text !== undefined && { description: text }),
      languages: languages ?? book.settings?.languages ?? [],
    };
    const draft = planEdit(book, { ...edit, define, settings, replace }, others);
    if (draft.changes.length === 0) return;
    // A later edit in the same transaction may read these changes.
    tx.onRollback(() => cachedBooks(db).delete(category));
    await store.append(draft.changes, user && redactor.user(user));
    await pruneWorkList(store, draft.book, draft.changes);
  }
  await transact(db, work, { signal, restartable: true });
}

async function withUids(tx: Transaction, book: CodeBook, codes: CheckedEdit['define']): Promise<CodeEntry[]> {
  const absent = codes.map(({ code }) => code).filter((code) => !book.codes.has(code));
  const uids = new Map<string, number | undefined>();
  if (absent.length > 0) {
    await ensureKeyDomain(tx, uidDomain);
    const writer = await openKeyWriter(tx, uidDomain.name);
    const resolved = await writer.resolve(absent.map((code) => encodeFields([book.category, code])));
    await writer.finish();
    for (const [index, code] of absent.entries()) uids.set(code, resolved[index]);
  }
  return codes.map((each) => ({
    ...each,
    uid: (book.codes.get(each.code)?.uid ?? uids.get(each.code)) as number,
  }));
}
