import { type SqlTransaction, sql } from '@red/core';
import type { DomainObjects } from './domain-objects.js';

/** A rollback leaves the numbers that were reserved ahead unused. */
const batchesAhead = 16;
const maxAhead = 500_000;

/**
 * Keeps the sequence ahead of a writer that numbers keys itself. A UID is handed out only after the sequence has
 * passed it, so that a rollback cannot free it. The sequence is moved early, so the writer seldom has to wait.
 */
export class Reservation {
  readonly #tx: SqlTransaction;
  readonly #objects: DomainObjects;
  readonly #maxUid: number;
  #numbered = 0;
  #requested = 0;
  #confirmed = 0;
  #confirmation: Promise<unknown> = Promise.resolve();

  constructor(tx: SqlTransaction, objects: DomainObjects, maxUid: number) {
    this.#tx = tx;
    this.#objects = objects;
    this.#maxUid = maxUid;
  }

  async cover(lastUid: number, batchSize: number): Promise<void> {
    if (lastUid > this.#confirmed) await this.#confirmation;
    this.#numbered += batchSize;
    const ahead = Math.max(batchSize * batchesAhead, Math.min(this.#numbered, maxAhead));
    if (lastUid + ahead / 2 > this.#requested) this.moveTo(Math.min(lastUid + ahead, this.#maxUid));
    if (lastUid > this.#confirmed) await this.#confirmation;
  }

  /** Moving back returns numbers that were never handed out. */
  moveTo(uid: number): void {
    this.#requested = uid;
    const moved = this.#tx.query(sql`select setval(${this.#objects.sequenceClass}, ${uid})`);
    this.#confirmation = moved;
    moved.then(
      () => {
        this.#confirmed = uid;
      },
      // The transaction reports the failure.
      () => {},
    );
  }
}
