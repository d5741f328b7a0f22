import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import {
  asSeparateStatements,
  hasCitus,
  oneConnectionPerWorker,
  raw,
  withLiterals,
} from '@red/core/internal';
import { viewPlacement } from '../../../views/ddl/citus-views.js';
import { attempt } from '../../../views/marts/attempt.js';
import { idOf } from '../statistics/statistics-sql.js';
import { smallRunsIndex } from '../table-indexes.js';

// In version 1, `tsa.t` was a table with all staged records. It becomes `tsa.t_st`, and a view takes its name.

/** The view reads only the stored records, until the table's views are rebuilt at the end of the upgrade. */
export async function putStagingBehindView(tx: SqlTransaction, table: string): Promise<void> {
  const { db } = tx;
  const [view, stored] = [db.name('tsa', table), db.name('tsa', `${table}_st`)];
  const control = db.name('psa', `${table}_ctl`);
  await tx.script(oneConnectionPerWorker);
  const readers = await statementsOfReaders(tx, view);
  const blockIndexes = await tx.query<{ name: string }>(sql`
    select indexrelid::regclass as name from pg_index join pg_class c on c.oid = indexrelid
    where indrelid = ${idOf(view)} and relname ~ '_run_line_bsk_idx\\d*$'`);
  await tx.script(
    asSeparateStatements([
      sql`alter table ${control} add template jsonb, add excluded_keys int8multirange`,
      sql`alter table ${control} alter template set statistics 0, alter excluded_keys set storage external`,
      sql`alter table ${view} rename to ${identifier(`${table}_st`)}`,
      // Postgres names an index after its table.
      ...blockIndexes.flatMap(({ name }) => [
        sql`drop index ${raw(name)}`,
        sql`create index on ${stored} using brin (run, line, bsk) with (autosummarize = on)`,
        smallRunsIndex(stored),
      ]),
    ]),
  );
  const placed = await viewPlacement(tx);
  await tx.script(
    placed(view, sql`create view ${view} as select run, line, bsk, record, mentions from ${stored}`),
  );

  // Citus would copy the view to the workers along with its readers, where it could never read CTL.
  const onCoordinator = (await hasCitus(tx))
    ? (block: Fragment): Fragment =>
        sql`set local citus.enable_ddl_propagation = off; ${block}; set local citus.enable_ddl_propagation = on`
    : undefined;
  // What cannot be replaced, such as another role's view, goes on reading the stored records.
  for (const statement of readers) await attempt(tx, statement, onCoordinator);
}

/** Statements that make the views and functions which read a relation again, and so bind them to its name. */
async function statementsOfReaders(tx: SqlTransaction, relation: Fragment): Promise<Fragment[]> {
  const found = await tx.query<{ statement: string }>(sql`
    with reader as (select classid, objid from pg_depend where (refclassid, refobjid) = ('pg_class'::regclass, ${idOf(relation)}))
    select format('create or replace view %s %s as %s', c.oid::regclass,
                  'with (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid)) as statement
    from pg_rewrite r join pg_class c on c.oid = ev_class
    where (r.tableoid, r.oid) in (table reader) and relkind = 'v' and rulename = '_RETURN'
    union all
    select pg_get_functiondef(oid) from pg_proc where (tableoid, oid) in (table reader)`);
  return found.map(({ statement }) => raw(statement));
}

/**
 * Lets the roles that could read version 1's table read the view. It is a step of its own, because what a migration
 * creates loses all privileges at its end. A view that reads history has been rebuilt, and is left alone.
 */
export async function carryStagingPrivileges(tx: SqlTransaction, table: string): Promise<void> {
  const { db } = tx;
  const view = db.name('tsa', table);
  const grants = await tx.query<{ statement: string }>(sql`
    select format('grant select %s on %s to %s %s', held.columns, ${withLiterals(view)}::text,
                  case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end,
                  case when acl.is_grantable then 'with grant option' end) as statement
    from pg_class c,
         lateral (select c.relacl, ''
                  union all
                  select attacl, format('(%I)', attname) from pg_attribute where attrelid = c.oid) held (entries, columns),
         aclexplode(held.entries) acl
    where c.oid = ${idOf(db.name('tsa', `${table}_st`))} and acl.grantee <> c.relowner and privilege_type = 'SELECT'
      and not exists (select from pg_depend d join pg_rewrite r on (r.tableoid, r.oid) = (d.classid, d.objid)
                      where ev_class = ${idOf(view)} and refobjid = ${idOf(db.name('psa', table))})`);
  for (const { statement } of grants) await tx.script(raw(statement));
}
