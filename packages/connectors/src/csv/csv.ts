import type { TextSource } from '@red/core';
import { advise, checkInput, type Extract, limits, remedy } from '@red/core/internal';
import { type FileInput, type InputFile, inputFile } from '../files/file-input.js';
import { objectsOf } from '../files/objects-of.js';
import { type ContentOptions, isGzip, openContent } from '../files/open-content.js';
import type { Expected } from '../tables/choose-header.js';
import { sampleRecords, type WatchedNumbers, watchDecimalMark } from '../tables/decimal-mark.js';
import { withoutFooter } from '../tables/footer.js';
import { withoutRepeatedHeaders } from '../tables/repeated-header.js';
import { type CsvOptions, csvOptionsSchema } from './csv-options.js';
import { earlyRows } from './early-rows.js';
import { findLayout } from './find-layout.js';
import { Grammar } from './grammar.js';
import { recordTooLong, wholeLines } from './lines.js';
import { recordBatches } from './record-batches.js';
import { splitRecord } from './split-record.js';

const ragged = {
  code: 'INVALID_CSV',
  advice: advise`Quote values that hold the separator, or set ${remedy.option('delimiter')} or ${remedy.option('skipLines')}`,
} as const;

export type CsvRow = Record<string, string | null>;

/** A source for a load. On its own it yields an object for each record. */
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
    [Symbol.asyncIterator]: () => objectsOf(source, ragged),
  };
  return source;
}

async function openExtract(
  file: InputFile,
  options: CsvOptions & ContentOptions,
  signal: AbortSignal | undefined,
  expected: Expected | undefined,
): Promise<Extract> {
  const { fileName, decimalMark, dateFormat, timeZone } = options;
  const content = openContent(file, options, signal);
  try {
    let window = await content.extend(Buffer.alloc(0));
    let layout = findLayout(window, options, expected);
    while (!layout) {
      if (window.bytes.length > limits.recordBytes) throw recordTooLong({ fileName, line: 1 });
      window = await content.extend(window.bytes);
      layout = findLayout(window, options, expected);
    }

    const { header, dialect, start, line } = layout;
    const grammar = new Grammar(dialect.delimiter);
    const first = { ...window, bytes: window.bytes.subarray(start) };
    const split = (record: string): unknown[] => splitRecord(record, dialect);
    // A file that quotes every field can write NULL only as "".
    const fields =
      dialect.nullMarker === '' ? (record: string) => split(record).map((field) => field || null) : split;
    const rows = recordBatches({ content, grammar, fileName }, first, line);
    const batches = withoutRepeatedHeaders({ header, batches: rows, fields }, options);

    // Semicolons are mostly written where the comma is the decimal mark, but not only there.
    const pointIsUsual = dialect.delimiter !== ';';
    let numbers: WatchedNumbers = {
      decimalMark: decimalMark ?? (pointIsUsual ? undefined : 'unknown'),
      fields,
    };
    if (expected && !decimalMark) {
      const sample = earlyRows(first.bytes, wholeLines(first), 0, grammar, sampleRecords).map(
        ({ cells }) => cells,
      );
      numbers = watchDecimalMark(
        sample,
        { header, fields },
        { pointIsUsual, delimiter: dialect.delimiter, fileName },
      );
    }
    return {
      header,
      valueFormat: { decimalMark: numbers.decimalMark, dateFormat, timeZone },
      dialect: `csv ${JSON.stringify(dialect)}`,
      totalBytes: isGzip(file, options) ? undefined : file.size(),
      batches: withoutFooter({ batches, fields }, options),
      fields: expected?.readsNumbers === false ? fields : numbers.fields,
      checksum: content.checksum,
      hasFinalLineEnd: content.hasFinalLineEnd,
      close: content.close,
    };
  } catch (error) {
    await content.close();
    throw error;
  }
}
