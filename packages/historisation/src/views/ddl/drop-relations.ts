import { type Fragment, RedError, type SqlTransaction, sql } from '@red/core';
import { advise, join, raw, remedy, withLiterals } from '@red/core/internal';

/**
 * Drops the relations that exist, and the functions with these signatures. If other objects depend on them, it fails with
 * `CHANGE_BLOCKED` and names those.
 */
export async function dropRelations(
  tx: SqlTransaction,
  kind: 'view' | 'table',
  relations: readonly Fragment[],
  functions: readonly Fragment[] = [],
): Promise<void> {
  if (relations.length + functions.length === 0) return;
  tx.limitLockWaits();
  await refuseBlockers(tx, relations, raw('true'), functions);
  if (functions.length > 0) await tx.script(sql`drop function if exists ${join(functions)}`);
  if (relations.length > 0) await tx.script(sql`drop ${raw(kind)} if exists ${join(relations)}`);
}

/** Fails if other objects depend on these relations or functions. `affected` is a condition on the `pg_depend` row `d`. */
export async function refuseBlockers(
  tx: SqlTransaction,
  relations: readonly Fragment[],
  affected: Fragment,
  functions: readonly Fragment[] = [],
): Promise<void> {
  const blockers = await tx.query<{ name: string }>(sql`
    with dropped (catalogue, id) as (
      select 'pg_class'::regclass::oid, to_regclass(name)::oid from unnest(${relations.map(withLiterals)}::text[]) name
      union all
      select 'pg_proc'::regclass::oid, to_regprocedure(name)::oid from unnest(${functions.map(withLiterals)}::text[]) name)
    select distinct coalesce(rule.ev_class::regclass::text, pg_describe_object(d.classid, d.objid, 0)) as name
    from pg_depend d
    left join pg_rewrite rule on d.classid = 'pg_rewrite'::regclass and rule.oid = d.objid
    where (d.refclassid, d.refobjid) in (table dropped) and d.deptype = 'n'
      and ${affected}
      and not exists (select from dropped where (catalogue, id) = ('pg_class'::regclass, rule.ev_class))
      and not exists (select from pg_depend own
                      where (own.classid, own.objid, own.refobjid) = (d.classid, d.objid, d.refobjid)
                        and own.deptype = 'a')
    order by 1`);
  if (blockers.length > 0) {
    const names = blockers.map(({ name }) => name);
    throw new RedError(
      'CHANGE_BLOCKED',
      advise`This change would break ${names.join(', ')}, which RED never drops. Nothing was changed. Drop them and create them again afterwards, or keep the shape of the views with a computed column or ${remedy.setting('exposeAs')}.`,
      { details: { blockers: names } },
    );
  }
}
