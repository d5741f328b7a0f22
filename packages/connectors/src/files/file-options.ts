import type { ColumnFormat } from '@red/core';
import { columnFormatsSchema, dateOrderPattern, isTimeZone, type ValueFormat } from '@red/core/internal';
import { z } from 'zod';

/** The options of every file source. */
export interface FileOptions {
  /** The order of day, month and year, such as `DD/MM/YYYY` or `MM/DD/YYYY`. */
  readonly dateFormat?: string | undefined;
  /** The zone of times without an offset. Unset, the table's. */
  readonly timeZone?: string | undefined;
  /** How single columns are written, by their name in the file or in the table. Only a load applies them. */
  readonly formats?: Readonly<Record<string, ColumnFormat>> | undefined;
  /** Unset, true for a name that ends in `.gz`. */
  readonly gzip?: boolean | undefined;
  /** The limit on a file's unpacked size. 32 GiB unless set, or 1 GiB for a workbook. */
  readonly maxDecompressedBytes?: number | undefined;
  /** The name under which the delivery is logged. Unset, the last part of the path. */
  readonly fileName?: string | undefined;
}

/** For formats in which numbers can be written as text: all but Parquet. */
export interface ValueFormatOptions extends FileOptions {
  readonly decimalMark?: '.' | ',' | undefined;
  /** Text that means NULL, such as `NA`. */
  readonly nullMarker?: string | undefined;
}

/** For formats that are plain text: CSV and JSON. */
export interface TextFileOptions extends ValueFormatOptions {
  /** A label that `TextDecoder` knows, such as `windows-1252` or `utf-16le`. UTF-8 unless set. */
  readonly encoding?: string | undefined;
}

/** What a file's options say about its values. */
export function valueFormatOf({
  decimalMark,
  dateFormat,
  timeZone,
  formats,
}: ValueFormatOptions): ValueFormat {
  return { decimalMark, dateFormat, timeZone, formats };
}

export const byteLimit = z.number().positive();

export const fileOptionsShape = {
  dateFormat: z
    .string()
    .regex(
      dateOrderPattern,
      "expected DD/MM/YYYY, MM/DD/YYYY or YYYY-MM-DD, with any separator and without a time; a column's format takes other patterns",
    )
    .optional(),
  timeZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').optional(),
  formats: columnFormatsSchema.optional(),
  gzip: z.boolean().optional(),
  maxDecompressedBytes: byteLimit.default(32 * 2 ** 30),
  fileName: z.string().min(1).optional(),
};

export const valueFormatOptionsShape = {
  ...fileOptionsShape,
  decimalMark: z.enum(['.', ',']).optional(),
  nullMarker: z.string().optional(),
};

/** Gives undefined for UTF-8, which needs no conversion. */
const encodingOption = z
  .string()
  .transform((label, context) => {
    try {
      const name = new TextDecoder(label).encoding;
      return name === 'utf-8' ? undefined : name;
    } catch {
      context.addIssue('expected an encoding such as windows-1252 or utf-16le');
      return z.NEVER;
    }
  })
  .optional();

export const textFileOptionsShape = { ...valueFormatOptionsShape, encoding: encodingOption };
