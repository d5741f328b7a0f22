import { randomBytes } from 'node:crypto';
import { type Fragment, identifier, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { blocked } from '../model/mirror-errors.js';
import { type Position, positionOf } from '../model/position.js';
import type { SourceTable } from '../model/source-table.js';
import { connectToSource, isBusyOrGone, type SourceConnection, sourceCodeOf } from './source-connection.js';
import { clockTime } from './transactions.js';

/** An open transaction that sees exactly the source's transactions that committed before `position`. */
export interface Snapshot {
  readonly connection: SourceConnection;
  readonly position: Position;
  /** The source's clock, a moment after that position. */
  readonly time: number;
}

export interface SnapshotOptions {
  /** The durable slot to create. Unset, a temporary one gives the snapshot and is dropped again. */
  readonly slot?: string | undefined;
  /** A new slot waits for each open transaction that has written. After this many milliseconds there is no snapshot. */
  readonly maxWait?: number | undefined;
  readonly signal: AbortSignal | undefined;
}

const noFreeSlot = '53400';

export const raiseSlots =
  'It has no free replication slot, and a mirror needs two. Raise max_replication_slots, and restart the server';

export async function openSnapshot(
  url: string,
  { slot, maxWait = 0, signal }: SnapshotOptions,
): Promise<Snapshot | undefined> {
  const connection = await connectToSource(url, 'queries', signal);
  let replication: SourceConnection | undefined;
  try {
    replication = await connectToSource(url, 'replication', signal);
    await replication.run(sql`set lock_timeout = ${maxWait}`);
    const name = slot ? identifier(slot) : raw(`red_snapshot_${randomBytes(8).toString('hex')} TEMPORARY`);
    const [created] = await replication.run(
      sql`CREATE_REPLICATION_SLOT ${name} LOGICAL pgoutput EXPORT_SNAPSHOT`,
    );
    await connection.run(
      sql`begin isolation level repeatable read read only; set transaction snapshot ${created?.snapshot_name as string}`,
    );
    const [clock] = await connection.query(sql`select ${clockTime} as time`);
    return {
      connection,
      position: positionOf(created?.consistent_point as string),
      time: Number(clock?.time),
    };
  } catch (error) {
    await connection.close();
    if (isBusyOrGone(error)) return undefined;
    throw sourceCodeOf(error) === noFreeSlot
      ? blocked(`The source can give no snapshot. ${raiseSlots}`)
      : error;
  } finally {
    await replication?.close();
  }
}

/** A partitioned table has no rows of its own. The children of any other table are mirrored by themselves. */
export function relationOf(table: SourceTable): Fragment {
  return sql`${raw(table.isPartitioned ? '' : 'only')} ${identifier(table.schema, table.name)}`;
}

/**
 * Keeps DDL and TRUNCATE from the tables, since an older snapshot finds no rows after those. False if a table is gone or
 * busy. It gives up before Postgres looks for a deadlock, which could end the application's migration instead.
 */
export async function lockTables({ connection }: Snapshot, tables: readonly SourceTable[]): Promise<boolean> {
  try {
    if (tables.length > 0)
      await connection.run(
        sql`set local lock_timeout = '500ms'; lock table ${join(tables.map(relationOf))} in access share mode`,
      );
    return true;
  } catch (error) {
    if (isBusyOrGone(error)) return false;
    throw error;
  }
}

/** Which of these partitions are empty. */
export async function emptyPartitions(source: SourceConnection, oids: readonly string[]): Promise<string[]> {
  if (oids.length === 0) return [];
  const rows = await source.query(
    sql`select oid from unnest(${oids}::oid[]) as oid where pg_relation_size(oid) = 0`,
  );
  return rows.map(({ oid }) => oid as string);
}
