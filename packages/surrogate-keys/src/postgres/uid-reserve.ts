import { type SqlTransaction, sql } from '@red/core';
import { allowLateAwait } from '@red/core/internal';

/** How far the sequence is moved ahead. A rollback leaves those numbers unused. */
const batchesAhead = 64;
const maxAhead = 1_000_000;

/**
 * A UID is handed out only after the sequence has passed it, so that a rollback cannot free it. The sequence is moved
 * far ahead, because each move waits its turn behind the rows that are on their way to Postgres.
 */
export class UidReserve {
  readonly #firstUid: number;
  #lastUid: number;
  /** The value that the sequence was last asked to take, and the last one that it is known to have. */
  #requested: number;
  #confirmed: number;
  #confirmation: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly tx: SqlTransaction,
    private readonly sequenceClass: string,
    private readonly maxUid: number,
    lastUid: number,
  ) {
    this.#firstUid = lastUid + 1;
    this.#lastUid = this.#requested = this.#confirmed = lastUid;
  }

  get lastUid(): number {
    return this.#lastUid;
  }

  /** Takes the next numbers. They may be handed out once this resolves. */
  async take(count: number): Promise<void> {
    if (count === 0) return;
    this.#lastUid += count;
    const lastUid = this.#lastUid;
    if (lastUid > this.#confirmed) await this.#confirmation;
    const ahead = Math.min(Math.max(count * batchesAhead, lastUid - this.#firstUid), maxAhead);
    if (Math.min(lastUid + ahead / 2, this.maxUid) > this.#requested)
      this.#moveSequence(Math.min(lastUid + ahead, this.maxUid));
    if (lastUid > this.#confirmed) await this.#confirmation;
  }

  /** Moves the sequence back, which frees the numbers that were never taken. */
  release(): void {
    if (this.#requested > this.#lastUid) this.#moveSequence(this.#lastUid);
  }

  #moveSequence(uid: number): void {
    this.#requested = uid;
    const moved = this.tx.query(sql`select setval(${this.sequenceClass}, ${uid})`);
    this.#confirmation = allowLateAwait(
      moved.then(() => {
        this.#confirmed = uid;
      }),
    );
  }
}
