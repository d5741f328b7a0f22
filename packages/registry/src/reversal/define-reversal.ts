import { type Database, RedError, type Transaction } from '@red/core';
import { checkDatabase } from '@red/core/internal';
import { type RunCounts, type RunHandle, type RunInfo, reversalKind } from '../runs/model/run.js';

/** What a reversal's `reverse` function is asked to undo. */
export interface ReversalStep {
  readonly run: RunInfo;
  /** The run of kind `reversal` that records this step. */
  readonly by: RunHandle;
  /** The run's data is to be removed physically. */
  readonly purge: boolean;
  /** The run was reversed before, and only the purge is left to do. */
  readonly alreadyReversed: boolean;
}

/** How the runs of one kind are undone. */
export interface Reversal {
  /** A failed run of this kind may have left data, and so can be reversed too. */
  readonly undoesFailed?: boolean | undefined;
  /** Names for `tx.lock`. The locks of all runs in a cascade are taken before the first step, in sorted order. */
  locks?(run: RunInfo): readonly string[];
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that returns nothing must fit.
  reverse(tx: Transaction, step: ReversalStep): Promise<RunCounts | void>;
}

export function reversalsOf(db: Database): Map<string, Reversal> {
  return db.slot('registry/reversals', () => new Map(), { shared: true });
}

/** Tells this handle how to undo runs of a kind. The last definition wins. */
export function defineReversal(db: Database, kind: string, reversal: Reversal): void {
  checkDatabase(db);
  if (typeof kind !== 'string' || kind === reversalKind || typeof reversal?.reverse !== 'function') {
    throw new RedError(
      'INVALID_OPTIONS',
      "defineReversal() takes a kind other than 'reversal', and an object with a reverse function.",
    );
  }
  reversalsOf(db).set(kind, reversal);
}
