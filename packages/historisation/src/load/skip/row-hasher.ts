import { ByteList } from '../../delivery/byte-list.js';
import { inBatches } from '../../model/batches.js';
import type { RowBytes } from '../../model/records/row-bytes.js';
import { sizes } from '../../model/sizes.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { FieldPicker } from '../parse/field-picker.js';
import type { FingerprintBuffer } from './fingerprint.js';

/** Takes fingerprints of rows. They leave out the untracked columns, whose changes do not count. */
export class RowHasher {
  readonly #picker: FieldPicker;
  readonly #picked = new ByteList();
  readonly #text = new ByteList();

  constructor(
    { columns, references }: StoredTable,
    private readonly buffer: FingerprintBuffer,
  ) {
    // Erasure has to see a record that comes to refer to somebody else.
    const referring = new Set(references.flatMap((reference) => reference.columns));
    this.#picker = new FieldPicker(
      columns.flatMap(({ name, tracked }, position) => (tracked || referring.has(name) ? position : [])),
    );
  }

  /** Hashes the rows of a few items at a time. `visit` gets those items, while the buffer has their fingerprints. */
  hash<Item>(
    items: readonly Item[],
    rowOf: (item: Item) => RowBytes | string | undefined,
    visit: (items: readonly Item[], buffer: FingerprintBuffer) => void,
  ): void {
    const picked = this.#picked;
    for (const part of inBatches(items, sizes.recordsPerTurn)) {
      const bounds = [0];
      for (const item of part) {
        const row = rowOf(item);
        if (row !== undefined) this.#picker.pick(typeof row === 'string' ? this.#encode(row) : row, picked);
        bounds.push(picked.length);
      }
      const ranges = { bytes: picked.takeView(), starts: bounds, ends: bounds.slice(1) };
      visit(part, this.buffer.hash(ranges, 0, part.length));
    }
  }

  #encode(row: string): RowBytes {
    const text = this.#text;
    text.length = 0;
    text.write(row);
    return { block: text.block(), start: 0, end: text.length };
  }
}
