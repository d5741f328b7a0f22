import { allowLateAwait } from '@red/core/internal';
import { sizes } from '../../model/sizes.js';
import type { Target } from '../admit/open-targets.js';
import type { ReadRecord } from '../parse/row-record.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { RecordTally } from '../tally/record-tally.js';
import { regroup } from './record-batches.js';

/** Writes batches of records while the next ones are being read. */
export class WriteQueue {
  readonly #running: Promise<void>[] = [];
  readonly #isFeed: boolean;
  #written = 0;

  constructor(
    { plan }: OpenLoad,
    private readonly target: Target,
    private readonly tally: RecordTally,
  ) {
    this.#isFeed = Boolean(target.layout.ownValidity || plan.dateColumn || plan.sequenceColumn);
  }

  /** The number of records to gather for the next batch. */
  batchSize(): number {
    // The more records of a key meet in one batch, the fewer are read twice.
    if (this.#isFeed) return sizes.maxWriteBatch;
    // Small batches spare the garbage collector. Large ones pay only where many stored keys share a page.
    const areFew = this.target.isFirstRun || this.#written < this.tally.length / 8;
    return areFew ? sizes.writeBatch : Math.min(sizes.writeBatch + 2 * this.#written, sizes.maxWriteBatch);
  }

  async run(
    batches: AsyncIterable<readonly ReadRecord[]>,
    write: (records: readonly ReadRecord[]) => Promise<void>,
  ): Promise<void> {
    try {
      for await (const records of regroup(batches, () => this.batchSize())) {
        this.#written += records.length;
        // With two batches under way, the database fetches for one while the other is being decided.
        if (this.#running.length === 2) await this.#running.shift();
        this.#running.push(allowLateAwait(write(records)));
      }
      await this.finished();
    } finally {
      // After a failure, a write to the in-memory adapter would otherwise land after the rollback.
      await Promise.allSettled(this.#running);
    }
  }

  /** Waits for the batches that are under way. */
  async finished(): Promise<void> {
    while (this.#running.length > 0) await this.#running.shift();
  }
}
