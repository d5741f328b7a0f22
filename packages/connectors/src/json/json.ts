import type { ObjectSource } from '@red/core';
import { checkInput, type ValueFormat } from '@red/core/internal';
import { z } from 'zod';
import { type FileInput, inputFile } from '../files/file-input.js';
import { filePartOf } from '../files/file-part.js';
import { openContent } from '../files/open-content.js';
import { suggestsDecimalComma } from '../tables/decimal-mark.js';
import { openArrayParser } from './array-parser.js';
import { fieldValue, type JsonLinesOptions, type JsonRow, jsonLinesOptionsSchema } from './json-record.js';

export interface JsonOptions extends JsonLinesOptions {
  /** Where the array of records is, such as `data` or `result.items`. Unset, it is the whole document. */
  readonly path?: string | undefined;
}

const optionsSchema = jsonLinesOptionsSchema.extend({
  path: z
    .string()
    .regex(/^[^.*]+(?:\.[^.*]+)*$/, 'expected property names with dots between them')
    .optional(),
});

/**
 * Reads a JSON array of objects as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, json('customers.json', { path: 'data' }));
 */
export function json(input: FileInput, options: JsonOptions = {}): ObjectSource & AsyncIterable<JsonRow> {
  const given = checkInput(optionsSchema, options, 'The options of json()');
  const { dateFormat, timeZone, nullMarker } = given;
  const file = inputFile(input, given.fileName);
  let decimalMark: ValueFormat['decimalMark'] = given.decimalMark;
  let checksum = '';

  function settle(record: JsonRow): JsonRow {
    for (const name in record) {
      const value = fieldValue(record[name], nullMarker);
      if (value !== record[name]) record[name] = value;
      if (suggestsDecimalComma(value)) decimalMark ??= 'unknown';
    }
    return record;
  }

  return {
    fileName: file.name,
    filePart: filePartOf(given),
    // A load asks once all objects are read.
    get valueFormat(): ValueFormat {
      return { decimalMark, dateFormat, timeZone };
    },
    checksum: () => checksum,
    async *[Symbol.asyncIterator](): AsyncGenerator<JsonRow> {
      const parse = await openArrayParser(given.path, file.name);
      const content = openContent(file, given);
      try {
        for (let last = false; !last; ) {
          const window = await content.extend(Buffer.alloc(0));
          last = window.last;
          for (const record of parse(window)) yield settle(record);
        }
        checksum = content.checksum();
      } finally {
        await content.close();
      }
    },
  };
}
