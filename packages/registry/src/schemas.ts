import { z } from 'zod';

/** Builds a schema on first use, so that a load which needs none of them does not pay for it on import. */
export function onFirstUse<Schema>(build: () => Schema): () => Schema {
  let schema: Schema | undefined;
  return () => (schema ??= build());
}

/** A `Date`, an ISO day (its start in UTC) or an ISO instant, as `toISOString()` gives it. */
export const instantSchema = onFirstUse(() =>
  z
    .union(
      [z.date(), z.iso.date(), z.iso.datetime({ offset: true })],
      'expected a Date, or an ISO date or instant',
    )
    .transform((instant) => new Date(instant).toISOString())
    .refine((instant) => /^(?!0000)\d{4}-/.test(instant), 'lies outside the years 1 to 9999'),
);
