import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { adm } from '../storage/names.js';
import { historyOf, type Tracked } from '../storage/tracked-table.js';

/** A role that may execute this function gets the history of tables that are tracked later. */
export const readerMark = 'reads_history';

/** History has every row and column, so a role that sees only some of a table gets none of it. */
function seesWhole(role: Fragment, relation: Fragment): Fragment {
  return sql`exists (select from pg_class seen where seen.oid = ${relation} and not seen.relrowsecurity
                     and has_table_privilege(${role}, seen.oid, 'select'))`;
}

/**
 * A query for each privilege that a role needs to read history, with the present ACL of its object as `entries`. It has
 * no rows if audit is not installed. It names no table of RED's, since those may be missing: a table's history is found
 * through its trigger, and the index that has the same number. To revoke, it lists all history tables, since the role
 * may no longer see some of those that it was given.
 */
export function historyPrivileges(db: SqlDatabase, role: string, verb: 'grant' | 'revoke'): Fragment {
  const inSchema = (layer: 'adm' | 'history'): Fragment =>
    sql`(select oid from pg_namespace where nspname = ${db.schema(layer)})`;
  return sql`
    select * from (
      select 'schema' as kind, quote_ident(nspname) as object, 'USAGE' as privilege, '' as columns, nspacl as entries
      from pg_namespace where oid in (${inSchema('adm')}, ${inSchema('history')})
      union all
      select case relkind when 'S' then 'sequence' else 'table' end, format('%s.%I', relnamespace::regnamespace, relname),
             'SELECT', '', relacl
      from pg_class
      where relnamespace = ${inSchema('adm')}
              and relname in ('red_migration', 'tracked_table', 'tracked_column', 'history_step')
         or ${verb === 'revoke'}::boolean and relnamespace = ${inSchema('history')} and relkind = 'r'
         or oid = any(array(
              select indrelid
              from pg_trigger join pg_proc p on p.oid = tgfoid
              join pg_class i on relname = replace(proname, 'capture_', 'red_history_key_') and relnamespace = ${inSchema('history')}
              join pg_index on indexrelid = i.oid
              where pronamespace = ${inSchema('adm')} and tgname in ('red_insert', 'red_write') and tgparentid = 0
                and ${seesWhole(sql`${role}::name`, sql`tgrelid`)}))
      union all
      select 'routine', oid::regprocedure::text, 'EXECUTE', '', proacl
      from pg_proc
      where pronamespace = ${inSchema('adm')} and proname in (${readerMark}, 'origin', 'columns_of', 'run_batch')
    ) as history
    where exists (select from pg_proc where pronamespace = ${inSchema('adm')} and proname = ${readerMark})`;
}

/** Lets the roles that read history read this table's, if they see the table. */
export async function grantHistoryToReaders(tx: SqlTransaction, tracked: Tracked): Promise<void> {
  if (tracked.historyName === null) return;
  const history = historyOf(tx.db, tracked);
  const readers = await tx.query<{ role: string }>(sql`
    select grantee::regrole as role
    from pg_proc, aclexplode(proacl), ${adm(tx.db, 'tracked_table')} as t, pg_class as h
    where pg_proc.oid = to_regproc(${withLiterals(adm(tx.db, readerMark))}) and grantee not in (0, proowner)
      and t.id = ${tracked.id} and h.oid = ${withLiterals(history)}::regclass and pg_has_role(h.relowner, 'usage')
      and ${seesWhole(sql`grantee`, sql`t.relation`)} and not has_table_privilege(grantee, h.oid, 'select')`);
  for (const { role } of readers) await tx.script(sql`grant select on ${history} to ${raw(role)}`);
}
