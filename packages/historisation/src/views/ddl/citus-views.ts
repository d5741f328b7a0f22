import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { asSeparateStatements, hasCitus, raw, withLiterals } from '@red/core/internal';

/** Lets a mart's SQL join distributed tables on other columns than `bsk`. */
export const allowJoinsAcrossShards: Fragment = raw(`set local citus.enable_repartition_joins = on`);

/**
 * Gives a function that wraps a CREATE VIEW statement, so that the view stays on the coordinator. By default Citus
 * copies a view to the workers, and then refuses a new definition that reads a table of the coordinator. A view that
 * Citus has already copied, because a user's view needs it, is still updated on the workers.
 */
export async function viewPlacement(
  tx: SqlTransaction,
): Promise<(view: Fragment, statement: Fragment) => Fragment> {
  if (!(await hasCitus(tx))) return (_view, statement) => statement;
  return (view, statement) => {
    const isCopied = sql`exists (
      select from pg_dist_object where classid = 'pg_class'::regclass and objid = to_regclass(${withLiterals(view)}))`;
    return sql`
      ${asSeparateStatements([sql`perform set_config('citus.enable_ddl_propagation', ${isCopied}::text, true)`])};
      ${statement};
      set local citus.enable_ddl_propagation = on`;
  };
}
