import { layers, type SqlTransaction } from '../database/database.js';
import { join, raw, sql } from './fragment.js';

const relationKinds = { tables: ['r', 'p', 'S'], views: ['v'], all: ['r', 'p', 'S', 'v'] } as const;

/**
 * Takes from the relations that `work` creates in the warehouse whatever the database's default privileges gave
 * away. A private schema is not enough: `pg_stats` shows values to anyone with a privilege on the table.
 */
export async function withoutDefaultPrivileges(
  tx: SqlTransaction,
  kind: keyof typeof relationKinds,
  work: () => Promise<void>,
): Promise<void> {
  const ours = sql`
    c.relkind = any(${relationKinds[kind]}::"char"[])
    and c.relnamespace in (select oid from pg_namespace where nspname = any(${layers.map(tx.db.schema)}::name[]))`;
  const [before] = await tx.query<{ relations: string }>(sql`
    select array(select c.oid from pg_class c where ${ours}) as relations
    from pg_default_acl limit 1`);
  await work();
  if (!before) return;

  const revocations = await tx.query<{ statement: string }>(sql`
    select distinct format('revoke all on %s from %s', c.oid::regclass,
                           case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end) as statement
    from pg_class c, aclexplode(c.relacl) acl
    where ${ours} and c.oid <> all(${before.relations}::oid[]) and acl.grantee <> c.relowner`);
  const statements = revocations.map(({ statement }) => raw(statement));
  if (statements.length > 0) await tx.script(join(statements, ';\n'));
}
