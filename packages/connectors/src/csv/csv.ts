import type { TextSource } from '@red/core';
import { advise, checkInput, type Extract, limits, remedy } from '@red/core/internal';
import { type FileInput, type InputFile, inputFile } from '../files/file-input.js';
import { recordTooLong, wholeLines } from '../files/lines.js';
import { objectsOf } from '../files/objects-of.js';
import { type ContentOptions, openContent } from '../files/open-content.js';
import { recordBatches } from '../files/record-batches.js';
import type { ExpectedColumns } from '../layout/choose-header.js';
import { type DetectedMark, detectDecimalMark, sampleRecords } from '../layout/decimal-mark.js';
import { withoutFooter } from '../layout/footer.js';
import { withoutRepeatedHeaders } from '../layout/repeated-header.js';
import { type CsvOptions, csvOptionsSchema } from './csv-options.js';
import { findLayout } from './find-layout.js';
import { findRecords } from './find-records.js';
import { RecordScanner } from './record-scanner.js';
import { splitRecord } from './split-record.js';
import { readTopRows } from './top-rows.js';

const wrongFieldCount = {
  code: 'INVALID_CSV',
  advice: advise`Quote values that hold the separator, or set ${remedy.option('delimiter')} or ${remedy.option('skipLines')}`,
} as const;

/** A record of a CSV file, by the names in its header. An empty field is null. */
export type CsvRow = Record<string, string | null>;

/** What `csv` gives. Pass it to a load, or iterate it to get an object for each record. */
export interface CsvSource extends TextSource, AsyncIterable<CsvRow> {}

/**
 * Reads a CSV or TSV file as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, csv('customers.csv', { decimalMark: ',' }));
 */
export function csv(input: FileInput, options: CsvOptions = {}): CsvSource {
  const given = checkInput(csvOptionsSchema, options, 'The options of csv()');
  const file = inputFile(input, given.fileName);
  const settings = { ...given, fileName: file.name };
  const source: CsvSource = {
    fileName: file.name,
    repeatable: file.repeatable,
    open: (signal, expected) => openExtract(file, settings, signal, expected),
    [Symbol.asyncIterator]: () => objectsOf(source, wrongFieldCount),
  };
  return source;
}

async function openExtract(
  file: InputFile,
  options: CsvOptions & ContentOptions,
  signal: AbortSignal | undefined,
  expected: ExpectedColumns | undefined,
): Promise<Extract> {
  const { fileName, decimalMark, dateFormat, timeZone } = options;
  const content = openContent(file, options, signal);
  try {
    let chunk = await content.readMore();
    let layout = findLayout(chunk, options, expected);
    while (!layout) {
      if (chunk.bytes.length > limits.recordBytes) throw recordTooLong({ fileName, line: 1 });
      chunk = await content.readMore(chunk.bytes);
      layout = findLayout(chunk, options, expected);
    }

    const { header, dialect, start, line } = layout;
    const scanner = new RecordScanner(dialect.delimiter);
    const first = { ...chunk, bytes: chunk.bytes.subarray(start) };
    const split = (record: string): unknown[] => splitRecord(record, dialect);
    // A file that quotes every field can write NULL only as "".
    const fields =
      dialect.nullMarker === '' ? (record: string) => split(record).map((field) => field || null) : split;
    const rows = recordBatches(content, fileName, findRecords.bind(null, scanner, fileName), first, line);
    const batches = withoutRepeatedHeaders({ header, batches: rows, fields }, options);

    // A file with semicolons usually has decimal commas, but not always. So it has no default mark.
    const pointIsDefault = dialect.delimiter !== ';';
    let numbers: DetectedMark = {
      decimalMark: decimalMark ?? (pointIsDefault ? undefined : 'unknown'),
      fields,
    };
    if (expected && !decimalMark) {
      const top = readTopRows(first.bytes, wholeLines(first), 0, scanner, sampleRecords);
      const settings = { pointIsDefault, delimiter: dialect.delimiter, fileName };
      numbers = detectDecimalMark(top, { header, fields }, settings);
    }
    return {
      ...content,
      header,
      valueFormat: { decimalMark: numbers.decimalMark, dateFormat, timeZone },
      dialect: `csv ${JSON.stringify(dialect)}`,
      batches: withoutFooter({ batches, fields }, options),
      fields: expected?.readsNumbers === false ? fields : numbers.fields,
    };
  } catch (error) {
    await content.close();
    throw error;
  }
}
