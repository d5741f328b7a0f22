import type { ObjectSource } from '@red/core';
import type { ValueFormat } from '@red/core/internal';
import { z } from 'zod';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { textFileOptionsShape } from '../files/file-options.js';
import { filePartOf } from '../files/file-part.js';
import { chunksOf, openContent } from '../files/open-content.js';
import { suggestsDecimalComma } from '../layout/decimal-mark.js';
import { openArrayParser } from './array-parser.js';
import type { JsonLinesOptions } from './json-lines.js';
import { fieldValue, type JsonRow } from './json-record.js';

/** The options of `json`. */
export interface JsonOptions extends JsonLinesOptions {
  /** Where the array of records is, such as `data` or `result.items`. Unset, it is the whole document. */
  readonly path?: string | undefined;
}

const pathSchema = z
  .string()
  .regex(/^[^.*]+(?:\.[^.*]+)*$/, 'expected property names with dots between them');
const optionsSchema = z.strictObject({ ...textFileOptionsShape, path: pathSchema.optional() });

/**
 * Reads a JSON array of objects as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, json('customers.json', { path: 'data' }));
 */
export function json(input: FileInput, options: JsonOptions = {}): ObjectSource & AsyncIterable<JsonRow> {
  const file = fileWithOptions('json', input, optionsSchema, options);
  const { fileName, dateFormat, timeZone, nullMarker } = file;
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
      return { decimalMark, dateFormat, timeZone };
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
