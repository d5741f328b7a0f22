import { createHash } from 'node:crypto';
import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';

// Some secured views call functions of their own in PSA, which run as the owner. Their names are `computed_` or
// `rows_`, a digest of the table or mart, and a digest of their own.

export const ownerFunctionPattern = '^(computed|rows)_[0-9a-f]{16}_[0-9a-f]{16}$';

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** Drops the functions whose names start with the prefix, except `kept`. Call it when no view uses them any more. */
export async function dropOwnerFunctions(
  tx: SqlTransaction,
  prefix: string,
  kept: readonly Fragment[],
): Promise<void> {
  const unused = await tx.query<{ name: string }>(sql`
    select p.oid::regprocedure as name from pg_proc p join pg_namespace n on n.oid = pronamespace
    where nspname = ${tx.db.schema('psa')} and starts_with(proname, ${prefix})
      and p.oid <> all(${kept.map(withLiterals)}::regproc[])`);
  for (const { name } of unused) await tx.script(sql`drop function ${raw(name)}`);
}
