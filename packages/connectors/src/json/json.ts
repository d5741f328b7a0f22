import type { ObjectSource } from '@red/core';
import type { ValueFormat } from '@red/core/internal';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { valueFormatOf } from '../files/file-options.js';
import { filePartOf } from '../files/file-part.js';
import { chunksOf, openContent } from '../files/open-content.js';
import { suggestsDecimalComma } from '../layout/decimal-mark.js';
import { openArrayParser } from './array-parser.js';
import { type JsonOptions, jsonOptionsSchema } from './json-options.js';
import { fieldValue, type JsonRow } from './json-record.js';

/**
 * Reads a JSON array of objects as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, json('customers.json', { path: 'data' }));
 */
export function json(input: FileInput, options: JsonOptions = {}): ObjectSource & AsyncIterable<JsonRow> {
  const file = fileWithOptions('json', input, jsonOptionsSchema, options);
  const { fileName, nullMarker } = file;
  let decimalMark: ValueFormat['decimalMark'] = file.decimalMark;
  let checksum = '';

  function convert(record: JsonRow): JsonRow {
    for (const name in record) {
      const value = fieldValue(record[name], nullMarker);
      if (value !== record[name]) record[name] = value;
      if (suggestsDecimalComma(value)) decimalMark ??= 'unknown';
    }
    return record;
  }

  return {
    fileName,
    filePart: filePartOf(file),
    // A getter, because the decimal mark is known only after the last record.
    get valueFormat(): ValueFormat {
      return { ...valueFormatOf(file), decimalMark };
    },
    checksum: () => checksum,
    async *[Symbol.asyncIterator](): AsyncGenerator<JsonRow> {
      const parse = await openArrayParser(file.path, fileName);
      const content = openContent(file);
      for await (const chunk of chunksOf(content)) for (const record of parse(chunk)) yield convert(record);
      checksum = content.checksum();
    },
  };
}
