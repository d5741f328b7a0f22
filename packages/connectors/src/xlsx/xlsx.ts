import type { TextSource } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { type FileInput, inputFile } from '../files/file-input.js';
import {
  type FileOptions,
  fileOptionsShape,
  type ValueFormatOptions,
  valueFormatOptionsShape,
} from '../files/file-options.js';
import { filePartOf } from '../files/file-part.js';
import { objectsOf } from '../files/objects-of.js';
import { type TableOptions, tableOptionsShape } from '../tables/table-options.js';
import type { Cell } from './read-sheet.js';

export interface XlsxOptions extends FileOptions, ValueFormatOptions, TableOptions {
  /** A sheet's name, or its position from 1. Unset, the one visible sheet that holds the table. */
  readonly sheet?: string | number | undefined;
}

export type XlsxRow = Record<string, Cell>;

const optionsSchema = z.strictObject({
  ...fileOptionsShape,
  ...valueFormatOptionsShape,
  ...tableOptionsShape,
  maxDecompressedBytes: z
    .number()
    .positive()
    .default(2 ** 30),
  sheet: z.union([z.string(), z.int().min(1)]).optional(),
});

const ragged = { code: 'INVALID_XLSX', advice: 'Name that column in the header, or clear the cell' } as const;

/**
 * Reads one sheet of an Excel workbook, which it holds in memory. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, xlsx('customers.xlsx', { sheet: 'March' }));
 */
export function xlsx(input: FileInput, options: XlsxOptions = {}): TextSource & AsyncIterable<XlsxRow> {
  const given = checkInput(optionsSchema, options, 'The options of xlsx()');
  const file = inputFile(input, given.fileName);
  const source: TextSource & AsyncIterable<XlsxRow> = {
    fileName: file.name,
    filePart: filePartOf(given),
    // Unpacking is slow, so a load is to do it once, and before its transaction.
    repeatable: false,
    async open(signal, expected) {
      // Only programs that read workbooks pay for loading the libraries.
      const { sheetExtract } = await import('./sheet-extract.js');
      return sheetExtract(file, { ...given, fileName: file.name }, signal, expected);
    },
    [Symbol.asyncIterator]: () => objectsOf(source, ragged),
  };
  return source;
}
