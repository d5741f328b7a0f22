import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, timestampToIso } from '@red/core/internal';
import { type Row, rowOf } from '../reading/row-values.js';
import type { liveColumns } from '../storage/tracked-table.js';
import { belongs, type OpenTable, type Owners } from './owned-rows.js';
import { unassignedStates } from './unassigned-states.js';

/** The owners' present rows, and each earlier state with the change that ended it. */
export async function ownedStates(
  tx: SqlTransaction,
  open: OpenTable,
  owners: Owners,
): Promise<{ rows: Row[]; history: { operation: string; at: string; row: Row }[] }> {
  const unassigned = await unassignedStates(tx, open, owners);
  const select = async (
    side: 'r' | 'h',
    from: Fragment,
    columns: ReturnType<typeof liveColumns>,
    rest: Fragment,
  ) => {
    const list = columns.map(
      (c, index) => sql`${identifier(side, side === 'r' ? c.name : c.historyName)} as ${raw(`c${index}`)}`,
    );
    const found = await tx.query(sql`
      select ${join(list)} ${rest} from ${from} ${raw(side)} where ${belongs(open, side, owners)} or ${unassigned[side]}
      ${raw(side === 'r' ? '' : 'order by history_step, history_position')}`);
    return found.map((texts) => ({ texts, row: rowOf({ columns }, texts) }));
  };
  const live = open.relation.columns as ReturnType<typeof liveColumns>;
  const kept = open.tracked.columns.map((column) =>
    column.dropped ? { ...column, name: column.historyName } : column,
  );
  const entries = open.history
    ? await select('h', open.history, kept, sql`, history_operation, history_at`)
    : [];
  return {
    rows: (await select('r', open.table, live, sql``)).map(({ row }) => row),
    history: entries.map(({ texts, row }) => ({
      operation: texts.history_operation as string,
      at: timestampToIso(texts.history_at as string),
      row,
    })),
  };
}
