import type { SqlTransaction } from '../database/database.js';
import { RedError } from '../red-error.js';
import { type Fragment, join, raw, sql, withLiterals } from '../sql/fragment.js';

/** A condition that holds in a database with Citus. */
export const citusIsPresent: Fragment = raw(`to_regclass('pg_catalog.pg_dist_node') is not null`);

export async function hasCitus(tx: SqlTransaction): Promise<boolean> {
  return tx.db.engine === 'server' && (await tx.query(sql`select 1 where ${citusIsPresent}`)).length > 0;
}

/**
 * Citus refuses to change a schema, a function or their privileges in a transaction that has reached a worker over
 * several connections. Without Citus this setting means nothing.
 */
export const oneConnectionPerWorker: Fragment = raw(`set local citus.multi_shard_modify_mode = 'sequential'`);

/** Wraps DDL in a DO block. Otherwise Citus sends the shards the whole script for each statement in it. */
export function asSeparateStatements(statements: readonly Fragment[]): Fragment {
  const lines = statements.map((statement) => sql`${statement};`);
  return sql`do ${withLiterals(sql`begin ${join(lines, '\n')} end`)}`;
}

/** Runs a query that gives one value on every worker, in sessions of their own. NULL comes back as an empty string. */
export async function askWorkers(
  tx: SqlTransaction,
  query: Fragment,
): Promise<{ worker: string; answer: string }[]> {
  const answers = await tx.query<{ worker: string; success: string; answer: string }>(sql`
    select nodename || ':' || nodeport as worker, success, result as answer
    from run_command_on_workers(${withLiterals(query)}) order by 1`);
  const failed = answers.find(({ success }) => success !== 't');
  if (!failed) return answers;
  throw new RedError(
    'CONNECTION_FAILED',
    `The worker ${failed.worker} did not answer (${failed.answer}). Nothing was changed; try again.`,
  );
}

/** Revokes what each worker's own default privileges have granted on its copies or shards of these new objects. */
export async function revokeWorkersDefaults(
  tx: SqlTransaction,
  kind: 'schema' | 'table',
  objects: readonly Fragment[],
): Promise<void> {
  const answers = await askWorkers(
    tx,
    sql`select string_agg(distinct case when grantee = 0 then 'public' else grantee::regrole::text end, ', ')
        from pg_default_acl, aclexplode(defaclacl)
        where defaclrole = to_regrole(quote_ident(current_user)) and grantee <> defaclrole
          and defaclobjtype = ${kind === 'schema' ? 'n' : 'r'}`,
  );
  for (const { answer: grantees } of answers.filter(({ answer }) => answer !== ''))
    await tx.script(sql`revoke all on ${raw(kind)} ${join(objects)} from ${raw(grantees)}`);
}
