import type { ObjectSource } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { type FileInput, inputFile } from '../files/file-input.js';
import { type FileOptions, fileOptionsShape } from '../files/file-options.js';
import { emptyRow } from '../files/objects-of.js';

export interface ParquetOptions extends FileOptions {
  /** The columns to read. Unset, all. */
  readonly columns?: readonly string[] | undefined;
  /** How to read bytes that the file does not mark as text: as UTF-8 (unless set), or as `\x` and hex digits. */
  readonly binary?: 'text' | 'hex' | undefined;
}

export type ParquetRow = Record<string, unknown>;

const optionsSchema = z.strictObject({
  ...fileOptionsShape,
  columns: z.array(z.string()).min(1).optional(),
  binary: z.enum(['text', 'hex']).default('text'),
});

export type ParquetSettings = z.output<typeof optionsSchema>;

/**
 * Reads a Parquet file, one row group at a time. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, parquet('customers.parquet'));
 */
export function parquet(
  input: FileInput,
  options: ParquetOptions = {},
): ObjectSource & AsyncIterable<ParquetRow> {
  const given = checkInput(optionsSchema, options, 'The options of parquet()');
  const file = inputFile(input, given.fileName);
  let header: readonly string[] = [];
  let checksum = '';
  return {
    fileName: file.name,
    valueFormat: { dateFormat: given.dateFormat, timeZone: given.timeZone },
    header: () => header,
    checksum: () => checksum,
    async *[Symbol.asyncIterator](): AsyncGenerator<ParquetRow> {
      // Only programs that read Parquet pay for loading its library.
      const { openParquet } = await import('./open-parquet.js');
      const opened = await openParquet(file, given);
      ({ header, checksum } = opened);
      const empty = emptyRow(header);
      for await (const { rows, columns } of opened.groups) {
        for (let index = 0; index < rows; index++) {
          const row = { ...empty };
          for (const { name, values, convert } of columns) {
            const value = values[index];
            if (value !== null && value !== undefined) row[name] = convert ? convert(value) : value;
          }
          yield row;
        }
      }
    },
  };
}
