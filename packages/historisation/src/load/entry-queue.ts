import { allowLateAwait } from '@red/core/internal';
import { sizes } from '../model/sizes.js';
import type { Entry, RecordContext, RecordWriter } from './record-writer.js';

const maxLength = 32 * 1024 * 1024;

/** How many records are written together. */
function batchSizeOf({ plan, layout, isFirstRun }: RecordContext): number {
  // Where a key has several records, the more of them that meet in one batch, the fewer are read twice.
  if (layout.ownValidity || plan.dateColumn || plan.sequenceColumn) return sizes.feedWriteBatch;
  // Where nothing has to be looked up, small batches spare the garbage collector.
  return isFirstRun && layout.table.references.length === 0 ? sizes.recordsPerTurn : sizes.writeBatch;
}

class Batch {
  readonly entries: Entry[] = [];
  #length = 0;

  add(entry: Entry): void {
    this.entries.push(entry);
    this.#length += entry.text.length;
  }

  fills(size: number): boolean {
    return this.entries.length >= size || this.#length >= maxLength;
  }
}

/** Gathers the records that were read, sifts them, and has those that are left written while reading goes on. */
export class EntryQueue {
  readonly #context: RecordContext;
  readonly #records: RecordWriter;
  readonly #size: number;
  readonly #writing: Promise<void>[] = [];
  #unsifted = new Batch();
  #sifted = new Batch();

  constructor(context: RecordContext, records: RecordWriter) {
    this.#context = context;
    this.#records = records;
    this.#size = batchSizeOf(context);
  }

  get isFull(): boolean {
    // Rows that are only looked up in memory need not outlive a turn, and so never reach the old generation.
    const { storedRows, screen } = this.#context;
    return this.#unsifted.fills(storedRows && !screen ? 1 : this.#size);
  }

  get isWriting(): boolean {
    return this.#writing.length > 0;
  }

  add(entry: Entry): void {
    this.#unsifted.add(entry);
  }

  /** With `all`, nothing is kept for a later batch. */
  async handOver(all: boolean): Promise<void> {
    const { screen, stores } = this.#context;
    const { entries } = this.#unsifted;
    this.#unsifted = new Batch();
    // The screen must see what the batches before have written.
    if (screen) await this.#writing.shift();
    for (const entry of this.#records.notStored(await this.#records.screened(entries)))
      this.#sifted.add(entry);
    if (!all && !this.#sifted.fills(this.#size)) return;

    // With two batches under way, the database fetches for one while the other is being decided.
    if (this.#writing.length === 2) await this.#writing.shift();
    this.#writing.push(allowLateAwait(this.#records.writeNew(this.#sifted.entries).then(stores.keepUp)));
    this.#sifted = new Batch();
  }

  async finish(): Promise<void> {
    await this.handOver(true);
    await Promise.all(this.#writing);
  }

  /** In memory a batch that is still being written would otherwise land after the rollback. */
  async abandon(): Promise<void> {
    await Promise.allSettled(this.#writing);
  }
}
