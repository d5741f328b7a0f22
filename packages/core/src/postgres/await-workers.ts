import type { SqlDatabase, SqlTransaction } from '../database/database.js';
import { type Fragment, sql, withLiterals } from '../sql/fragment.js';
import { citusIsPresent } from './citus.js';

// Citus commits on the coordinator first and on the workers afterwards: a moment later or, where a worker fails in
// between, once that is back and recovery has run. Meanwhile CTL lists a run whose rows some shards do not show. So
// whoever has read the coordinator waits for those commits before turning to the shards.

/** Citus recovers once a minute by default. */
const patienceSeconds = 150;

export function awaitWorkersFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'await_workers');
}

/**
 * The function returns once the workers have committed all that the coordinator has. It gives a digest of those
 * commits. A caller who passes that back next time saves asking the workers, unless there are new ones.
 */
export function createAwaitWorkers(tx: SqlTransaction): Promise<void> {
  const body = sql`
    declare
      commits text[];
      nodes integer[];
      digest text;
      silent text;
      behind text;
      deadline timestamptz := clock_timestamp() + make_interval(secs => ${patienceSeconds});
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

/** Later statements of the transaction see on the shards whatever it has seen committed on the coordinator. */
export async function awaitWorkers(tx: SqlTransaction): Promise<void> {
  const last = tx.db.slot('core/worker-commits', (): { digest: string | null } => ({
    digest: null,
  }));
  const [row] = await tx.query(sql`select ${awaitWorkersFunction(tx.db)}(${last.digest}) as digest`);
  last.digest = row?.digest ?? null;
}

/** The same, where it is not known whether the warehouse has any table, or any that is distributed. */
export async function awaitAnyWorkers(tx: SqlTransaction): Promise<void> {
  const installed = sql`to_regproc(${withLiterals(awaitWorkersFunction(tx.db))}) is not null`;
  const found = await tx.query(sql`select 1 where ${citusIsPresent} and ${installed}`);
  if (found.length > 0) await awaitWorkers(tx);
}
