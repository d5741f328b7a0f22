import { lookupEncodedKeys } from '@red/surrogate-keys';
import type { DeliveryExtract } from '../../delivery/delivery.js';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import { inBatches } from '../../model/batches.js';
import { sizes } from '../../model/sizes.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import type { Target } from '../admit/open-targets.js';
import { KeySet } from '../tally/key-set.js';
import type { RecordTally } from '../tally/record-tally.js';
import type { RecordReader } from './record-reader.js';
import { type ReadRecord, RowRecord } from './row-record.js';

/**
 * A ragged record has more or fewer fields than the header, so its key is uncertain. For example, `Smith, Ann,42` may
 * be the record of the key `Smith` or of the key `Smith, Ann`.
 */
export class RaggedRecords {
  /** The known keys that some ragged record may belong to. A full delivery must not end them. */
  readonly possibleKeys: KeySet = new KeySet();

  constructor(
    private readonly target: Target,
    private readonly extract: DeliveryExtract,
    private readonly reader: RecordReader,
    private readonly tally: RecordTally,
  ) {}

  /** Gives the records back. A ragged one loses its key where it may also belong to another known key. */
  async check<Item extends ReadRecord>(records: readonly Item[]): Promise<readonly Item[]> {
    const { tx, layout, isFirstRun } = this.target;
    const { unsplit } = this.tally;
    const isRagged = (record: ReadRecord): record is Item & ParsedRecord =>
      !(record instanceof RowRecord) && record.problem?.code === 'FIELD_COUNT';
    const ragged = isFirstRun ? [] : records.filter(isRagged);
    if (ragged.length === 0) return records;
    for (const { ordinal, text } of ragged) if (this.extract.fields(text).length === 1) unsplit.add(ordinal);

    const ambiguous = new Set<Item>();
    for (const batch of inBatches(ragged, sizes.writeBatch)) {
      const candidates = batch.flatMap((record) => {
        const keys = this.reader
          .readKeys({ text: record.text, key: undefined })
          .map((row) => layout.keyOf(row));
        return [...new Set(keys)].map((key) => ({ record, key }));
      });
      const bsks = await lookupEncodedKeys(
        tx,
        keyDomainOf(layout.table.name),
        candidates.map(({ key }) => key),
      );
      for (const [index, { record, key }] of candidates.entries()) {
        const bsk = bsks[index];
        if (bsk === undefined) continue;
        unsplit.delete(record.ordinal);
        this.possibleKeys.add(bsk);
        if (key !== record.key) ambiguous.add(record);
      }
    }
    return records.map((record) => (ambiguous.has(record) ? { ...record, key: undefined } : record));
  }
}
