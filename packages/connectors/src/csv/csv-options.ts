import { z } from 'zod';
import {
  type EncodingOption,
  encodingOption,
  type FileOptions,
  fileOptionsShape,
  type ValueFormatOptions,
  valueFormatOptionsShape,
} from '../files/file-options.js';
import { type LayoutOptions, layoutOptionsShape } from '../layout/layout-options.js';

/** The options of `csv`. */
export interface CsvOptions extends FileOptions, ValueFormatOptions, EncodingOption, LayoutOptions {
  /** One ASCII character. Unset, it is the comma, semicolon, tab or pipe that the header uses. */
  readonly delimiter?: string | undefined;
}

export const csvOptionsSchema = z.strictObject({
  ...fileOptionsShape,
  ...valueFormatOptionsShape,
  ...layoutOptionsShape,
  encoding: encodingOption,
  delimiter: z
    .string()
    .regex(/^[^"\r\n \x80-\uffff]$/, 'expected one ASCII character other than a quote, space or line end')
    .optional(),
});
