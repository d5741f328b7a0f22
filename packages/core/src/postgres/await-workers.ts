import type { SqlDatabase, SqlTransaction } from '../database/database.js';
import { type Fragment, sql, withLiterals } from '../sql/fragment.js';
import { citusIsPresent } from './citus.js';

// Citus commits on the coordinator first and on the workers a moment later. If a worker fails in between, it commits
// only after recovery. Until then CTL lists a run whose rows some shards do not show. So code that has read the
// coordinator waits for those commits before it reads the shards.

/** Citus recovers once a minute by default. */
const timeoutSeconds = 150;

export function awaitWorkersFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'await_workers');
}

/**
 * Creates the SQL function that waits until the workers have committed all that the coordinator has. It returns a
 * digest of those commits. If the next call passes that digest and there is no new commit, no worker is asked.
 */
export function createAwaitWorkers(tx: SqlTransaction): Promise<void> {
  const body = sql`
    declare
      commits text[];
      nodes integer[];
      digest text;
      silent text;
      behind text;
      deadline timestamptz := clock_timestamp() + make_interval(secs => ${timeoutSeconds});
      pause float8 := 0.002;
    begin
      if not (${citusIsPresent}) then return null; end if;
      select array_agg(gid order by gid), array_agg(distinct groupid) into commits, nodes from pg_dist_transaction;
      digest := encode(sha256(convert_to(commits::text, 'UTF8')), 'hex');
      if digest is null or digest = awaited then return digest; end if;
      set local citus.remote_task_check_interval = 1;
      loop
        select min(node_name || ':' || node_port) filter (where not success),
               min(node_name || ':' || node_port) filter (where string_to_array(result, ' ') && commits)
        into silent, behind
        from (select array_agg(nodename) as names, array_agg(nodeport) as ports,
                     array_agg($$select string_agg(gid, ' ') from pg_prepared_xacts$$::text) as questions
              from pg_dist_node where groupid = any(nodes) and noderole = 'primary' and isactive) asked,
             master_run_on_worker(names, ports, questions, true);
        if silent is not null then
          raise connection_failure using message = format('the worker %s does not answer', silent);
        elsif behind is null then
          return digest;
        elsif clock_timestamp() > deadline then
          raise connection_failure using message = format(
            'the worker %s has not finished an earlier commit; have recover_prepared_transactions() run', behind);
        end if;
        perform pg_sleep(pause);
        pause := least(pause * 2, 1);
      end loop;
    end`;
  return tx.script(sql`
    create function ${awaitWorkersFunction(tx.db)}(awaited text default null) returns text
    language plpgsql set search_path = pg_catalog, pg_temp as ${withLiterals(body)}`);
}

/** After this call, the shards show every commit that the transaction has seen on the coordinator. */
export async function awaitWorkers(tx: SqlTransaction): Promise<void> {
  const last = tx.db.slot('core/worker-commits', (): { digest: string | null } => ({ digest: null }));
  const [row] = await tx.query(sql`select ${awaitWorkersFunction(tx.db)}(${last.digest}) as digest`);
  last.digest = row?.digest ?? null;
}

/** Like `awaitWorkers`, but does nothing without Citus, or if the SQL function is not installed yet. */
export async function awaitAnyWorkers(tx: SqlTransaction): Promise<void> {
  const installed = sql`to_regproc(${withLiterals(awaitWorkersFunction(tx.db))}) is not null`;
  const found = await tx.query(sql`select 1 where ${citusIsPresent} and ${installed}`);
  if (found.length > 0) await awaitWorkers(tx);
}
