import { type Fragment, raw } from './fragment.js';

/**
 * A condition on the rows of a query's one table: this transaction has not written the row, so no rollback can take it
 * away. It may be false for a row that was committed after this transaction's first write.
 */
export const isCommittedRow: Fragment = raw(
  '(pg_catalog.age(xmin) > 0 or pg_catalog.pg_current_xact_id_if_assigned() is null)',
);
