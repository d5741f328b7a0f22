import type { TextSource } from '@red/core';
import { type Extract, parseJson, type SplitFields } from '@red/core/internal';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { valueFormatOf } from '../files/file-options.js';
import { openContent } from '../files/open-content.js';
import { recordBatches } from '../files/record-batches.js';
import { type JsonLinesOptions, jsonLinesOptionsSchema } from './json-options.js';
import { fieldValue, type JsonRow } from './json-record.js';
import { LineParser } from './line-parser.js';

/**
 * Reads a file with one JSON object a line, as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, jsonLines('customers.jsonl.gz'));
 */
export function jsonLines(
  input: FileInput,
  options: JsonLinesOptions = {},
): TextSource & AsyncIterable<JsonRow> {
  const file = fileWithOptions('jsonLines', input, jsonLinesOptionsSchema, options);
  const { fileName, nullMarker } = file;

  async function open(signal?: AbortSignal): Promise<Extract> {
    const content = openContent(file, signal);
    const parser = new LineParser(fileName, valueFormatOf(file));
    const fields: SplitFields = (text) => parser.values(text).map((value) => fieldValue(value, nullMarker));
    if (nullMarker === undefined) fields.finder = () => parser.finder();
    return {
      ...content,
      header: parser.header,
      valueFormat: parser.valueFormat,
      dialect: `json lines ${JSON.stringify({ nullMarker })}`,
      detectsCutRecords: true,
      batches: recordBatches(content, fileName, parser.findRecords.bind(parser)),
      fields,
    };
  }

  return {
    fileName,
    // The header and the value format are complete only after the last line, so a load must read to the end first.
    repeatable: false,
    open,
    async *[Symbol.asyncIterator](): AsyncGenerator<JsonRow> {
      for await (const { bytes, starts, ends } of (await open()).batches) {
        for (const [index, start] of starts.entries()) {
          const record = parseJson(bytes.toString('utf8', start, ends[index])) as JsonRow;
          for (const name in record) record[name] = fieldValue(record[name], nullMarker);
          yield record;
        }
      }
    },
  };
}
