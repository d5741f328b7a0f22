import { encodeField } from '@red/core/internal';
import { inBatches } from '../../model/batches.js';
import { sizes } from '../../model/sizes.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import type { HistoryStore } from '../../store/stores.js';
import { FingerprintSheet } from './fingerprint.js';
import { FingerprintIndex } from './fingerprint-index.js';
import { FingerprintLog } from './fingerprint-log.js';
import type { KeyMarks } from './key-marks.js';

/**
 * Fingerprints of the rows that history has for a date. They stand in where those of the last delivery are gone: one
 * pass over the table is several times faster than looking up each record's key and versions.
 */
export class StoredRows {
  /** How many rows were found. */
  found: number = 0;
  readonly #layout: RowLayout;
  readonly #sheet: FingerprintSheet;
  readonly #index: FingerprintIndex;

  private constructor(layout: RowLayout, sheet: FingerprintSheet, index: FingerprintIndex) {
    this.#layout = layout;
    this.#sheet = sheet;
    this.#index = index;
  }

  /** Marks the keys as candidates, and leaves out those marked stale. Gives nothing where they are too many. */
  static async read(
    layout: RowLayout,
    history: HistoryStore,
    { domain, date, seed }: { domain: string; date: string; seed: number },
    marks: KeyMarks,
  ): Promise<StoredRows | undefined> {
    const sheet = await FingerprintSheet.create(seed, sizes.recordsPerTurn);
    const log = new FingerprintLog([]);
    const rowOffset = encodeField(domain).length + 2;
    await history.selectRows({ domain, on: date }, true, (lines) => {
      for (const line of lines) {
        const keyEnd = line.indexOf('\t');
        sheet.takeText(0, layout.comparable(line.slice(keyEnd + rowOffset)));
        log.add(Number(line.slice(0, keyEnd)), sheet.fingerprint(0));
      }
    });
    return log.usable ? new StoredRows(layout, sheet, new FingerprintIndex(log.entries, marks)) : undefined;
  }

  /** For each row the key that has it already, or 0. */
  keysOf(rows: readonly (string | undefined)[]): number[] {
    const sheet = this.#sheet;
    const keys: number[] = [];
    for (const batch of inBatches(rows, sizes.recordsPerTurn)) {
      for (const [place, row] of batch.entries()) sheet.takeText(place, row && this.#layout.comparable(row));
      this.#index.find(sheet, batch.length);
      for (let place = 0; place < batch.length; place++) {
        if (sheet.key(place) !== 0) this.found++;
        keys.push(sheet.key(place));
      }
    }
    return keys;
  }
}
