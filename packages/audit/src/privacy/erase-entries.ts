import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { stepSequence, writingRole } from '../storage/names.js';
import { queryText } from '../storage/query-value.js';
import { keyColumns } from '../storage/tracked-table.js';
import { belongs, historyNameOf, keyTextsOf, type Side, textsOf } from './owned-rows.js';
import { forOwners, type NewValues, type TrackedErasure } from './tracked-erasure.js';

/**
 * Erases the owners' history entries, and gives their number. If a row has also had another owner, its entries are
 * blanked and not deleted, so that the other owner's past can still be read.
 */
export async function eraseEntries(
  tx: SqlTransaction,
  erasure: TrackedErasure,
  values: NewValues,
  unassigned: Fragment,
): Promise<number> {
  const { open, action, columns } = erasure;
  const { table, history, tracked, relation } = open;
  if (!history) return 0;
  const key = keyColumns(tracked);
  const keyOf = (side: Side): Fragment => keyTextsOf(open, side);
  const [ownRow, ownEntry] = [belongs(open, 'r', erasure), belongs(open, 'h', erasure)];
  const named = sql`row(${textsOf(open, 'h', columns)}) is not null`;
  const whollyOwned = sql`(${keyOf('h')}) in (
    (select ${keyOf('h')} from ${history} h where ${ownEntry} union select ${keyOf('r')} from ${table} r where ${ownRow})
    except select ${keyOf('h')} from ${history} h where ${named} and (${ownEntry}) is not true
    except select ${keyOf('r')} from ${table} r where (${ownRow}) is not true)`;
  const count = async (change: Fragment): Promise<number> =>
    Number(await queryText(tx, sql`with changed as (${change} returning 1) select count(*) from changed`));

  const assignments = (withReference: boolean): Fragment[] =>
    tracked.columns.flatMap(({ name, historyName, historyType, dropped }) => {
      // A dropped column may have been personal, and a generated one may repeat a personal value.
      if (action !== 'detach' && (dropped || relation.generated.includes(name)))
        return sql`${identifier(historyName)} = null::${raw(historyType)}`;
      const value = dropped || (!withReference && columns.includes(name)) ? undefined : values.get(name);
      return value ? sql`${identifier(historyName)} = ${value}::${raw(historyType)}` : [];
    });

  let changed = 0;
  if (action === 'delete') changed += await count(sql`delete from ${history} h where ${whollyOwned}`);
  if (assignments(false).length > 0)
    changed += await count(sql`update ${history} h set ${join(assignments(false))} where ${unassigned}`);
  if (action === 'delete' && tracked.hasHistory) {
    tx.query(sql`
      insert into ${history} (history_step, history_position, history_at, history_began, history_transaction,
                              history_operation, history_role, ${join(key.map(({ historyName }) => identifier(historyName)))})
      select nextval(${stepSequence(tx.db)}), 1, clock_timestamp(), now(), pg_current_xact_id(),
             'delete', ${writingRole}, ${join(key.map(({ name, historyType }) => sql`${identifier('r', name)}::${raw(historyType)}`))}
      from ${table} r
      where ${ownRow} and (${keyOf('r')}) in (select ${keyOf('h')} from ${history} h)`);
  }
  if (columns.some((name) => historyNameOf(open, name) === undefined)) return changed;
  const update = sql`update ${history} h set ${join(assignments(true))} ${forOwners(erasure, 'h')}`;
  return changed + (await count(update));
}
