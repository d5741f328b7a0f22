import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';

/** Runs a statement with a mart's SQL in it. A failure must not end the transaction, so a block catches it. */
export function attempt(statement: Fragment): Fragment {
  const block = sql`
    begin
      execute ${withLiterals(statement)};
      perform set_config('red.mart_problem', '', true);
    exception when syntax_error_or_access_rule_violation or data_exception or feature_not_supported then
      perform set_config('red.mart_problem', sqlerrm, true);
    end`;
  return sql`do ${withLiterals(block)}`;
}

/** Why the last attempt failed, if it did. */
export async function problemOfAttempt(tx: SqlTransaction): Promise<string | undefined> {
  const [outcome] = await tx.query(sql`select current_setting('red.mart_problem') as problem`);
  return outcome?.problem || undefined;
}
