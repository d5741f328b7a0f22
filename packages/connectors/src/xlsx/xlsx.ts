import type { TextSource } from '@red/core';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { filePartOf } from '../files/file-part.js';
import { objectsOf } from '../files/objects-of.js';
import type { Cell } from './read-sheet.js';
import { type XlsxOptions, xlsxOptionsSchema } from './xlsx-options.js';

/** A row of a sheet, by the names in its header. */
export type XlsxRow = Record<string, Cell>;

const extraCellAdvice = 'Name that column in the header, or clear the cell';

/**
 * Reads one sheet of an Excel workbook, which it holds in memory. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, xlsx('customers.xlsx', { sheet: 'March' }));
 */
export function xlsx(input: FileInput, options: XlsxOptions = {}): TextSource & AsyncIterable<XlsxRow> {
  const file = fileWithOptions('xlsx', input, xlsxOptionsSchema, options);
  const source: TextSource & AsyncIterable<XlsxRow> = {
    fileName: file.fileName,
    filePart: filePartOf(file),
    // Unpacking is slow, so a load should do it once, before its transaction.
    repeatable: false,
    async open(signal, expected) {
      // Only programs that read workbooks load the zip and XML libraries.
      const { sheetExtract } = await import('./sheet-extract.js');
      return sheetExtract(file, signal, expected);
    },
    [Symbol.asyncIterator]: () => objectsOf(source, 'INVALID_XLSX', extraCellAdvice),
  };
  return source;
}
