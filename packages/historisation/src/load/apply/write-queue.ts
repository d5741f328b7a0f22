import { allowLateAwait } from '@red/core/internal';
import { sizes } from '../../model/sizes.js';
import type { Target } from '../admit/open-targets.js';
import type { GroupedBatch } from '../classify/group-by-key.js';
import type { ReadRecord } from '../parse/row-record.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { RecordTally } from '../tally/record-tally.js';
import type { RecordApplier } from './apply-records.js';
import { KeyOrder } from './key-order.js';
import { maxBatchBytes, regroup } from './record-batches.js';

/** The dated records of a delivery up to this size are gathered, since a key that is in two batches is written twice. */
const maxBytesToGather = 64 * 1024 * 1024;

/** Writes batches of records while the next ones are being read. Where many keys change, it writes them in key order. */
export class WriteQueue {
  readonly #running: Promise<void>[] = [];
  readonly #keyOrder = new KeyOrder();
  readonly #isFeed: boolean;
  readonly #isDated: boolean;
  readonly #isGrouped: boolean;
  readonly #datedBatchSize: number | undefined;
  readonly #maxBytes: number;
  #gathered = 0;
  #sortable = 0;

  constructor(
    { plan, extract: { totalBytes = Number.POSITIVE_INFINITY, groupedByKey = false } }: OpenLoad,
    private readonly target: Target,
    private readonly tally: RecordTally,
    private readonly applier: RecordApplier,
  ) {
    this.#isDated = plan.dateColumn !== undefined;
    // A mirror's process also holds the changes that it reads ahead.
    this.#maxBytes = plan.isCommitLog ? maxBatchBytes / 2 : maxBatchBytes;
    this.#isGrouped = groupedByKey;
    this.#datedBatchSize =
      totalBytes <= maxBytesToGather && !groupedByKey ? sizes.datedWriteBatch : undefined;
    this.#isFeed = Boolean(target.layout.ownValidity || plan.dateColumn || plan.sequenceColumn);
  }

  /** The number of records to gather for the next batch. Small batches spare the garbage collector. */
  batchSize(): number {
    if (this.#isGrouped) return sizes.groupedWriteBatch;
    if (this.#isFeed) return sizes.feedWriteBatch;
    return this.target.isFirstRun ? 4 * sizes.writeBatch : this.#sorts() ? sizes.sortBatch : sizes.writeBatch;
  }

  async run(
    batches: AsyncIterable<readonly ReadRecord[]>,
    groupByKey: (records: readonly ReadRecord[]) => Promise<GroupedBatch>,
  ): Promise<void> {
    try {
      for await (const records of regroup(
        batches,
        () => this.batchSize(),
        this.#datedBatchSize,
        this.#maxBytes,
      )) {
        // Two such batches would take too much memory, and each keeps the database busy by itself.
        if (this.#isDated && records.length > 2 * sizes.feedWriteBatch) await this.finished();
        // Some batches are written at once all the same, or the database would be idle until the end of the delivery.
        const sorts = this.#sorts() && ++this.#sortable % 6 !== 0;
        this.#gathered += records.length;
        if (sorts) await this.#putAside(await groupByKey(records));
        else await this.#start(async () => this.applier.apply(await groupByKey(records)));
      }
      await this.#writeInKeyOrder();
      await this.finished();
    } finally {
      // After a failure, a write to the in-memory adapter would otherwise land after the rollback.
      await Promise.allSettled(this.#running);
      await this.#keyOrder.close();
    }
  }

  /** Waits for the batches that are under way. */
  async finished(): Promise<void> {
    while (this.#running.length > 0) await this.#running.shift();
  }

  /** The keys of a first load are in order already, and a batch of dated records is large enough by itself. */
  #sorts(): boolean {
    const areMany = this.#gathered >= Math.max(sizes.sortBatch, this.tally.length / 8);
    return areMany && !this.target.isFirstRun && !this.#isDated;
  }

  /** With two batches under way, the database works on one while the other is being decided. */
  async #start(write: () => Promise<void>): Promise<void> {
    if (this.#running.length === 2) await this.#running.shift();
    this.#running.push(allowLateAwait(write()));
  }

  async #putAside({ single, byKey, keyless }: GroupedBatch): Promise<void> {
    this.#keyOrder.add(single);
    if (byKey.length + keyless.length > 0)
      await this.#start(() => this.applier.apply({ single: [], byKey, keyless }));
    if (this.#keyOrder.isFull) await this.#writeInKeyOrder();
  }

  async #writeInKeyOrder(): Promise<void> {
    await this.finished();
    for await (const records of regroup(this.#keyOrder.take(), () => sizes.sortBatch)) {
      const single = records.toSorted((left, right) => left.bsk - right.bsk);
      await this.#start(() => this.applier.apply({ single, byKey: [], keyless: [] }));
    }
  }
}
