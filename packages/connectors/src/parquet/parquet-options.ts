import { z } from 'zod';
import type { InputFile } from '../files/file-input.js';
import { type FileOptions, fileOptionsShape } from '../files/file-options.js';

/** The options of `parquet`. */
export interface ParquetOptions extends FileOptions {
  /** The columns to read. Unset, all. */
  readonly columns?: readonly string[] | undefined;
  /** How to read bytes that the file does not mark as text: as UTF-8 (unless set), or as `\x` and hex digits. */
  readonly binary?: 'text' | 'hex' | undefined;
}

export const parquetOptionsSchema = z.strictObject({
  ...fileOptionsShape,
  columns: z.array(z.string()).min(1).optional(),
  binary: z.enum(['text', 'hex']).default('text'),
});

export type ParquetFile = z.output<typeof parquetOptionsSchema> & InputFile;
