import type { SqlTransaction } from '../database/database.js';
import { type Fragment, join, raw, sql, withLiterals } from '../sql/fragment.js';
import { rightsFunction } from './reader-rights.js';
import { lookupFunctions } from './rows-functions.js';

/**
 * Lets the roles that may select from these views, or just one of them, use `lookup` and those of RED's functions that
 * the views call. Postgres checks the reader's privilege for a function, also in a view.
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
      select distinct c.oid as view, acl.grantee
      from pg_class c, aclexplode(c.relacl) acl
      where c.oid = any(${views.map(withLiterals)}::regclass[]) and acl.grantee not in (0, c.relowner)
        and ${role === undefined ? raw('true') : sql`acl.grantee = to_regrole(quote_ident(${role}))`}
    ),
    needed (privilege, holders, grantee) as (
      select 'execute on function ' || p.oid::regprocedure, p.proacl, grantee
      from reader, pg_proc p
      where p.pronamespace in (select oid from pg_namespace where nspname in (${join((['psa', 'psv', 'apb'] as const).map(db.schema))}))
        and p.oid = any(${common}::regproc[]::oid[] || array(
              select d.refobjid from pg_rewrite rule
              join pg_depend d on (d.classid, d.objid, d.refclassid) = (rule.tableoid, rule.oid, 'pg_proc'::regclass)
              where rule.ev_class = reader.view))
      union all
      select format('usage on schema %I', nspname), nspacl, grantee from reader, pg_namespace where nspname = ${db.schema('psv')}
    )
    select format('grant %s to %s', privilege, string_agg(distinct grantee::regrole::text, ', ')) as statement
    from needed where grantee not in (select acl.grantee from aclexplode(holders) acl)
    group by privilege order by privilege`);
  const statements = missing.map(({ statement }) => raw(statement));
  if (statements.length > 0) await tx.script(join(statements, ';\n'));
}
