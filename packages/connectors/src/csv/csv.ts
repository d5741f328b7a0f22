import { checkInput, type Extract, limits, type TextSource } from '@red/core';
import { type FileInput, type InputFile, inputFile } from '../files/file-input.js';
import { type ContentOptions, openContent } from '../files/open-content.js';
import { sourceError } from '../files/source-error.js';
import { type CsvOptions, csvOptionsSchema } from './csv-options.js';
import { type Expected, findLayout } from './find-layout.js';
import { Grammar } from './grammar.js';
import { recordTooLong } from './lines.js';
import { recordBatches } from './record-batches.js';
import { splitRecord } from './split-record.js';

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
  const gzip = given.gzip ?? /\.gz$/i.test(file.name ?? '');
  const settings = { ...given, encoding: given.encoding, gzip, fileName: file.name };
  const source: CsvSource = {
    fileName: file.name,
    repeatable: file.repeatable,
    open: (signal, expected) => openExtract(file, settings, signal, expected),
    [Symbol.asyncIterator]: () => rowsOf(source),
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
    const reading = { content, grammar: new Grammar(dialect.delimiter), fileName };
    return {
      header,
      // Semicolons are mostly written where the comma is the decimal mark, but not only there.
      spelling: {
        decimalMark: decimalMark ?? (dialect.delimiter === ';' ? 'unknown' : undefined),
        dateFormat,
        timeZone,
      },
      dialect: `csv ${JSON.stringify(dialect)}`,
      totalBytes: options.gzip ? undefined : file.size(),
      batches: recordBatches(reading, { ...window, bytes: window.bytes.subarray(start) }, line),
      fields: (record) => splitRecord(record, dialect),
      checksum: content.checksum,
      close: content.close,
    };
  } catch (error) {
    await content.close();
    throw error;
  }
}

async function* rowsOf(source: TextSource): AsyncGenerator<CsvRow> {
  const { header, batches, fields } = await source.open();
  // A copy of this has every name as its own property, so that even `__proto__` can be assigned.
  const emptyRow: CsvRow = Object.fromEntries(header.map((name) => [name, null]));
  for await (const { bytes, starts, ends, lines } of batches) {
    for (const [index, line] of lines.entries()) {
      const values = fields(bytes.toString('utf8', starts[index], ends[index])) as (string | null)[];
      if (values.length !== header.length) {
        throw sourceError(
          'INVALID_CSV',
          { fileName: source.fileName, line },
          `the record has ${values.length} fields and the header has ${header.length}`,
          'Quote values that hold the separator, or set the delimiter or skipLines option',
        );
      }
      const row = { ...emptyRow };
      header.forEach((name, column) => {
        row[name] = values[column] ?? null;
      });
      yield row;
    }
  }
}
