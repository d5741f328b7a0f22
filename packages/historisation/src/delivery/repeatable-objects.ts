import type { ChangeLog, ValueFormat } from '@red/core/internal';

/**
 * A change log whose objects can be made again at any time, without the database. A load reads it in place, like a
 * file, and so makes the next objects while Postgres writes.
 */
export class RepeatableObjects implements Iterable<object> {
  readonly changeLog: ChangeLog;
  readonly valueFormat: ValueFormat;

  constructor(
    readonly batches: () => Iterable<readonly object[]>,
    readonly facts: {
      readonly changeLog: ChangeLog;
      readonly valueFormat: ValueFormat;
      /** Every property that an object may have. */
      readonly header: readonly string[];
      readonly totalBytes: number;
      /** True if the objects of a key are in one batch. That only saves time, so it need not hold for every key. */
      readonly groupedByKey: boolean;
    },
  ) {
    this.changeLog = facts.changeLog;
    this.valueFormat = facts.valueFormat;
  }

  *[Symbol.iterator](): Iterator<object> {
    for (const batch of this.batches()) yield* batch;
  }
}
