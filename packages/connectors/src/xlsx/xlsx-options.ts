import { z } from 'zod';
import { byteLimit, type ValueFormatOptions, valueFormatOptionsShape } from '../files/file-options.js';
import { type LayoutOptions, layoutOptionsShape } from '../layout/layout-options.js';

/** The options of `xlsx`. */
export interface XlsxOptions extends ValueFormatOptions, LayoutOptions {
  /** A sheet's name, or its position from 1. Unset, the one visible sheet that holds the table. */
  readonly sheet?: string | number | undefined;
}

export const xlsxOptionsSchema = z.strictObject({
  ...valueFormatOptionsShape,
  ...layoutOptionsShape,
  maxDecompressedBytes: byteLimit.default(2 ** 30),
  sheet: z.union([z.string(), z.int().min(1)]).optional(),
});
