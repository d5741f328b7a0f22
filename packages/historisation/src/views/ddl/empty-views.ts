import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { viewPlacement } from './citus-views.js';

/** A subquery for a select list of NULLs, with the names, types and collations of the view that has this OID. */
export function nullColumnsOf(oid: Fragment): Fragment {
  return sql`(
    select string_agg(format('null::%s %s as %I', format_type(atttypid, atttypmod),
                             'collate ' || nullif(attcollation, 0)::regcollation, attname), ', ' order by attnum)
    from pg_attribute where attrelid = ${oid} and attnum > 0)`;
}

/**
 * Replaces those of the views that exist with views that have the same columns and no rows. They then depend on no
 * table, so tables can be changed until the views are installed again. The last view is locked first, as a reader locks
 * a view before what it reads.
 */
export async function emptyViews(tx: SqlTransaction, views: readonly Fragment[]): Promise<void> {
  if (views.length === 0) return;
  tx.limitLockWaits();
  const placed = await viewPlacement(tx);
  const found = await tx.query<{ name: string; statement: string }>(sql`
    select name, format('create or replace view %s %s as select %s where false', name,
                        'with (' || array_to_string(reloptions, ', ') || ')', ${nullColumnsOf(raw('c.oid'))}) as statement
    from unnest(${views.map(withLiterals)}::text[]) with ordinality given (name, position)
    join pg_class c on c.oid = to_regclass(name)
    order by position desc`);
  const statements = found.map(({ name, statement }) => placed(raw(name), raw(statement)));
  if (statements.length > 0) await tx.script(join(statements, ';\n'));
}
