import { encodeField } from '@red/core/internal';
import { inBatches } from '../../model/batches.js';
import { sizes } from '../../model/sizes.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import type { Target } from '../admit/open-targets.js';
import type { KeySet } from '../tally/key-set.js';
import { FingerprintBuffer } from './fingerprint.js';
import { FingerprintIndex } from './fingerprint-index.js';
import { FingerprintLog } from './fingerprint-log.js';

/**
 * Fingerprints of the rows that history has for a date. A load uses them where those of the last delivery are gone:
 * one pass over the table is several times faster than looking up each record's key and versions.
 */
export class StoredRows {
  private constructor(
    private readonly layout: RowLayout,
    private readonly buffer: FingerprintBuffer,
    private readonly index: FingerprintIndex,
  ) {}

  /** Adds the rows' keys to `mayBeAlive`, and never matches a `stale` one. Gives nothing where the rows are too many. */
  static async read(
    { layout, stores, domain, run }: Target,
    seed: number,
    stale: KeySet,
    mayBeAlive: KeySet,
  ): Promise<StoredRows | undefined> {
    const buffer = await FingerprintBuffer.create(seed);
    const log = new FingerprintLog([]);
    const rowOffset = encodeField(domain).length + 2;
    await stores.history.selectRows({ domain, on: run.date }, true, (lines) => {
      for (const line of lines) {
        const keyEnd = line.indexOf('\t');
        buffer.hashText(0, layout.comparable(line.slice(keyEnd + rowOffset)));
        log.add(Number(line.slice(0, keyEnd)), buffer.fingerprintAt(0));
      }
    });
    if (!log.usable) return undefined;
    return new StoredRows(layout, buffer, new FingerprintIndex(log.entries, stale, mayBeAlive));
  }

  get matches(): number {
    return this.index.matches;
  }

  /** For each row, the key that has it already, or 0. */
  keysOf(rows: readonly (string | undefined)[]): number[] {
    const buffer = this.buffer;
    const keys: number[] = [];
    for (const batch of inBatches(rows, sizes.recordsPerTurn)) {
      for (const [place, row] of batch.entries()) buffer.hashText(place, row && this.layout.comparable(row));
      this.index.find(buffer, batch.length);
      for (let place = 0; place < batch.length; place++) keys.push(buffer.keyAt(place));
    }
    return keys;
  }
}
