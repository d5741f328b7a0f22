import type { SqlDatabase } from '../database/database.js';
import { RedError } from '../red-error.js';
import { type Fragment, raw, sql } from '../sql/fragment.js';
import { lockNotAvailable } from './lock-waits.js';

const pollMilliseconds = 60;

/** A session that blocks DDL on a table. Autovacuum and prepared transactions have no user. */
export interface Blocker {
  readonly pid: number;
  readonly user: string | undefined;
  readonly application: string | undefined;
  readonly relation: string | undefined;
}

/** `sessions` selects `pid` and `relation`. The sessions' SQL is left out, since it can quote a row. */
async function describeSessions(db: SqlDatabase, sessions: Fragment): Promise<Blocker[]> {
  const rows = await db.query(sql`
    select pid, usename, application_name,
           (select relnamespace::regnamespace || '.' || quote_ident(relname)
            from pg_catalog.pg_class where oid = relation) as relation
    from (${sessions}) sessions left join pg_catalog.pg_stat_activity using (pid)
    order by pid limit 20`);
  return rows.map((row) => ({
    pid: Number(row.pid),
    user: row.usename ?? undefined,
    application: row.application_name || undefined,
    relation: row.relation ?? undefined,
  }));
}

/**
 * Polls on another connection for the sessions that block `pid`, because Postgres names them only during the wait.
 * Returns a function that stops the polling.
 */
export function watchBlockers(
  db: SqlDatabase,
  pid: string,
  found: (blockers: Blocker[]) => void,
): () => void {
  const blocking = sql`
    select distinct unnest(pg_blocking_pids(pid)) as pid, relation
    from pg_catalog.pg_locks where pid = ${pid}::integer and not granted`;
  let stopped = false;
  async function poll(): Promise<void> {
    if (stopped) return;
    const blockers = await describeSessions(db, blocking).catch(() => []);
    if (blockers.length > 0) found(blockers);
    else setTimeout(poll, pollMilliseconds).unref();
  }
  setTimeout(poll, pollMilliseconds).unref();
  return () => {
    stopped = true;
  };
}

/** All sessions that have a table or a view open. Used if `watchBlockers` got no connection in time. */
export function possibleBlockers(db: SqlDatabase): Promise<Blocker[]> {
  return describeSessions(
    db,
    sql`select pid, max(relation) as relation
        from pg_catalog.pg_locks join pg_catalog.pg_class c on c.oid = relation
        where granted and pid is distinct from pg_backend_pid() and relkind in ('r', 'p', 'v')
          and relnamespace <> 'pg_catalog'::regnamespace
          and database = (select oid from pg_catalog.pg_database where datname = current_database())
        group by pid`,
  );
}

/**
 * Autovacuum gives way only to a session that has waited for `deadlock_timeout`, and DDL that waited so long would
 * block readers. So this waits for a weaker lock, which also stops autovacuum and blocks no reader or writer.
 */
export async function interruptAutovacuum(
  db: SqlDatabase,
  blockers: readonly Blocker[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const relation = blockers.find(({ pid, user }) => pid > 0 && user === undefined)?.relation;
  if (!relation) return;
  const wait = sql`
    select set_config('lock_timeout', (setting::integer + 500)::text, true)
    from pg_settings where name = 'deadlock_timeout';
    lock table only ${raw(relation)} in share update exclusive mode`;
  // If this fails, so does the next attempt at the change, which reports it.
  await db.transaction((tx) => tx.script(wait), { signal }).catch(() => {});
}

function nameOf({ pid, user, application, relation }: Blocker): string {
  const who = user ? `user ${JSON.stringify(user)}` : 'autovacuum';
  const client = application ? `, ${JSON.stringify(application)}` : '';
  const session = pid > 0 ? `process ${pid} (${who}${client})` : 'a prepared transaction';
  return relation ? `${session} on ${relation}` : session;
}

export function changeTimedOut(seconds: number, blockers: readonly Blocker[], isCertain: boolean): RedError {
  const names = blockers.map(nameOf).join(', ') || 'transactions that have ended since';
  return new RedError(
    'LOCK_TIMEOUT',
    `A table or view could not be changed, because it stayed in use for ${seconds} seconds. ` +
      `${isCertain ? 'The change was blocked by' : 'The blocker is among'} ${names}. ` +
      'Nothing was changed. Let that transaction end, or end it with pg_terminate_backend(), then try again.',
    { details: { sqlState: lockNotAvailable, blockers } },
  );
}
