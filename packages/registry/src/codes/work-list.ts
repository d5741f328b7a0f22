import type { Transaction } from '@red/core';
import { madeStorable } from '@red/core/internal';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import type { RunHandle } from '../runs/model/run.js';
import type { CodeBook } from './model/code-book.js';
import type { NewChange } from './model/code-change.js';
import { type ContextInput, contextOf } from './model/context.js';
import { bySourceValue, type SourceValue } from './model/match-code.js';
import type { CodeStore, UnmatchedValue } from './store/code-store.js';
import { codeStoreOf } from './store/store-of.js';

/** Puts source values, each with its number of occurrences, on the category's work list. */
export async function recordUnmatched(
  tx: Transaction,
  category: string,
  context: ContextInput,
  run: RunHandle | undefined,
  values: ReadonlyMap<string, number>,
): Promise<void> {
  const storable = new Map<string, number>();
  const redactor = await erasedKeysIn(tx, [...values.keys()]);
  for (const [given, occurrences] of values) {
    if (redactor.names(given, 'any')) continue;
    const value = madeStorable(given);
    storable.set(value, (storable.get(value) ?? 0) + occurrences);
  }
  if (storable.size > 0) await codeStoreOf(tx).record(category, contextOf(context), run?.id, storable);
}

/** Most frequent first. A load may record a value just after it was matched, so each is translated again. */
export async function readWorkList(store: CodeStore, book: CodeBook): Promise<UnmatchedValue[]> {
  const recorded = await store.unmatched(book.category);
  return recorded
    .filter(({ value, context }) => book.translate(value, context) === undefined)
    .sort((a, b) => b.occurrences - a.occurrences || bySourceValue(a, b));
}

/** Deletes the entries that have a code since these changes. `book` must already include the changes. */
export async function pruneWorkList(
  store: CodeStore,
  book: CodeBook,
  changes: readonly NewChange[],
): Promise<void> {
  const matched = changes
    .flatMap(({ subject, entry, removed }): SourceValue[] => {
      if (removed) return [];
      if (subject === 'match') return [{ value: entry.value, context: entry.context }];
      return subject === 'code' ? [{ value: entry.code, context: {} }] : [];
    })
    .filter(({ value, context }) => book.translate(value, context) !== undefined);
  if (matched.length > 0) await store.forgetCovered(book.category, matched);
}

/** Takes values off a category's work list, in every context, and returns the number of entries removed. */
export async function forgetUnmatched(
  tx: Transaction,
  category: string,
  values: readonly string[],
): Promise<number> {
  const store = codeStoreOf(tx);
  const listed = await store.unmatched(category, values);
  if (listed.length > 0) await store.forget(category, listed);
  return listed.length;
}

/** Takes what these runs have recorded off the work lists. */
export async function forgetUnmatchedOfRuns(tx: Transaction, runs: readonly number[]): Promise<void> {
  if (runs.length > 0) await codeStoreOf(tx).forgetRuns(runs);
}
