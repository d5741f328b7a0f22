import { z } from 'zod';
import { type TextFileOptions, textFileOptionsShape } from '../files/file-options.js';
import { type LayoutOptions, layoutOptionsShape } from '../layout/layout-options.js';

/** The options of `csv`. */
export interface CsvOptions extends TextFileOptions, LayoutOptions {
  /** One ASCII character. Unset, it is the comma, semicolon, tab or pipe that the header uses. */
  readonly delimiter?: string | undefined;
}

export const csvOptionsSchema = z.strictObject({
  ...textFileOptionsShape,
  ...layoutOptionsShape,
  delimiter: z
    .string()
    .regex(/^[^"\r\n \x80-\uffff]$/, 'expected one ASCII character other than a quote, space or line end')
    .optional(),
});
