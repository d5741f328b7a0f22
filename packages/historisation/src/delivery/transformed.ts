import { indexOfByte, type RecordBatch } from '@red/core/internal';
import { asDelivered, type DeliveryExtract, type Received, sourceFailure, textOf } from './delivery.js';
import { fieldsByName } from './field-json.js';
import { ObjectRecords } from './object-records.js';
import { type Readings, realignFields } from './realign-fields.js';
import { BatchBuilder } from './spool.js';

/** Gets a record's fields under their names in the source, and returns the record to load. */
// biome-ignore lint/suspicious/noExplicitAny: only the caller knows the source's fields.
export type Transform = (record: Record<string, any>) => object | Promise<object>;

/**
 * Transforms each record. The text of a result has three parts, separated by tabs: the new record, the delivered record and,
 * if that was ragged, its transformed readings.
 */
export async function transformed(
  extract: DeliveryExtract,
  transform: Transform,
  isPartial: boolean,
  add: (batch: RecordBatch) => Promise<void>,
): Promise<Received> {
  const { header } = extract;
  const records = new ObjectRecords(isPartial);
  const builder = new BatchBuilder();

  /** What the transform makes of each way to line up a ragged record. It may well fail on shifted fields. */
  async function readingsOf(
    text: string,
    fields: readonly unknown[],
    line: number,
  ): Promise<Readings<string>> {
    async function transformAll(readings: Readings['shifted']): Promise<string[]> {
      const results: string[] = [];
      for (const reading of readings) {
        try {
          results.push(records.textOf(await transform(fieldsByName(header, reading)), line));
        } catch {
          results.push(records.textOf({}, line));
        }
      }
      return results;
    }
    const { shifted, joined } = realignFields(text, fields, header.length, [...header.keys()]);
    return { shifted: await transformAll(shifted), joined: await transformAll(joined) };
  }

  for await (const batch of extract.batches) {
    for (const [index, line] of batch.lines.entries()) {
      const text = textOf(batch, index);
      const fields = extract.fields(text);
      const readings = fields.length === header.length ? undefined : await readingsOf(text, fields, line);
      const shaped = readings?.shifted[0];
      try {
        if (shaped !== undefined) builder.write(shaped);
        else {
          const result = transform(fieldsByName(header, fields));
          records.write(
            builder,
            typeof (result as PromiseLike<object> | null)?.then === 'function' ? await result : result,
            line,
          );
        }
      } catch (error) {
        // With its key unknown the record cannot just be rejected: a full delivery would end that key.
        throw sourceFailure(`The transform failed on line ${line}`, error);
      }
      if (builder.add(`\t${JSON.stringify(text)}\t${readings ? JSON.stringify(readings) : ''}`, line))
        await add(builder.takeBatch());
    }
  }
  await add(builder.takeBatch());

  return {
    header: records.header,
    valueFormat: extract.valueFormat,
    dialect: 'transformed',
    checksum: extract.checksum(),
    detectsCutRecords: extract.detectsCutRecords,
    hasFinalLineEnd: () => extract.hasFinalLineEnd?.(),
    fields(text) {
      const fields = records.fields(text.slice(0, text.indexOf('\t')));
      return text.endsWith('\t') ? fields : [...fields, null];
    },
    finder() {
      const { found, find } = records.finder();
      const tab = 0x09;
      return {
        found,
        find: (block, start, end) =>
          block.bytes[end - 1] === tab && find(block, start, indexOfByte(block.view, tab, start, end)),
      };
    },
    readings(text) {
      if (text.endsWith('\t')) return undefined;
      const { shifted, joined }: Readings<string> = JSON.parse(text.split('\t')[2] as string);
      const split = (record: string): unknown[] => records.fields(record);
      return { shifted: shifted.map(split), joined: joined.map(split) };
    },
    original: (text) => asDelivered(extract, JSON.parse(text.split('\t')[1] as string)),
  };
}
