import { layers, type SqlTransaction } from '../database/database.js';
import { type Fragment, join, raw, sql } from './fragment.js';

/** As in `pg_class.relkind`, with `F` for a function. */
const objectKinds = { tables: ['r', 'p', 'S'], views: ['v'], all: ['r', 'p', 'S', 'v', 'F'] } as const;

/**
 * Takes from the objects that `work` creates in the warehouse whatever the database's default privileges gave away.
 * A private schema is not enough: `pg_stats` shows values to anyone with a privilege on the table.
 */
export async function withoutDefaultPrivileges(
  tx: SqlTransaction,
  kind: keyof typeof objectKinds,
  work: () => Promise<void>,
): Promise<void> {
  const [before] = await tx.query<{ objects: string }>(sql`
    select array(select oid from ${ownObjects(tx, kind)}) as objects
    where ${kind === 'all'} or exists (select from pg_default_acl)`);
  await work();
  if (!before) return;

  const revocations = await tx.query<{ statement: string }>(sql`
    select distinct format('revoke all on %s from %s', name,
                           case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end) as statement
    from ${ownObjects(tx, kind)}, aclexplode(entries) acl
    where oid <> all(${before.objects}::oid[]) and acl.grantee <> owner`);
  const statements = revocations.map(({ statement }) => raw(statement));
  if (statements.length > 0) await tx.script(join(statements, ';\n'));
}

function ownObjects({ db }: SqlTransaction, kind: keyof typeof objectKinds): Fragment {
  return sql`(
    select * from (
      select oid, relkind, relnamespace, oid::regclass::text, relowner, relacl from pg_class
      union all
      -- Everyone may execute a function unless that is revoked.
      select oid, 'F', pronamespace, 'routine ' || oid::regprocedure, proowner,
             coalesce(proacl, acldefault('f', proowner))
      from pg_proc
    ) object (oid, kind, schema, name, owner, entries)
    where kind = any(${objectKinds[kind]}::"char"[])
      and schema = any(array(select oid from pg_namespace where nspname = any(${layers.map(db.schema)}::name[])))
  ) own`;
}
