import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { adm, writingRole } from '../storage/names.js';
import { keyColumns } from '../storage/tracked-table.js';
import { belongs, keptAs, textsOf } from './owned-rows.js';
import { newValues, type PlannedErasure, subjectsOf } from './tracked-erasure.js';

/** A row that has also been somebody else's keeps its entries, blanked, so that their past can still be read. */
export async function eraseEntries(
  tx: SqlTransaction,
  erasure: PlannedErasure,
  unassigned: Fragment,
): Promise<number> {
  const { open, action, columns } = erasure;
  const { table, history, tracked, relation } = open;
  if (!history) return 0;
  const key = keyColumns(tracked);
  const keyOf = (side: 'r' | 'h'): Fragment =>
    textsOf(
      open,
      side,
      key.map(({ name }) => name),
    );
  const [ownRow, ownEntry] = [belongs(open, 'r', erasure), belongs(open, 'h', erasure)];
  const named = sql`row(${textsOf(open, 'h', columns)}) is not null`;
  const whollyOwned = sql`(${keyOf('h')}) in (
    (select ${keyOf('h')} from ${history} h where ${ownEntry} union select ${keyOf('r')} from ${table} r where ${ownRow})
    except select ${keyOf('h')} from ${history} h where ${named} and (${ownEntry}) is not true
    except select ${keyOf('r')} from ${table} r where (${ownRow}) is not true)`;
  const count = async (statement: Fragment): Promise<number> =>
    Number(
      (await tx.query(sql`with changed as (${statement} returning 1) select count(*) from changed`))[0]
        ?.count,
    );

  const values = newValues(erasure, 'h');
  const assignments = (linked: boolean): Fragment[] =>
    tracked.columns.flatMap(({ name, historyName, historyType, dropped }) => {
      // Nobody can say any more what a dropped column held, and a generated one may repeat a personal one.
      const unknown = action !== 'detach' && (dropped || relation.generated.includes(name));
      const value = unknown
        ? sql`null`
        : dropped || (!linked && columns.includes(name))
          ? undefined
          : values.get(name);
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
      select nextval(${withLiterals(adm(tx.db, 'history_step'))}), 1, clock_timestamp(), now(), pg_current_xact_id(),
             'delete', ${writingRole}, ${join(key.map(({ name, historyType }) => sql`${identifier('r', name)}::${raw(historyType)}`))}
      from ${table} r
      where ${ownRow} and (${keyOf('r')}) in (select ${keyOf('h')} from ${history} h)`);
  }
  if (columns.some((name) => keptAs(open, name) === undefined)) return changed;
  const { from, joined } = subjectsOf(erasure, 'h');
  return (
    changed +
    (await count(sql`update ${history} h set ${join(assignments(true))} from ${from} where ${joined}`))
  );
}
