import type { SqlDatabase } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { withoutErasedKeys } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { stampStatement } from '../storage/names.js';

/** An open batch: a set of writes that is counted, and can be undone, as one. */
export interface Batch {
  /** Its run group, and the value of `create_batch_id` and `update_batch_id`. */
  readonly id: number;
  /** The run within that group, for `getRun` and `reverseRun`. */
  readonly run: number;
  /** SQL that puts the rest of a transaction into the batch, on any connection and for any role. */
  readonly stamp: string;
}

/** How many rows a batch wrote in one table. */
export interface WriteCounts {
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
}

/** A batch's counts, by the qualified name of each table. */
export type BatchCounts = Record<string, WriteCounts>;

export const batchId = z.int32().positive();

export async function batchOf(
  db: SqlDatabase,
  run: { id: number; group: number },
  given: string | undefined,
): Promise<Batch> {
  const user = given && (await db.transaction((tx) => withoutErasedKeys(tx, given)));
  return { id: run.group, run: run.id, stamp: withLiterals(stampStatement(db, run.group, user)) };
}
