import { nullField } from '@red/core/internal';
import { feedColumns, placesInHeader } from '../../model/table/column-names.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { overlay } from '../../model/timeline/intervals.js';
import type { Revision } from '../../model/timeline/key-history.js';
import type { ClassifiedKey } from '../classify/classify-records.js';
import type { OpenLoad } from '../receive/open-load.js';

/** Watches for stored values that a delivery replaces although its sender may not have meant that. */
export class LostValues {
  readonly #table: StoredTable;
  /** The positions of the optional columns that a delta has in no record. */
  readonly #lacking: readonly number[];
  /** For each key, those of them in which it loses a value. */
  readonly #wiped = new Map<number, number[]>();
  /** The latest record so far that has reached history, and what its key's records did there. */
  #lastOrdinal = 0;
  #lastRevision: (() => Revision) | undefined;

  constructor({ plan, extract, cursorReading }: OpenLoad, table: StoredTable) {
    this.#table = table;
    // A poll and the replay of a full delivery's rejects are known to bring whole rows.
    const mayBePartial = plan.mode === 'delta' && !cursorReading && !plan.partial && !plan.completesFull;
    // A replay has only some records of its original, whose header is in `ignoredNames`.
    const places = placesInHeader(table, plan.domain, [...extract.header, ...(plan.ignoredNames ?? [])]);
    const fed = feedColumns(table, plan);
    this.#lacking = table.columns.flatMap((column, position) =>
      mayBePartial && places[position] === -1 && !column.retired && fed.includes(column) ? position : [],
    );
  }

  /** True if a key with such a revision may lose a value, so that `observe` has to see each one. */
  mustObserve({ closed }: Revision): boolean {
    return this.#lacking.length > 0 && closed.length > 0;
  }

  observeLast(ordinal: number, revision: () => Revision): void {
    if (ordinal < this.#lastOrdinal) return;
    this.#lastOrdinal = ordinal;
    this.#lastRevision = revision;
  }

  observe({ bsk, accepted }: ClassifiedKey, revision: Revision): void {
    for (const { ordinal } of accepted) this.observeLast(ordinal, () => revision);
    if (this.#lacking.length === 0) return;
    const replaced = replacedRows(revision);
    const wiped = this.#lacking.filter((at) =>
      replaced.some(([before, after]) => before[at] !== nullField && after[at] === nullField),
    );
    // A postponed key is written twice, and only the second time counts.
    if (wiped.length > 0) this.#wiped.set(bsk, wiped);
    else this.#wiped.delete(bsk);
  }

  /** What the delivery's last record does to history. It `shortens` where a value is the beginning of the stored one. */
  effectOfLast(ordinal: number): 'none' | 'changes' | 'shortens' {
    const revision = this.#lastOrdinal === ordinal ? this.#lastRevision?.() : undefined;
    if (!revision?.opened.length) return 'none';
    const isShorter = (before: string, after: string): boolean =>
      before !== after && before !== nullField && (after === nullField || before.startsWith(after));
    const shortens = replacedRows(revision).some(([before, after]) =>
      before.some((field, at) => isShorter(field, after[at] as string)),
    );
    return shortens ? 'shortens' : 'changes';
  }

  /** The columns that the delta lacks and would set to NULL, and the number of keys that would lose a value. */
  wiped(): { readonly columns: string[]; readonly keys: number } {
    const positions = new Set([...this.#wiped.values()].flat());
    const columns = this.#table.columns.flatMap(({ name }, at) => (positions.has(at) ? name : []));
    return { columns, keys: this.#wiped.size };
  }
}

/** The fields of each row that a revision replaces, with those of the row that takes its place. */
function replacedRows({ closed, opened }: Revision): [before: string[], after: string[]][] {
  return overlay(closed, opened).flatMap(({ left, right }) =>
    left && right && left.row !== right.row ? [[left.row.split('\t'), right.row.split('\t')]] : [],
  );
}
