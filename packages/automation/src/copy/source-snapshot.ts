import { setTimeout } from 'node:timers/promises';
import {
  type Fragment,
  RedError,
  type SqlDatabase,
  type SqlQueries,
  type SqlTransaction,
  sql,
} from '@red/core';
import { join, raw, sqlStateOf, unlessCancelled } from '@red/core/internal';
import { installedLayers, withOwnObjects } from './own-objects.js';

const connectionTimeout = 30_000;
const retryDelay = 200;
/** A table is locked, or a table or schema has just been dropped. */
const lockedOrGone = ['55P03', '42P01', '3F000'];

/** Turns timeouts off, because a copy may take hours, and makes both sides read and write values in the same way. */
export async function copySettings(queries: SqlQueries): Promise<Fragment> {
  // The setting exists since Postgres 17. It is looked up beforehand, because a query in the source's transaction would
  // take the snapshot too early.
  const hasTimeout = await queries.query(sql`select 1 from pg_settings where name = 'transaction_timeout'`);
  return sql`
    ${raw(hasTimeout.length > 0 ? 'set local transaction_timeout = 0;' : '')}
    set local statement_timeout = 0;
    set local idle_in_transaction_session_timeout = 0;
    set local row_security = off;
    set local intervalstyle = postgres;
    set local standard_conforming_strings = on;
    set local check_function_bodies = off`;
}

async function relationsOf(db: SqlDatabase, queries: SqlQueries): Promise<string[]> {
  const rows = await queries.query<{ label: string }>(sql`
    ${withOwnObjects((await installedLayers(db, queries)).map(db.schema))}
    select label from relation where relkind in ('r', 'v') order by label`);
  return rows.map(({ label }) => label);
}

/**
 * Runs `work` in one snapshot of the warehouse. A table that is rewritten or truncated looks empty to earlier
 * snapshots, so all tables are locked first. If one is busy, it starts again instead of waiting, and cannot deadlock.
 */
export async function withSnapshot<T>(
  db: SqlDatabase,
  work: (tx: SqlTransaction) => Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T> {
  await awaitConnection(db, signal);
  const settings = await copySettings(db);
  for (;;) {
    const relations = await relationsOf(db, db);
    let locked = false;
    const outcome = await db
      .transaction(
        async (tx) => {
          await tx.script(sql`
            ${settings};
            lock ${join(relations.map(raw))} in access share mode nowait`);
          locked = (await relationsOf(db, tx)).every((label) => relations.includes(label));
          return locked ? { result: await work(tx) } : undefined;
        },
        { snapshot: true, signal },
      )
      .catch((error: unknown) => {
        if (locked || !lockedOrGone.includes(sqlStateOf(error) ?? '')) throw error;
      });
    if (outcome) return outcome.result;
    await unlessCancelled(setTimeout(retryDelay), signal);
  }
}

/**
 * Fails if the source gets no connection. If both sides share a pool of one, the copy would otherwise wait for ever.
 */
async function awaitConnection(db: SqlDatabase, signal: AbortSignal | undefined): Promise<void> {
  const timeout = AbortSignal.timeout(connectionTimeout);
  await db
    .transaction(() => {}, { signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]) })
    .catch((error: unknown) => {
      if (!timeout.aborted || signal?.aborted) throw error;
      throw new RedError(
        'DATABASE_BUSY',
        'The source gave no connection, and a copy needs one on each side. Nothing was changed. ' +
          'Let its other work end; a pool that both sides share needs two connections.',
      );
    });
}
