import { dateOption, isStorable } from '@red/core/internal';
import { z } from 'zod';

/** Builds a schema on first use. That keeps the import of this package fast for a load that needs none. */
export function onFirstUse<Schema>(build: () => Schema): () => Schema {
  let schema: Schema | undefined;
  return () => (schema ??= build());
}

/** Takes a `Date`, an ISO day (meaning its start in UTC) or an ISO instant. Gives the text of `toISOString()`. */
export const instantSchema = onFirstUse(() =>
  z
    .union(
      [dateOption, z.iso.date(), z.iso.datetime({ offset: true })],
      'expected a Date, or an ISO date or instant',
    )
    .transform((instant) => new Date(instant).toISOString())
    .refine((instant) => /^(?!0000)\d{4}-/.test(instant), 'lies outside the years 1 to 9999'),
);

export const storableText = z.string().refine(isStorable, 'holds a character that Postgres cannot store');
export const storableName = storableText.min(1);
