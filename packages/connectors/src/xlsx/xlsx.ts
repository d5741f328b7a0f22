import type { TextSource } from '@red/core';
import { checkInput } from '@red/core/internal';
import { type FileInput, inputFile } from '../files/file-input.js';
import { filePartOf } from '../files/file-part.js';
import { objectsOf } from '../files/objects-of.js';
import type { Cell } from './read-sheet.js';
import { type XlsxOptions, xlsxOptionsSchema } from './xlsx-options.js';

/** A row of a sheet, by the names in its header. */
export type XlsxRow = Record<string, Cell>;

const extraCell = {
  code: 'INVALID_XLSX',
  advice: 'Name that column in the header, or clear the cell',
} as const;

/**
 * Reads one sheet of an Excel workbook, which it holds in memory. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, xlsx('customers.xlsx', { sheet: 'March' }));
 */
export function xlsx(input: FileInput, options: XlsxOptions = {}): TextSource & AsyncIterable<XlsxRow> {
  const given = checkInput(xlsxOptionsSchema, options, 'The options of xlsx()');
  const file = inputFile(input, given.fileName);
  const source: TextSource & AsyncIterable<XlsxRow> = {
    fileName: file.name,
    filePart: filePartOf(given),
    // Unpacking is slow, so a load should do it once, before its transaction.
    repeatable: false,
    async open(signal, expected) {
      // Only programs that read workbooks load the zip and XML libraries.
      const { sheetExtract } = await import('./sheet-extract.js');
      return sheetExtract(file, { ...given, fileName: file.name }, signal, expected);
    },
    [Symbol.asyncIterator]: () => objectsOf(source, extraCell),
  };
  return source;
}
