import { signalOption } from '@red/core/internal';
import { z } from 'zod';
import { onFirstUse } from '../schemas.js';
import { storableName, storableText } from '../storable-text.js';
import type { CodeReference } from './code-change.js';
import { type ContextInput, contextOf } from './context.js';
import { anyLanguage, type Wording } from './wording.js';

/** Each text is one for all languages, or one for each language tag. */
export interface CodeInput {
  readonly code: string;
  readonly name?: string | Wording | undefined;
  readonly abbreviation?: string | Wording | undefined;
  readonly description?: string | Wording | undefined;
}

export interface MatchInput {
  readonly value: string;
  readonly code: string;
  /** Without one, the match code holds wherever no more specific one does. */
  readonly context?: ContextInput;
}

export interface AssociationInput {
  readonly code: string;
  readonly name: string;
  /** Text alone is a code of the same category. */
  readonly to: string | CodeReference;
}

/** Removals are made first. Only the end result must be free of ambiguity. */
export interface CodeEdit {
  readonly define?: readonly (string | CodeInput)[] | undefined;
  readonly remove?: readonly string[] | undefined;
  readonly match?: readonly MatchInput[] | undefined;
  readonly unmatch?: readonly Pick<MatchInput, 'value' | 'context'>[] | undefined;
  readonly associate?: readonly AssociationInput[] | undefined;
  readonly dissociate?: readonly AssociationInput[] | undefined;
}

export interface EditOptions {
  /** Kept with the changes. */
  readonly user?: string | undefined;
  /** Lets a match code take the place of one with the same value and context. */
  readonly replace?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** What it lists is added or updated. What it leaves out stays. */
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
  const wording = z
    .preprocess(
      (given) => (typeof given === 'string' ? { [anyLanguage]: given } : given),
      z.record(z.string(), storableText),
    )
    .transform(
      (texts, issues): Wording =>
        Object.fromEntries(Object.entries(texts).map(([tag, text]) => [canonicalTag(tag, issues), text])),
    )
    .default({});
  const context = z
    .union([storableName, z.record(storableName, storableName)])
    .optional()
    .transform(contextOf);
  const code = z.preprocess(
    (given) => (typeof given === 'string' ? { code: given } : given),
    z.strictObject({ code: storableName, name: wording, abbreviation: wording, description: wording }),
  );
  const match = z.strictObject({ value: storableText, code: storableName, context });
  // Loose, so that what `matches()`, `unmatched()` and `get()` give can be passed back.
  const sighting = z.object({ value: storableText, context });
  const to = z.union([storableName, z.object({ category: storableName, code: storableName })]);
  const associations = z.array(z.strictObject({ code: storableName, name: storableName, to })).default([]);
  return {
    language,
    context,
    sightings: z.array(sighting),
    edit: z.strictObject({
      define: z.array(code).default([]),
      remove: z.array(storableName).default([]),
      match: z.array(match).default([]),
      unmatch: z.array(sighting).default([]),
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
