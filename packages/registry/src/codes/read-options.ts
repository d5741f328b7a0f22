import { z } from 'zod';
import { instantSchema, onFirstUse } from '../schemas.js';
import { codeSchemas } from './model/code-edit.js';
import type { ContextInput } from './model/context.js';

export interface AsKnown {
  /** Answers from the category as it was at this instant. */
  readonly knownAt?: string | Date | undefined;
}

/** The options for reading codes with their texts. */
export interface ReadOptions extends AsKnown {
  /** A language tag, or several in order of preference. */
  readonly language?: string | readonly string[] | undefined;
}

/** The options of `translator`. `context` says where the source values come from. */
export interface TranslateOptions extends AsKnown {
  readonly context?: ContextInput;
}

/** The options of `associated`. */
export interface AssociatedOptions extends ReadOptions {
  /** Follows the association backwards: which codes point to this one? */
  readonly inverse?: boolean | undefined;
}

/** The options of `translate` and `translateMany`. */
export interface RecordingOptions extends TranslateOptions {
  /** Puts the values that have no code on the work list. */
  readonly recordUnmatched?: boolean | undefined;
}

export const readSchemas = onFirstUse(() => {
  const { language, context } = codeSchemas();
  const asKnown = z.strictObject({ knownAt: instantSchema().optional() });
  const languages = z.preprocess((given) => (typeof given === 'string' ? [given] : given), z.array(language));
  const read = asKnown.extend({ language: languages.default([]) });
  const translate = asKnown.extend({ context });
  return {
    asKnown,
    read,
    translate,
    associated: read.extend({ inverse: z.boolean().optional() }),
    recording: translate.extend({ recordUnmatched: z.boolean().optional() }),
    text: z.string(),
    texts: z.array(z.string()),
    uid: z.int(),
  };
});
