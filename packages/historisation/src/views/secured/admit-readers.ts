import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { rightsFunction } from './reader-rights.js';
import { lookupFunctions } from './rows-functions.js';

/**
 * Lets the roles that may select from these views, or just one of them, use `lookup` and the functions that secured views
 * call. Postgres checks the reader's privilege for a function, also in a view. Every reader gets them all, since a view
 * of the application's may read a secured view on which they have no grant, and that is to come back empty.
 */
export async function admitReaders(
  tx: SqlTransaction,
  views: readonly Fragment[],
  role?: string,
): Promise<void> {
  const { db } = tx;
  const common = [rightsFunction(db), db.name('apb', 'mart_rows'), ...lookupFunctions(db)].map(withLiterals);
  const missing = await tx.query<{ statement: string }>(sql`
    with reader as (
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
              select computed.oid from pg_proc computed join pg_namespace n on n.oid = computed.pronamespace
              where nspname = ${db.schema('psa')} and computed.proname ~ '^computed_[0-9a-f]{16}_[0-9a-f]{16}$'))
      union all
      select format('usage on schema %I', nspname), nspacl, grantee from reader, pg_namespace where nspname = ${db.schema('psv')}
    )
    select format('grant %s to %s', privilege, string_agg(distinct grantee::regrole::text, ', ')) as statement
    from needed where grantee not in (select acl.grantee from aclexplode(holders) acl)
    group by privilege order by privilege`);
  const statements = missing.map(({ statement }) => raw(statement));
  if (statements.length > 0) await tx.script(join(statements, ';\n'));
}
