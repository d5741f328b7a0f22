import { setTimeout } from 'node:timers/promises';
import { RedError, sql } from '@red/core';
import type { SlotSize } from '../model/mirror-record.js';
import { type Position, positionOf } from '../model/position.js';
import { type SourceConnection, sourceCodeOf } from './source-connection.js';

export interface Slot extends SlotSize {
  /** Unset if the server has removed WAL that the slot needs. */
  readonly confirmed: Position | undefined;
}

/** A connection that has just ended holds its slot and its locks for a moment. */
const releaseWait = 3000;

export async function readSlot(source: SourceConnection, name: string): Promise<Slot | undefined> {
  const [row] = await source.query(sql`
    select pg_current_wal_lsn() - restart_lsn as held, safe_wal_size as spare,
           case when wal_status <> 'lost' and to_json(slot) ->> 'invalidation_reason' is null then confirmed_flush_lsn end as confirmed
    from pg_replication_slots as slot where slot_name = ${name} and database = current_database()`);
  return (
    row && {
      walBytes: Number(row.held ?? 0),
      spareBytes: row.spare ? Number(row.spare) : undefined,
      confirmed: row.confirmed ? positionOf(row.confirmed) : undefined,
    }
  );
}

/** Repeats work on a slot while an earlier connection still holds it. */
export async function onceReleased<T>(work: () => Promise<T>): Promise<T> {
  for (const start = performance.now(); ; await setTimeout(20)) {
    try {
      return await work();
    } catch (error) {
      if (sourceCodeOf(error) !== '55006' || performance.now() - start > releaseWait) throw error;
    }
  }
}

export async function dropSlot(source: SourceConnection, name: string): Promise<boolean> {
  const dropped = await onceReleased(() =>
    source.query(sql`
      select pg_drop_replication_slot(slot_name) from pg_replication_slots
      where slot_name = ${name} and database = current_database()`),
  );
  return dropped.length > 0;
}

/** Keeps any other process from this mirror until the connection ends. The slot cannot, since it is free during a snapshot. */
export async function lockMirror(source: SourceConnection, mirror: string, slot: string): Promise<void> {
  for (const start = performance.now(); performance.now() - start < releaseWait; await setTimeout(50)) {
    const [row] = await source.query(
      sql`select pg_try_advisory_lock(hashtextextended(${slot}, 0)) as locked`,
    );
    if (row?.locked === 't') return;
  }
  throw new RedError(
    'MIRROR_RUNNING',
    `Another process runs the mirror "${mirror}". Nothing was changed. Stop that one first.`,
  );
}
