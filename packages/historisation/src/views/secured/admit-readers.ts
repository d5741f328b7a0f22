import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { actAsFunction, hashMaskFunction } from './acting-reader.js';
import { ownerFunctionPattern } from './owner-functions.js';
import { rightsFunction } from './reader-rights.js';
import { lookupFunctions } from './rows-functions.js';

/**
 * Grants EXECUTE on the functions in PSV and on those that secured views call, because Postgres checks that privilege for
 * the reader even inside a view. It goes to `role`, or without it to all readers of these views and all earlier
 * readers. Every reader gets every function: an application's view may read a secured view on which the reader has no
 * grant, and that must give no rows instead of an error. Applications are readers of all views.
 */
export async function admitReaders(
  tx: SqlTransaction,
  views: readonly Fragment[],
  role?: string,
): Promise<void> {
  const { db } = tx;
  const common = [rightsFunction(db), db.name('apb', 'mart_rows'), ...lookupFunctions(db)].map(withLiterals);
  const missing = await tx.query<{ statement: string }>(sql`
    with application as (
      select acl.grantee from pg_proc p, aclexplode(p.proacl) acl
      where p.oid = ${withLiterals(actAsFunction(db))}::regproc and acl.grantee not in (0, p.proowner)
    ),
    reader as (
      select grantee from application
      union
      select acl.grantee
      from pg_class c, aclexplode(c.relacl) acl
      where c.oid = any(${views.map(withLiterals)}::regclass[]) and acl.grantee not in (0, c.relowner)
        and ${role === undefined ? raw('true') : sql`acl.grantee = to_regrole(quote_ident(${role}))`}
      union
      select acl.grantee from pg_proc p, aclexplode(p.proacl) acl
      where p.oid = ${withLiterals(rightsFunction(db))}::regproc and acl.grantee not in (0, p.proowner)
        and ${role === undefined}
    ),
    needed (privilege, holders, grantee) as (
      select 'execute on function ' || p.oid::regprocedure, p.proacl, grantee
      from reader, pg_proc p
      where p.oid = any(${common}::regproc[]::oid[] || array(
              select own.oid from pg_proc own join pg_namespace n on n.oid = own.pronamespace
              where nspname = ${db.schema('psa')} and own.proname ~ ${ownerFunctionPattern}
                 or nspname = ${db.schema('psv')}))
      union all
      select format('usage on schema %I', nspname), nspacl, grantee from reader, pg_namespace where nspname = ${db.schema('psv')}
      union all
      select format('usage on schema %I', nspname), nspacl, grantee from application, pg_namespace where nspname = ${db.schema('apv')}
      union all
      select 'select on ' || c.oid::regclass, relacl, grantee from application, pg_class c
      where c.oid = any(${views.map(withLiterals)}::regclass[])
      union all
      select 'execute on function ' || p.oid::regprocedure, proacl, grantee from application, pg_proc p
      where p.oid = ${withLiterals(hashMaskFunction(db))}::regproc
    )
    select format('grant %s to %s', privilege, string_agg(distinct grantee::regrole::text, ', ')) as statement
    from needed where grantee not in (select acl.grantee from aclexplode(holders) acl)
    group by privilege order by privilege`);
  const statements = missing.map(({ statement }) => raw(statement));
  if (statements.length > 0) await tx.script(join(statements, ';\n'));
}

/** Lets the roles that may execute `psa.act_as` query all secured views. Later views admit them by themselves. */
export async function admitApplications(tx: SqlTransaction): Promise<void> {
  const views = await tx.query<{ name: string }>(sql`
    select c.oid::regclass as name from pg_class c join pg_namespace n on n.oid = relnamespace
    where nspname in (${tx.db.schema('psv')}, ${tx.db.schema('apv')}) and relkind = 'v'`);
  await admitReaders(
    tx,
    views.map(({ name }) => raw(name)),
  );
}
