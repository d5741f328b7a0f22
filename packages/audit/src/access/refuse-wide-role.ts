import { RedError, type SqlTransaction, sql } from '@red/core';

/** Default privileges may have given the role rights in `adm`, which only the missing USAGE holds back. */
export async function refuseWideRole(tx: SqlTransaction, role: string): Promise<void> {
  const schema = tx.db.schema('adm');
  const [exposed] = await tx.query(sql`
    select relname
    from pg_class
    where relnamespace = ${schema}::regnamespace and relkind in ('r', 'p', 'v')
      and has_table_privilege(${role}, oid, 'select, insert, update, delete, truncate, trigger')
      and not has_schema_privilege(${role}, relnamespace, 'usage')
    limit 1`);
  if (!exposed) return;
  throw new RedError(
    'ROLE_TOO_WIDE',
    `Letting ${JSON.stringify(role)} into ${schema} would open ${exposed.relname} to it, on which it has rights. ` +
      'Nothing was changed. Revoke those and the default privileges behind them, or use another role.',
    { details: { role } },
  );
}
