import type { RecordBatch } from '@red/core';
import { asDelivered, type DeliveryExtract, sourceFailure, textOf } from './delivery.js';
import { fieldsByName } from './field-json.js';
import { ObjectRecords } from './object-records.js';
import type { Received } from './receive-delivery.js';
import { BatchBuilder } from './spool.js';

/** Gets a record's fields under their names in the source, and returns the record to load. */
// biome-ignore lint/suspicious/noExplicitAny: only the caller knows the source's fields.
export type Transform = (record: Record<string, any>) => object | Promise<object>;

/** Each resulting record has three parts between tabs: the new one, the delivered one, and whether that is ragged. */
export async function transformed(
  extract: DeliveryExtract,
  transform: Transform,
  add: (batch: RecordBatch) => Promise<void>,
): Promise<Received> {
  const { header } = extract;
  const records = new ObjectRecords();
  const builder = new BatchBuilder();

  for await (const batch of extract.batches) {
    for (const [index, line] of batch.lines.entries()) {
      const text = textOf(batch, index);
      const fields = extract.fields(text);
      const ragged = fields.length !== header.length;
      let shaped: string;
      try {
        // A ragged record is rejected in any case, but its key may still be readable.
        const result = transform(fieldsByName(header, fields.slice(0, header.length)));
        shaped = records.write(
          typeof (result as PromiseLike<object> | null)?.then === 'function' ? await result : result,
          line,
        );
      } catch (error) {
        // With its key unknown the record cannot just be rejected: a full delivery would end that key.
        throw sourceFailure(`The transform failed on line ${line}`, error);
      }
      if (builder.add(`${shaped}\t${JSON.stringify(text)}\t${ragged ? '!' : ''}`, line))
        await add(builder.take());
    }
  }
  await add(builder.take());

  return {
    header: records.header,
    spelling: extract.spelling,
    dialect: 'transformed',
    checksum: extract.checksum(),
    fields(text) {
      const fields = records.fields(text.slice(0, text.indexOf('\t')));
      return text.endsWith('!') ? [...fields, null] : fields;
    },
    original: (text) => asDelivered(extract, JSON.parse(text.split('\t')[1] as string)),
  };
}
