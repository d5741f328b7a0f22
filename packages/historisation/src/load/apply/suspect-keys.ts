import { rowOf } from '../../model/records/row-bytes.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import type { Version } from '../../model/timeline/key-history.js';
import type { SameRow } from '../../model/timeline/revise-versions.js';
import { DatedRecord, type RowRecord } from '../parse/row-record.js';
import { KeySet } from '../tally/key-set.js';

/**
 * The keys that a load may have given a value which a check looks at. Most changes of a daily load end a key, or are in
 * other columns, and so cost those checks no query.
 */
export class SuspectKeys {
  readonly #keys = new KeySet();
  /** Unset if no check looks at single keys. */
  readonly #sameValues: SameRow | undefined;

  constructor(
    private readonly layout: RowLayout,
    private readonly date: string,
  ) {
    const { checks = [], references } = layout.table;
    const watched = checks.flatMap((check) => {
      if (check.kind === 'unique') return check.columns;
      return check.kind === 'references'
        ? (references.find(({ name }) => name === check.reference)?.columns ?? [])
        : [];
    });
    this.#sameValues = watched.length > 0 ? layout.sameIn(({ name }) => watched.includes(name)) : undefined;
  }

  add(bsk: number): void {
    this.#keys.add(bsk);
  }

  /** For records in a common case. They are whole rows, on which the rules have run already. */
  addChanged(records: readonly RowRecord[], versionOf: (bsk: number) => Version | undefined): void {
    const sameValues = this.#sameValues;
    if (!sameValues) return;
    for (const record of records) {
      const version = record instanceof DatedRecord ? undefined : versionOf(record.bsk);
      const coversAll = version && version.from <= this.date && version.to === this.layout.openEnd;
      if (!coversAll || !sameValues(version.row, rowOf(record))) this.#keys.add(record.bsk);
    }
  }

  toArray(): number[] {
    return this.#keys.toArray();
  }
}
