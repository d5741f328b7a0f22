import { sql } from '@red/core';
import type { Reversal } from '@red/registry';
import { purgeStatistics } from '../store/postgres/purge-statistics.js';
import { martLock } from '../views/marts/stored-mart.js';

/** The kind of run in which @red/security-views fills a materialised mart. */
export const refreshKind = 'mart refresh';

/**
 * Reversing a refresh makes the mart stale. It keeps its rows, unless the run is purged. This is in historisation so
 * that a process without @red/security-views can still reverse a load that a mart has read.
 */
export const refreshReversal: Reversal = {
  locks: ({ parameters }) => [martLock(String(parameters.mart))],
  async reverse(tx, { run, purge }) {
    if (tx.kind === 'memory' || !purge) return;
    const name = String(run.parameters.mart);
    const current = await tx.query(
      sql`select 1 from ${tx.db.name('adm', 'mart')} where name = ${name} and refresh_run = ${run.id}`,
    );
    if (current.length === 0) return;
    tx.query(sql`delete from ${tx.db.name('apb', name)}`);
    await purgeStatistics(tx, tx.db.name('apb', name), { blankRow: {} });
  },
};
