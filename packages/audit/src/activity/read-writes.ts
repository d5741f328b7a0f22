import { isDeepStrictEqual } from 'node:util';
import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join, raw, type TextRow, timestampToIso } from '@red/core/internal';
import { findUnseenChanges } from '../alterations/unseen-changes.js';
import { type HistoryColumn, isSameColumn, numberOf } from '../model/match-columns.js';
import { pastRow } from '../model/past-row.js';
import { type Row, rowOf } from '../model/row-values.js';
import { lockForReading, requireHistory } from '../reading/with-history.js';
import { entriesOf } from '../storage/entries.js';
import { keyNames, liveColumns, type TrackedRelation } from '../storage/tracked-table.js';
import { applyTracking } from '../tracking/apply-tracking.js';

/** What one statement did to one row of a tracked table. */
export interface WriteActivity {
  readonly kind: 'write';
  /** Qualified, and quoted where SQL needs it. */
  readonly table: string;
  readonly at: string;
  /** The user that the writer named, if any. */
  readonly user: string | undefined;
  /** The database role, which the writer cannot fake. */
  readonly role: string;
  readonly batch: number | undefined;
  readonly operation: 'insert' | 'update' | 'delete' | 'truncate';
  readonly key: Row;
  readonly before: Row | undefined;
  /** It lacks the columns whose values nothing has recorded, as when an ALTER TABLE has replaced them. */
  readonly after: Row | undefined;
}

interface EntryAddress {
  /** Its `ctid`. Another entry can get that, so the step is compared too. */
  readonly address: string;
  readonly step: string;
}

/** The writes that some entries of a table's history record, in their order. */
export async function readWrites(
  db: SqlDatabase,
  { oid, label }: { readonly oid: string; readonly label: string },
  wanted: readonly EntryAddress[],
  signal: AbortSignal | undefined,
): Promise<(WriteActivity | undefined)[]> {
  for (;;) {
    const writes = await db.transaction(
      async (tx) => {
        lockForReading(tx, label);
        const found = await withUnalteredColumns(tx, await requireHistory(tx, oid));
        return found && selectWrites(tx, found, wanted);
      },
      { signal },
    );
    if (writes) return writes;
    await db.transaction((tx) => applyTracking(tx, oid), { signal, restartable: true });
  }
}

/**
 * Leaves out the columns that were added or changed since the history table was adapted. Adapting it takes a lock and
 * the owner's rights, and a feed must work while a migration is rolled out. Only a changed key makes that necessary.
 */
async function withUnalteredColumns(
  tx: SqlTransaction,
  found: TrackedRelation,
): Promise<TrackedRelation | undefined> {
  const { relation } = found;
  if (!found.tracked.hasHistory) return found;
  const { rewritten } = await findUnseenChanges(tx, found);
  const columns = liveColumns(found.tracked).flatMap((column) => {
    const live = relation.columns.find((each) => isSameColumn(each, column));
    return live?.type === column.type && !rewritten.includes(numberOf(live))
      ? [{ ...column, name: live.name }]
      : [];
  });
  const tracked = { ...found.tracked, columns };
  const hasSameKey =
    isDeepStrictEqual(keyNames(tracked), relation.key) &&
    relation.key.length === keyNames(found.tracked).length;
  return hasSameKey ? { relation, tracked } : undefined;
}

async function selectWrites(
  tx: SqlTransaction,
  found: TrackedRelation,
  wanted: readonly EntryAddress[],
): Promise<(WriteActivity | undefined)[]> {
  const { relation, tracked } = found;
  const columns = liveColumns(tracked);
  const rows = await tx.query(statesQuery(tx.db, found, wanted));
  const byAddress = (isEntry: boolean): Map<unknown, TextRow> =>
    new Map(
      rows.filter(({ operation }) => (operation !== null) === isEntry).map((row) => [row.address, row]),
    );
  const [entries, nextStates] = [byAddress(true), byAddress(false)];

  return wanted.map(({ address, step }) => {
    const [entry, next] = [entries.get(address), nextStates.get(address)];
    if (entry?.step !== step) return undefined;
    const operation = entry.operation as WriteActivity['operation'];
    const stored = rowOf(columns, entry, relation.virtual);
    const key = Object.fromEntries(keyNames(tracked).map((name) => [name, stored[name]]));
    const seenAt = next?.step ? BigInt(next.step) : undefined;
    const after = next
      ? pastRow(rowOf(columns, next, relation.virtual), columns, { nextStep: BigInt(step) }, seenAt)
      : { ...key };
    return {
      kind: 'write',
      table: relation.label,
      at: timestampToIso(entry.at as string),
      user: entry.user_name ?? undefined,
      role: entry.role as string,
      batch: entry.batch === null ? undefined : Number(entry.batch),
      operation,
      key,
      before: operation === 'insert' ? undefined : stored,
      after: operation === 'insert' || operation === 'update' ? after : undefined,
    };
  });
}

/**
 * The entries, and for each the row that its write left. An entry holds the row before a change, so that is in the key's
 * next entry, or else in the table. One statement reads both, so that they come from the same snapshot.
 */
function statesQuery(
  db: SqlDatabase,
  { relation, tracked }: TrackedRelation,
  wanted: readonly EntryAddress[],
): Fragment {
  const { entries, rows, rowsWhere, row, key, keyList, alias } = entriesOf(db, {
    relation,
    tracked: { ...tracked, firstStep: '0' },
  });
  const listOf = (table: string, some: readonly HistoryColumn[]): Fragment =>
    join(some.map((column) => sql`${raw(table)}.${alias(column)}`));
  const ofRow = sql`(${keyList}) = (${listOf('entry', key)})`;
  const later = sql`${entries} as later where ${ofRow} and step > entry.step`;
  // A cast would keep Postgres from using the table's index, so only the types that history keeps as text get one.
  const liveKey = key.map(
    ({ name, historyType }) => sql`${identifier('r', name)}${raw(historyType === 'text' ? '::text' : '')}`,
  );
  const live = tracked.hasHistory
    ? rowsWhere(sql`(${join(liveKey)}) in (select ${keyList} from page)`)
    : rows;
  return sql`
    with page as materialized (
      select * from ${entries} as entry where address = any(${wanted.map(({ address }) => address)}::tid[])),
    live as materialized ${live}
    select address, step, operation, at, role, user_name, batch, ${row} from page
    union all
    select entry.address, state.step, null, null, null, null, null, ${listOf('state', liveColumns(tracked))}
    from page as entry
    left join lateral (select gain, transaction from ${later} order by step, gain limit 1) as following on true,
    lateral (
      (select ${row}, step, transaction from ${later} and gain < 1 order by step limit 2)
      union all
      select ${row}, null, null from live where ${ofRow}
      order by step limit 1
      -- One statement can delete and insert a key, and Postgres may record the insert first. The key then seems to have
      -- two rows after it, and the delete holds the older one.
      offset case when entry.gain = 1 and following.gain = -1 and following.transaction = entry.transaction
                  then ((select count(*) from live where ${ofRow}) - (select sum(gain) from ${later}) > 1)::integer
                  else 0 end) as state
    where entry.gain >= 0 and entry.step >= ${tracked.firstStep}
      -- Otherwise the row has left unrecorded, with its partition, and the state is that of a new row.
      and (following.gain is distinct from 1 or following.transaction = state.transaction)`;
}
