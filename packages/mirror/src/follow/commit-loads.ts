import type { Source, Table } from '@red/core';
import { type LoadPlan, planLoad, runLoads } from '@red/historisation/internal';
import { timeText } from '../model/position.js';
import type { MirrorChange } from '../store/mirror-store.js';
import { type MirrorRun, save, saveWithin } from './mirror-run.js';

export interface TableLoad extends Pick<LoadPlan, 'endsMissing'> {
  readonly table: Table;
  readonly source: Source;
  /** Work that must be committed before the load. */
  readonly prepare?: (() => Promise<void>) | undefined;
  /** Set if changes before this snapshot may have been missed. It is logged unless the table has no history yet. */
  readonly gap?: string | undefined;
}

/** Loads the tables, and stores the mirror's new position, in one transaction. */
export async function commitLoads(
  run: MirrorRun,
  type: 'snapshot' | 'changes',
  loads: readonly TableLoad[],
  given: MirrorChange & { readonly time: number },
): Promise<void> {
  if (loads.length === 0) return save(run, given);
  const { db, user, signal, record } = run;
  const businessDate = timeText(given.time);
  let change: MirrorChange = given;
  const plans = loads.map(
    ({ table, source, endsMissing, gap }, index): LoadPlan => ({
      ...planLoad(table, source, {
        businessDate,
        user,
        parameters: { mirror: record.name, ...(run.job !== undefined && { job: run.job }) },
        ...(type === 'snapshot' && { onProgress: (progress) => run.report({ type: 'progress', progress }) }),
      }),
      endsMissing,
      isCommitLog: type === 'changes',
      subject: `The ${type} of table "${table.name}"`,
      neverHeld: true,
      async alongside({ tx, isFirstRun }) {
        if (type === 'changes' && isFirstRun) change = withoutRows(change, run, table.name);
        if (index === loads.length - 1) await saveWithin(run, tx, change);
        if (gap === undefined || isFirstRun) return [];
        tx.onCommit(() => run.report({ type: 'notice', message: gap }));
        return [{ code: 'MIRROR_GAP', message: gap }];
      },
    }),
  );
  for (const { prepare } of loads) await prepare?.();
  const results = await runLoads(db, plans, signal);
  run.record = { ...run.record, ...change };
  run.report({
    type,
    loads: results.map(({ id, counts }, index) => ({
      table: loads[index]?.table.name as string,
      run: id,
      businessDate,
      counts,
    })),
  });
}

/** `dropTable` has removed the table under the mirror, and this load has made it again. So it needs a snapshot. */
function withoutRows(change: MirrorChange, { record }: MirrorRun, name: string): MirrorChange {
  const setup = change.setup ?? record.setup;
  const tables = setup.tables.map((table) =>
    table.target?.name === name ? { ...table, target: { name, columns: {}, rows: 'none' as const } } : table,
  );
  return { ...change, setup: { ...setup, tables } };
}
