import { isDeepStrictEqual } from 'node:util';
import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { userColumns } from '../storage/audit-fields.js';
import { adm } from '../storage/names.js';
import { historyOf, type Tracked, type TrackedRelation } from '../storage/tracked-table.js';

/**
 * If no audit field names a user when tracking starts, then each user in them has an entry in history, and an erasure
 * finds their rows by index. That holds until the table's `periods` change, so this notes those in `attributed_in`.
 */
export async function noteAttribution(
  tx: SqlTransaction,
  before: Tracked,
  { relation, tracked }: TrackedRelation,
): Promise<void> {
  const choiceOf = ({ hasFields, hasHistory, fieldNames }: Tracked): unknown[] => [
    hasFields,
    hasHistory,
    fieldNames,
  ];
  if (isDeepStrictEqual(choiceOf(before), choiceOf(tracked)) || !tracked.hasHistory) return;
  const namesUser = (from: Fragment, columns: readonly string[]): Fragment => {
    const tests = columns.map((name) => sql`${identifier(name)} is not null`);
    return sql`exists (select from ${from} where ${join([sql`false`, ...tests], ' or ')})`;
  };
  const { live, history } = userColumns(tracked);
  await tx.query(sql`
    update ${adm(tx.db, 'tracked_table')}
    set attributed_in = case when not row_security_active(relation::oid) and not ${namesUser(raw(relation.label), live)}
                              and not ${namesUser(historyOf(tx.db, tracked), history)} then periods end
    where id = ${tracked.id}`);
}
