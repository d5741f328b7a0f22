import { z } from 'zod';
import { byteLimit, fileOptionsShape } from '../files/file-options.js';
import { type FormatName, type FormatOptions, formats, optionNamesOf } from '../formats/formats.js';

/** The options of `zip`. `gzip` and `fileName` are about the archive. Those of the other formats go to the entry's reader. */
export interface ZipOptions extends FormatOptions {
  /** The entry's path or name, in which `*` stands for any text. Unset, the one entry that holds the table. */
  readonly entry?: string | undefined;
  /** The entry's format, in place of the one that its ending says. */
  readonly inputFormat?: FormatName | undefined;
}

export const zipOptionsSchema = z.strictObject({
  // The reader of the entry checks their values.
  ...Object.fromEntries(formats.flatMap(optionNamesOf).map((name) => [name, z.unknown().optional()])),
  gzip: fileOptionsShape.gzip,
  fileName: fileOptionsShape.fileName,
  maxDecompressedBytes: byteLimit.optional(),
  entry: z.string().min(1).optional(),
  inputFormat: z.enum(formats.map(({ name }) => name)).optional(),
});
