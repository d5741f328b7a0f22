import { findDuplicates } from '../history/find-duplicates.js';
import { checkFailed, rowReason } from '../model/checks/check-failure.js';
import type { RunToUndo } from './run-to-undo.js';

/**
 * Refuses the undoing of an edit if another key has taken a unique value since. An application's "undo" is one more
 * edit to its users, so it must not get past the check. The table's lock keeps other edits out meanwhile.
 */
export async function refuseDuplicates({ layout, stores, record, by, keys }: RunToUndo): Promise<void> {
  const written = { layout, stores, domain: record.domain, run: by, suspects: keys };
  const reasons: [name: string, reason: string][] = [];
  for (const check of layout.table.checks ?? []) {
    if (check.kind !== 'unique' || check.onFail === 'warn') continue;
    if ((await findDuplicates(written, check.columns)).length > 0)
      reasons.push([check.name, `the row that it brings back ${rowReason(check)}`]);
  }
  if (reasons.length > 0) {
    throw checkFailed(
      `The reversal of run ${record.run}`,
      reasons,
      'First reverse or change the row that has those values now.',
    );
  }
}
