import { z } from 'zod';
import { type TextFileOptions, textFileOptionsShape } from '../files/file-options.js';
import { type LayoutOptions, layoutOptionsShape } from '../layout/layout-options.js';

/** The options of `csv`. */
export interface CsvOptions extends TextFileOptions, LayoutOptions {
  /** One ASCII character. Unset, it is the comma, semicolon, tab or pipe that the header uses. */
  readonly delimiter?: string | undefined;
  /** The character around quoted fields, or `false` if quotes are ordinary text. `"` unless set. */
  readonly quote?: string | false | undefined;
  /** The character, usually a backslash, that protects a quote, a separator, a line end or itself. */
  readonly escape?: string | undefined;
  /** Lines that begin with this text, such as `#`, are left out. With `false`, those that begin with `# ` are records. */
  readonly comment?: string | false | undefined;
  /** With `'pad'`, the fields that a record lacks at its end are NULL. Unset, such a record is rejected. */
  readonly shortRows?: 'pad' | undefined;
}

const mark = z
  .string()
  .regex(/^[!-/:-@[-`{-~]$/, 'expected one ASCII character other than a letter, digit or space');

export const csvOptionsSchema = z
  .strictObject({
    ...textFileOptionsShape,
    ...layoutOptionsShape,
    delimiter: z
      .string()
      .regex(/^[^"\r\n \x80-\uffff]$/, 'expected one ASCII character other than a quote, space or line end')
      .optional(),
    quote: z.union([mark, z.literal(false)]).optional(),
    escape: mark.optional(),
    shortRows: z.literal('pad').optional(),
    comment: z
      .union([z.string().regex(/^[!-~][ -~]{0,9}$/, 'expected up to ten ASCII characters'), z.literal(false)])
      .optional(),
  })
  .refine(
    ({ delimiter, quote, escape: escapeMark }) =>
      delimiter === undefined || (delimiter !== quote && delimiter !== escapeMark),
    'the delimiter cannot also be the quote or the escape',
  );
