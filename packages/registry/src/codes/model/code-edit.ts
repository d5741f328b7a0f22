import { signalOption } from '@red/core/internal';
import { z } from 'zod';
import { onFirstUse, storableName, storableText } from '../../schemas.js';
import type { CodeReference } from './code-change.js';
import { type ContextInput, contextOf } from './context.js';
import { anyLanguage, type LocalisedText } from './localised-text.js';

/** A code to define. Each text is a string for all languages, or an object by language tag. */
export interface CodeInput {
  readonly code: string;
  readonly name?: string | LocalisedText | undefined;
  readonly abbreviation?: string | LocalisedText | undefined;
  readonly description?: string | LocalisedText | undefined;
}

/** Maps a source value to a canonical code. */
export interface MatchInput {
  readonly value: string;
  readonly code: string;
  /** Without a context, the match code applies wherever no more specific one does. */
  readonly context?: ContextInput;
}

/** Links `code` to another code under a name. */
export interface AssociationInput {
  readonly code: string;
  readonly name: string;
  /** A string is a code of the same category. */
  readonly to: string | CodeReference;
}

/** Several changes to a category at once. Removals are made first. Only the end result must be free of ambiguity. */
export interface CodeEdit {
  readonly define?: readonly (string | CodeInput)[] | undefined;
  readonly remove?: readonly string[] | undefined;
  readonly match?: readonly MatchInput[] | undefined;
  readonly unmatch?: readonly Pick<MatchInput, 'value' | 'context'>[] | undefined;
  readonly associate?: readonly AssociationInput[] | undefined;
  readonly dissociate?: readonly AssociationInput[] | undefined;
}

/** The options of any change to a category. */
export interface EditOptions {
  /** Kept with the changes. */
  readonly user?: string | undefined;
  /** Lets a match code replace one with the same value and context. */
  readonly replace?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** What `codeCategory` takes. Whatever it lists is added or updated, and whatever it leaves out stays. */
export interface CategoryDefinition {
  readonly name: string;
  readonly description?: string | undefined;
  /** Tried in this order where a text is missing in the language asked for. */
  readonly languages?: readonly string[] | undefined;
  readonly codes?: CodeEdit['define'];
  readonly matches?: CodeEdit['match'];
  readonly associations?: CodeEdit['associate'];
}

function canonicalTag(tag: string, issues: z.RefinementCtx): string {
  try {
    return String(Intl.getCanonicalLocales(tag)[0]);
  } catch {
    issues.addIssue(`${JSON.stringify(tag)} is not a language tag such as 'en' or 'de-CH'`);
    return tag;
  }
}

export const codeSchemas = onFirstUse(() => {
  const language = z.string().transform(canonicalTag);
  const localisedText = z
    .preprocess(
      (given) => (typeof given === 'string' ? { [anyLanguage]: given } : given),
      z.record(z.string(), storableText),
    )
    .transform(
      (texts, issues): LocalisedText =>
        Object.fromEntries(Object.entries(texts).map(([tag, text]) => [canonicalTag(tag, issues), text])),
    )
    .default({});
  const context = z
    .union([storableName, z.record(storableName, storableName)])
    .optional()
    .transform(contextOf);
  const code = z.preprocess(
    (given) => (typeof given === 'string' ? { code: given } : given),
    z.strictObject({
      code: storableName,
      name: localisedText,
      abbreviation: localisedText,
      description: localisedText,
    }),
  );
  const match = z.strictObject({ value: storableText, code: storableName, context });
  // These allow extra properties, so that results of `matches()`, `unmatched()` and `get()` can be passed back.
  const sourceValue = z.object({ value: storableText, context });
  const to = z.union([storableName, z.object({ category: storableName, code: storableName })]);
  const associations = z.array(z.strictObject({ code: storableName, name: storableName, to })).default([]);
  return {
    language,
    context,
    sourceValues: z.array(sourceValue),
    edit: z.strictObject({
      define: z.array(code).default([]),
      remove: z.array(storableName).default([]),
      match: z.array(match).default([]),
      unmatch: z.array(sourceValue).default([]),
      associate: associations,
      dissociate: associations,
    }),
    options: z.strictObject({
      user: storableName.optional(),
      replace: z.boolean().optional(),
      signal: signalOption,
    }),
    definition: z.strictObject({
      name: storableName,
      description: storableText.optional(),
      languages: z.array(language).optional(),
      codes: z.custom<CodeEdit['define']>().optional(),
      matches: z.custom<CodeEdit['match']>().optional(),
      associations: z.custom<CodeEdit['associate']>().optional(),
    }),
  };
});

export type CheckedEdit = z.output<ReturnType<typeof codeSchemas>['edit']>;
