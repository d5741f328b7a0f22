import { hash } from 'node:crypto';
import { findOffenders, type WrittenRun } from '../checks/find-offenders.js';
import { openRowRules } from '../checks/row-rules.js';
import { checkFailed, isRowCheck, type RowCheck, rowReason } from '../model/checks/check-failure.js';
import { valuesIn } from '../model/checks/values-in.js';
import type { StoredTable } from '../model/table/stored-table.js';
import type { StampedRun } from '../model/timeline/key-history.js';
import type { KeyedRevision } from '../store/ports/history-store.js';
import { subjectOf } from './edit-request.js';
import type { EditScope } from './edited-key.js';

/** Totals and SQL judge a delivery. An edit is one key, and may be one of several that belong together. */
export function checksOfEdits({ checks = [] }: StoredTable): RowCheck[] {
  return checks.filter(isRowCheck);
}

/** Refuses an edit whose versions have been written, if they fail a check. It gives the warnings of those that only warn. */
export async function checkEdit(
  scope: EditScope,
  run: StampedRun,
  keyed: KeyedRevision,
): Promise<{ code: string; message: string }[]> {
  const { tx, layout, stores, request } = scope;
  const { domain, signal } = request;
  const rules = openRowRules(layout.table, request.table);
  const written: WrittenRun = { tx, layout, stores, domain, run, signal, suspects: [keyed.bsk], rules };
  await lockUniqueValues(scope, keyed);
  const failed: RowCheck[] = [];
  for (const check of checksOfEdits(layout.table))
    if ((await findOffenders(written, check)).length > 0) failed.push(check);

  const refusing = failed.filter(({ onFail }) => onFail !== 'warn');
  if (refusing.length > 0) {
    const reasons = refusing.map((check) => [check.name, `its row ${rowReason(check)}`] as const);
    throw checkFailed(subjectOf(request), reasons, 'Give values that pass.');
  }
  return failed.map((check) => ({ code: 'CHECK_WARNING', message: `The row ${rowReason(check)}.` }));
}

/**
 * Edits of different keys run side by side, and do not see each other. So those that write the same unique value take
 * turns. The lock is that of a negative key, made of 16 bits of a hash: too few to tell the value.
 */
async function lockUniqueValues({ storage, layout }: EditScope, { revision }: KeyedRevision): Promise<void> {
  const locks = checksOfEdits(layout.table).flatMap((check) => {
    if (check.kind !== 'unique') return [];
    const valueOfRow = valuesIn(layout, layout.positionsOf(check.columns));
    const values = revision.opened.flatMap(({ row }) => valueOfRow(row) ?? []);
    return values.map((value) => -1 - Number.parseInt(hash('sha256', value).slice(0, 4), 16));
  });
  const inOrder = [...new Set(locks)].sort((left, right) => left - right);
  await Promise.all(inOrder.map((lock) => storage.editedKeys.lock(layout.table.name, lock)));
}
