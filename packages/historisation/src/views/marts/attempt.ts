import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';

/**
 * Runs a statement that contains a mart's SQL, and returns Postgres's message if it fails. A DO block catches the error,
 * so the transaction goes on. `wrap` can put other statements around that block.
 */
export async function attempt(
  tx: SqlTransaction,
  statement: Fragment,
  wrap: (block: Fragment) => Fragment = (block) => block,
): Promise<string | undefined> {
  const block = sql`
    begin
      execute ${withLiterals(statement)};
      perform set_config('red.mart_problem', '', true);
    exception when syntax_error_or_access_rule_violation or data_exception or feature_not_supported then
      -- A role that may create nothing is at fault itself, whatever the statement says.
      if sqlstate = '42501' and not has_schema_privilege(${tx.db.schema('adm')}, 'create') then raise; end if;
      perform set_config('red.mart_problem', sqlerrm, true);
    end`;
  await tx.script(wrap(sql`do ${withLiterals(block)}`));
  const [outcome] = await tx.query(sql`select current_setting('red.mart_problem') as problem`);
  return outcome?.problem || undefined;
}
