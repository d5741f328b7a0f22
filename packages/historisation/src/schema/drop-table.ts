import type { Database, Table } from '@red/core';
import { reverseRunWithin } from '@red/registry';
import { forgetUnmatchedOfRuns } from '@red/registry/internal';
import { eraseFromMarts } from '../privacy/derived/erase-from-marts.js';
import { registerReversals } from '../reversal/reverse.js';
import { storageOf } from '../store/storage-of.js';
import { definitionsLock, uninstallTable } from './install-table.js';
import { withStoredTable } from './with-table-lock.js';

/**
 * Destroys a table with its whole history. Its keys keep their `bsk`. Its runs count as reversed, so their files can be
 * loaded again. If other runs depend on them, pass `cascade: true`.
 */
export async function dropTable(
  db: Database,
  table: Table | string,
  options: { readonly cascade?: boolean } = {},
): Promise<void> {
  await withStoredTable(db, table, async (tx, stored) => {
    registerReversals(db);
    const { control, rejects } = storageOf(tx).table(stored);
    const records = await control.list({});
    await forgetUnmatchedOfRuns(tx, [...(await rejects.byRun()).keys()]);
    await tx.lock(definitionsLock);
    await uninstallTable(tx, stored);
    const undone = new Set<number>();
    for (const { run, mode, reversedBy } of records.reverse()) {
      if (mode === 'reversal' || reversedBy || undone.has(run)) continue;
      const { reversed } = await reverseRunWithin(tx, run, {
        cascade: options.cascade,
        reason: 'The table was dropped',
      });
      for (const id of reversed) undone.add(id);
    }
    // A mart that reads the table through a function does not block the drop, and may still hold its values.
    await eraseFromMarts(tx, [stored.name], []);
  });
}
