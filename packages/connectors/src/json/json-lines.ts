import type { TextSource } from '@red/core';
import { checkInput, type Extract, parseJson } from '@red/core/internal';
import { type FileInput, inputFile } from '../files/file-input.js';
import { isGzip, openContent } from '../files/open-content.js';
import { fieldValue, type JsonLinesOptions, type JsonRow, jsonLinesOptionsSchema } from './json-record.js';
import { lineBatches } from './line-batches.js';
import { LineSurvey } from './line-survey.js';

/**
 * Reads a file with one JSON object a line, as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, jsonLines('customers.jsonl.gz'));
 */
export function jsonLines(
  input: FileInput,
  options: JsonLinesOptions = {},
): TextSource & AsyncIterable<JsonRow> {
  const given = checkInput(jsonLinesOptionsSchema, options, 'The options of jsonLines()');
  const { decimalMark, dateFormat, timeZone, nullMarker } = given;
  const file = inputFile(input, given.fileName);

  async function open(signal?: AbortSignal): Promise<Extract> {
    const content = openContent(file, given, signal);
    const survey = new LineSurvey(file.name, { decimalMark, dateFormat, timeZone });
    const { header, valueFormat } = survey;
    return {
      header,
      valueFormat,
      dialect: `json lines ${JSON.stringify({ nullMarker })}`,
      totalBytes: isGzip(file, given) ? undefined : file.size(),
      batches: lineBatches(content, survey, file.name),
      fields: (text) => survey.values(text).map((value) => fieldValue(value, nullMarker)),
      checksum: content.checksum,
      hasFinalLineEnd: content.hasFinalLineEnd,
      close: content.close,
    };
  }

  return {
    fileName: file.name,
    // The header and the spelling are complete only after the last line, so a load must read to the end first.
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
