import { type SqlTransaction, sql } from '@red/core';
import { type ColumnIdentity, isSameColumn } from '../model/match-columns.js';
import { isWrite } from '../storage/history-indexes.js';
import { liveColumns } from '../storage/tracked-table.js';
import type { OpenTable } from './owned-rows.js';

/** For each column of a link, those that it has replaced, oldest first. */
export type FormerColumns = readonly (readonly ColumnIdentity[])[];

/** Whether the table has had another primary key. Values from before may then mean other rows than they do now. */
export function hasHadOtherKey({ tracked }: OpenTable): boolean {
  return Number(tracked.firstStep) > 1;
}

/** Makes entries that have no value in a link's columns answer with that of the dropped columns before them. */
export function withFormerColumns(
  open: OpenTable,
  columns: readonly string[],
  former: FormerColumns,
): OpenTable {
  const dropped = open.tracked.columns.filter((column) => column.dropped);
  const fallbacks = new Map(open.fallbacks);
  for (const [index, name] of columns.entries()) {
    const found = (former[index] ?? []).flatMap((each) =>
      dropped.filter((column) => isSameColumn(column, each)),
    );
    if (found.length > 0) fallbacks.set(name, found.toReversed());
  }
  return { ...open, fallbacks };
}

/** Whether history has entries from before these columns, which a dropped column may have given to a person. */
export async function hasEntriesBefore(
  tx: SqlTransaction,
  open: OpenTable,
  columns: readonly string[],
): Promise<boolean> {
  const { history, tracked, fallbacks } = open;
  if (!history || !tracked.columns.some(({ dropped }) => dropped)) return false;
  const [first] = await tx.query<{ step: string }>(sql`
    select history_step as step from ${history} where ${isWrite} order by history_at limit 1`);
  const addedAt = (name: string): number =>
    Number(
      liveColumns(tracked).find((column) => column.name === name)?.addedStep ?? Number.POSITIVE_INFINITY,
    );
  return columns.some((name) => first && !fallbacks?.has(name) && Number(first.step) < addedAt(name));
}
