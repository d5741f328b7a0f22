import { z } from 'zod';
import {
  type EncodingOption,
  encodingOption,
  type FileOptions,
  fileOptionsShape,
  type ValueFormatOptions,
  valueFormatOptionsShape,
} from '../files/file-options.js';
import { type TableOptions, tableOptionsShape } from '../tables/table-options.js';

export interface CsvOptions extends FileOptions, ValueFormatOptions, EncodingOption, TableOptions {
  /** One ASCII character. Unset, it is the comma, semicolon, tab or pipe that the header uses. */
  readonly delimiter?: string | undefined;
}

export const csvOptionsSchema = z.strictObject({
  ...fileOptionsShape,
  ...valueFormatOptionsShape,
  ...tableOptionsShape,
  encoding: encodingOption,
  delimiter: z
    .string()
    .regex(/^[^"\r\n \x80-\uffff]$/, 'expected one ASCII character other than a quote, space or line end')
    .optional(),
});
