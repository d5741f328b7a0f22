import { z } from 'zod';
import { type TextFileOptions, textFileOptionsShape } from '../files/file-options.js';

/** The options of `jsonLines`. */
export interface JsonLinesOptions extends TextFileOptions {}

/** The options of `json`. */
export interface JsonOptions extends JsonLinesOptions {
  /**
   * Where the array of records is, such as `data` or `result.items`. Unset, it is the whole document. With `*` or
   * `data.*`, each property of an object is a record, and its name is in the field `@key`.
   */
  readonly path?: string | undefined;
}

export const jsonLinesOptionsSchema = z.strictObject(textFileOptionsShape);

export const jsonOptionsSchema = jsonLinesOptionsSchema.extend({
  path: z
    .string()
    .regex(/^(?:[^.*]+\.)*(?:[^.*]+|\*)$/, 'expected property names with dots between them, or * as the last')
    .optional(),
});
