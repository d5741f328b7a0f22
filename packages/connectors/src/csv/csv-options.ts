import { isTimeZone, limits } from '@red/core';
import { z } from 'zod';

export interface CsvOptions {
  /** One ASCII character. Unset, it is the comma, semicolon, tab or pipe that the header uses. */
  readonly delimiter?: string | undefined;
  /** A label that `TextDecoder` knows, such as `windows-1252` or `utf-16le`. UTF-8 unless set. */
  readonly encoding?: string | undefined;
  readonly decimalMark?: '.' | ',' | undefined;
  /** The order of day, month and year, such as `DD/MM/YYYY` or `MM/DD/YYYY`. */
  readonly dateFormat?: string | undefined;
  /** The zone of times without an offset. Unset, the table's. */
  readonly timeZone?: string | undefined;
  /** An unquoted field with this text is NULL, as an empty one is. */
  readonly nullMarker?: string | undefined;
  /** The number of lines above the header. Unset, the header is looked for. */
  readonly skipLines?: number | undefined;
  /** The names of the columns, for a file that has no header. */
  readonly header?: readonly string[] | undefined;
  /** Unset, true for a name that ends in `.gz`. */
  readonly gzip?: boolean | undefined;
  /** 32 GiB unless set. */
  readonly maxDecompressedBytes?: number | undefined;
  /** The name under which the delivery is logged. Unset, the last part of the path. */
  readonly fileName?: string | undefined;
}

const encoding = z.string().transform((label, context) => {
  try {
    const name = new TextDecoder(label).encoding;
    return name === 'utf-8' ? undefined : name;
  } catch {
    context.addIssue('expected an encoding such as windows-1252 or utf-16le');
    return z.NEVER;
  }
});

export const csvOptionsSchema = z.strictObject({
  delimiter: z
    .string()
    .regex(/^[^"\r\n \x80-\uffff]$/, 'expected one ASCII character other than a quote, space or line end')
    .optional(),
  encoding: encoding.optional(),
  decimalMark: z.enum(['.', ',']).optional(),
  dateFormat: z
    .string()
    .regex(
      /^(?:(?:D+\W*M+|M+\W*D+)\W*Y{4}|Y{4}\W*M+\W*D+)$/i,
      'expected DD/MM/YYYY, MM/DD/YYYY or YYYY-MM-DD, with any separator and without a time',
    )
    .optional(),
  timeZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').optional(),
  nullMarker: z.string().optional(),
  skipLines: z.number().int().min(0).optional(),
  header: z.array(z.string().min(1)).min(1).max(limits.columns).optional(),
  gzip: z.boolean().optional(),
  maxDecompressedBytes: z
    .number()
    .positive()
    .default(32 * 2 ** 30),
  fileName: z.string().min(1).optional(),
});
