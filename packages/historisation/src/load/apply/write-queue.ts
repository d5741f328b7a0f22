import { allowLateAwait } from '@red/core/internal';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import { sizes } from '../../model/sizes.js';
import type { TableStores } from '../../store/stores.js';
import type { Target } from '../admit/open-targets.js';
import type { OpenLoad } from '../receive/open-load.js';
import { regroup } from './record-batches.js';

/** Writes batches of records while the next ones are being read. */
export class WriteQueue {
  readonly batchSize: number;
  readonly #stores: TableStores;
  readonly #running: Promise<void>[] = [];

  constructor({ plan }: OpenLoad, { layout, stores, isFirstRun }: Target) {
    const isFeed = layout.ownValidity || plan.dateColumn || plan.sequenceColumn;
    // Where nothing has to be looked up, small batches spare the garbage collector.
    const looksNothingUp = isFirstRun && layout.table.references.length === 0;
    this.batchSize = isFeed ? sizes.feedWriteBatch : looksNothingUp ? sizes.recordsPerTurn : sizes.writeBatch;
    this.#stores = stores;
  }

  async run(
    batches: AsyncIterable<readonly ParsedRecord[]>,
    write: (records: readonly ParsedRecord[]) => Promise<void>,
  ): Promise<void> {
    try {
      for await (const records of regroup(batches, this.batchSize)) {
        // With two batches under way, the database fetches for one while the other is being decided.
        if (this.#running.length === 2) await this.#running.shift();
        this.#running.push(allowLateAwait(write(records).then(this.#stores.keepUp)));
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
