import { z } from 'zod';
import {
  type EncodingOption,
  encodingOption,
  type FileOptions,
  fileOptionsShape,
  type ValueFormatOptions,
  valueFormatOptionsShape,
} from '../files/file-options.js';

/** The options of `jsonLines`. */
export interface JsonLinesOptions extends FileOptions, ValueFormatOptions, EncodingOption {}

/** The options of `json`. */
export interface JsonOptions extends JsonLinesOptions {
  /** Where the array of records is, such as `data` or `result.items`. Unset, it is the whole document. */
  readonly path?: string | undefined;
}

export const jsonLinesOptionsSchema = z.strictObject({
  ...fileOptionsShape,
  ...valueFormatOptionsShape,
  encoding: encodingOption,
});

export const jsonOptionsSchema = jsonLinesOptionsSchema.extend({
  path: z
    .string()
    .regex(/^[^.*]+(?:\.[^.*]+)*$/, 'expected property names with dots between them')
    .optional(),
});
