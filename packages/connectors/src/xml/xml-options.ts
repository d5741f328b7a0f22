import { z } from 'zod';
import { type TextFileOptions, textFileOptionsShape } from '../files/file-options.js';

/** The options of `xml`. */
export interface XmlOptions extends TextFileOptions {
  /** The element of one record, such as `order` or `export/orders/order`. Unset, it is looked for. */
  readonly path?: string | undefined;
  /** Elements within a record that are always arrays, such as `lines/line`. Others are arrays if they repeat in the file. */
  readonly lists?: readonly string[] | undefined;
}

const path = z
  .string()
  .regex(/^\/{0,2}[^/[\]@]+(?:\/[^/[\]@]+)*$/, 'expected names of elements with slashes between them');

export const xmlOptionsSchema = z.strictObject({
  ...textFileOptionsShape,
  path: path.optional(),
  lists: z.array(path).optional(),
});
