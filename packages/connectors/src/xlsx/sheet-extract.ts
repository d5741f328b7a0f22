import { RedError } from '@red/core';
import { type Extract, limits, type RecordBatch } from '@red/core/internal';
import { DamagedData, fileError } from '../files/file-error.js';
import { chunkBytes } from '../files/file-input.js';
import { valueFormatOf } from '../files/file-options.js';
import { type ContentFile, wholeContent } from '../files/open-content.js';
import type { ExpectedColumns } from '../layout/choose-header.js';
import { declaredMarks, hintsByColumn, markOf } from '../layout/decimal-mark.js';
import { withoutFooter } from '../layout/footer.js';
import { withoutRepeatedHeaders } from '../layout/repeated-header.js';
import { findTable, type SheetTable } from './find-table.js';
import { openWorkbook } from './open-workbook.js';
import { type Cell, isBlank } from './read-sheet.js';
import type { XlsxOptions } from './xlsx-options.js';

/** Opens a sheet for a load. Each row becomes the text of a JSON array, which keeps the types of its cells. */
export async function sheetExtract(
  file: XlsxOptions & ContentFile,
  signal: AbortSignal | undefined,
  expected: ExpectedColumns | undefined,
): Promise<Extract> {
  const { fileName, decimalMark } = file;
  const { bytes, checksum } = await wholeContent(file, signal);
  const table = await openWorkbook(bytes, file, signal)
    .then((sheets) => findTable(sheets, file, expected))
    .catch((error: unknown) => {
      if (error instanceof RedError) throw error;
      if (error instanceof DamagedData)
        throw fileError('INVALID_XLSX', { fileName }, 'it is damaged', 'Fetch or export it again', error);
      const advice = 'If it is an .xls, .xlsb or .ods file, or has a password, save it as a plain .xlsx';
      const problem = 'it is damaged, or not a complete xlsx workbook';
      throw fileError('INVALID_XLSX', { fileName }, problem, advice, error);
    });
  const { header, margin, records } = table;
  const isDeclared = declaredMarks(header, file, expected);
  const hints = hintsByColumn(header.length, (column) =>
    isDeclared(column) ? [] : records.map(({ cells }) => cells[margin + column]),
  );
  const fields = (record: string): unknown[] => JSON.parse(record);
  const batches = withoutRepeatedHeaders({ header, batches: rowBatches(table, file), fields }, file);
  return {
    header,
    valueFormat: { ...valueFormatOf(file), decimalMark: decimalMark ?? markOf(hints, true) },
    dialect: 'xlsx',
    batches: withoutFooter(batches, fields, { ...file, header }),
    fields,
    checksum: () => checksum,
    close: async () => {},
  };
}

async function* rowBatches(
  { header, margin, records }: SheetTable,
  { nullMarker, fileName }: XlsxOptions,
): AsyncGenerator<RecordBatch> {
  const orNull = (cell: Cell = null): Cell =>
    (typeof cell === 'object' ? cell?.['#error'] : cell) === (nullMarker ?? '') ? null : cell;

  for (let next = 0; next < records.length; ) {
    const [texts, starts, ends, lines]: [string[], number[], number[], number[]] = [[], [], [], []];
    let size = 0;
    for (let row = records[next]; row && size < chunkBytes; row = records[++next]) {
      const { cells, line } = row;
      // A value to the right of the header is kept as an extra field, so that the load rejects the record.
      const length = Math.max(header.length, cells.findLastIndex((cell) => !isBlank(cell)) + 1 - margin);
      const values: Cell[] = [];
      for (let column = 0; column < length; column++) values.push(orNull(cells[margin + column]));
      const text = JSON.stringify(values);
      if (text.length > limits.recordBytes) {
        const problem = `the row is longer than ${limits.recordBytes / 2 ** 20} MiB`;
        throw fileError('LIMIT_EXCEEDED', { fileName, line }, problem, 'Shorten its cells');
      }
      texts.push(text);
      starts.push(size);
      size += Buffer.byteLength(text);
      ends.push(size);
      lines.push(line);
    }
    yield { bytes: Buffer.from(texts.join('')), starts, ends, lines };
  }
}
