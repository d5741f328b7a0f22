import { type SqlTransaction, sql } from '@red/core';
import { isPrepared } from '@red/core/internal';

/**
 * Keeps the planner from scanning a table for the next statements, or lets it again. The stores of another table may
 * have changed the setting meanwhile, so `anew` sends it even if these have not.
 */
export type PlanByIndex = (wanted: boolean, anew?: 'anew') => void;

/** A table that was just loaded has no statistics, and the planner would scan it for a long list of keys. */
export function indexPlanning(tx: SqlTransaction): PlanByIndex {
  let byIndex = false;
  return (wanted, anew) => {
    if ((wanted !== byIndex || anew) && !isPrepared(tx))
      tx.query(sql`select set_config('enable_seqscan', ${wanted ? 'off' : null}, true)`);
    byIndex = wanted;
  };
}
