import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { allowJoinsAcrossShards } from '../ddl/citus-views.js';
import { attempt } from './attempt.js';
import type { StoredMart } from './stored-mart.js';

/** The reason why a mart cannot work on Citus, if there is one. `view` holds the mart's SQL. */
export async function problemOnShards(
  tx: SqlTransaction,
  view: Fragment,
  { inline }: Pick<StoredMart, 'inline'>,
): Promise<string | undefined> {
  const [distributed] = await tx.query(sql`
    with recursive used (relation) as (
      select ${withLiterals(view)}::regclass::oid
      union
      select d.refobjid
      from used
      join pg_rewrite rule on rule.ev_class = used.relation
      join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = rule.oid
                      and d.refclassid = 'pg_class'::regclass
    )
    select logicalrelid as name from pg_dist_partition join used on relation = logicalrelid order by 1 limit 1`);
  if (!distributed) return undefined;
  if (inline)
    return `it is inline, so it would run as the reader, who may not read the shards of ${distributed.name}`;

  tx.query(allowJoinsAcrossShards);
  tx.query(sql`set local citus.explain_distributed_queries = off`);
  const problem = await attempt(tx, sql`explain table ${view}`);
  return problem && `Citus cannot run it: ${problem}`;
}
