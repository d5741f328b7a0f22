import { setTimeout } from 'node:timers/promises';
import { sql } from '@red/core';
import { type Position, positionOf } from '../model/position.js';
import type { SourceConnection } from './source-connection.js';

/** The end of the source's WAL and its transactions, at a time of its clock. */
export interface WalEnd {
  readonly position: Position;
  readonly time: number;
  /** No transaction with a lower id is open. */
  readonly oldestOpen: bigint;
}

export const clockTime = sql`(extract(epoch from clock_timestamp())::numeric * 1000000)::bigint`;

/** The end of the WAL that is on disk, which is as far as a stream can come. */
export async function readWalEnd(source: SourceConnection): Promise<WalEnd> {
  const [row] = await source.query(sql`
    select ${clockTime} as time, pg_current_wal_flush_lsn() as position, pg_snapshot_xmin(pg_current_snapshot()) as oldest`);
  return {
    position: positionOf(row?.position as string),
    time: Number(row?.time),
    oldestOpen: BigInt(row?.oldest as string),
  };
}

/** An id after those of all transactions that have written so far. */
export async function nextTransaction(source: SourceConnection): Promise<bigint> {
  const [row] = await source.query(sql`select pg_current_xact_id() as id`);
  return BigInt(row?.id as string);
}

/** A position after every commit so far. An asynchronous commit is not on disk yet, so an empty message sends it there. */
export async function flushWal(source: SourceConnection): Promise<Position> {
  await source.query(sql`
    select set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, 'red', '')
    where pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()`);
  return (await readWalEnd(source)).position;
}

/** The WAL has a commit a moment before queries see it, and for longer if it waits for a standby. */
export async function waitUntilVisible(source: SourceConnection, transaction: number): Promise<void> {
  const holdsLock = sql`select from pg_locks where transactionid = ${transaction}::text::xid and mode = 'ExclusiveLock'`;
  while ((await source.query(holdsLock)).length > 0) await setTimeout(10);
}
