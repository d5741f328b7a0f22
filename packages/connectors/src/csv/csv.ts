import type { TextSource } from '@red/core';
import { advise, type Extract, limits, remedy, type SplitFields } from '@red/core/internal';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { valueFormatOf } from '../files/file-options.js';
import { recordTooLong, wholeLines } from '../files/lines.js';
import { objectsOf } from '../files/objects-of.js';
import { type ContentFile, openContent } from '../files/open-content.js';
import { recordBatches } from '../files/record-batches.js';
import type { ExpectedColumns } from '../layout/choose-header.js';
import { declaredMarks, detectDecimalMark, sampleRecords } from '../layout/decimal-mark.js';
import { withoutFooter } from '../layout/footer.js';
import { withoutRepeatedHeaders } from '../layout/repeated-header.js';
import { csvFinder } from './csv-finder.js';
import { type CsvOptions, csvOptionsSchema } from './csv-options.js';
import { findLayout, readTopRows } from './find-layout.js';
import { RecordScanner } from './record-scanner.js';
import { splitRecord } from './split-record.js';

const fieldCountAdvice = advise`Quote values that hold the separator, or set ${remedy.option('delimiter')} or ${remedy.option('skipLines')}`;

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
  const file = fileWithOptions('csv', input, csvOptionsSchema, options);
  const source: CsvSource = {
    fileName: file.fileName,
    repeatable: file.repeatable,
    open: (signal, expected) => openExtract(file, signal, expected),
    [Symbol.asyncIterator]: () => objectsOf(source, 'INVALID_CSV', fieldCountAdvice),
  };
  return source;
}

async function openExtract(
  file: CsvOptions & ContentFile,
  signal: AbortSignal | undefined,
  expected: ExpectedColumns | undefined,
): Promise<Extract> {
  const { fileName, decimalMark } = file;
  const content = openContent(file, signal);
  try {
    let chunk = await content.readMore();
    let layout = findLayout(chunk, file, expected);
    while (!layout) {
      if (chunk.bytes.length > limits.recordBytes) throw recordTooLong({ fileName, line: 1 });
      chunk = await content.readMore(chunk.bytes);
      layout = findLayout(chunk, file, expected);
    }

    const { header, dialect, start, line } = layout;
    const scanner = new RecordScanner(dialect, file.comment, header.length);
    const first = { ...chunk, bytes: chunk.bytes.subarray(start) };
    const split = (record: string): unknown[] => splitRecord(record, dialect);
    // A file that quotes every field can write NULL only as "".
    const fields: SplitFields =
      dialect.nullMarker === '' ? (record: string) => split(record).map((field) => field || null) : split;
    fields.finder = () => csvFinder(dialect);
    const rows = recordBatches(content, fileName, scanner.findRecords.bind(scanner, fileName), first, line);

    const detectsMark = expected !== undefined && !decimalMark;
    const top = detectsMark ? readTopRows(first.bytes, wholeLines(first), 0, scanner, sampleRecords) : [];
    const isDeclared = declaredMarks(header, file, expected);
    const detected = detectDecimalMark(top, { header, fields }, dialect.delimiter, fileName, isDeclared);
    return {
      ...content,
      header,
      valueFormat: { ...valueFormatOf(file), decimalMark: decimalMark ?? detected.decimalMark },
      dialect: `csv ${JSON.stringify(dialect)}`,
      batches: withoutFooter(withoutRepeatedHeaders({ header, batches: rows, fields }, file), fields, {
        ...file,
        header,
      }),
      fields: detectsMark && expected.readsNumbers !== false ? detected.fields : fields,
    };
  } catch (error) {
    await content.close();
    throw error;
  }
}
