import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { withoutErasedKeys } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { settingName } from '../storage/names.js';

export interface Batch {
  /** Its run group, and the value of `create_batch_id` and `update_batch_id`. */
  readonly id: number;
  /** The run within that group, for `getRun` and `reverseRun`. */
  readonly run: number;
  /** SQL that puts the rest of a transaction into the batch, on any connection and for any role. */
  readonly stamp: string;
}

export interface WriteCounts {
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
}

/** By the qualified name of the table. */
export type BatchCounts = Record<string, WriteCounts>;

export const batchId = z.int32().positive();

export function stampStatement(db: SqlDatabase, id: number, user: string | undefined): Fragment {
  return sql`select pg_catalog.set_config(${settingName(db, 'batch')}, ${id}, true), pg_catalog.set_config(${settingName(db, 'user_name')}, ${user ?? ''}, true)`;
}

export async function batchOf(
  db: SqlDatabase,
  run: { id: number; group: number },
  given: string | undefined,
): Promise<Batch> {
  const user = given && (await db.transaction((tx) => withoutErasedKeys(tx, given)));
  return { id: run.group, run: run.id, stamp: withLiterals(stampStatement(db, run.group, user)) };
}
