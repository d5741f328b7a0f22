import { z } from 'zod';

const unitSeconds = { second: 1, minute: 60, hour: 3_600, day: 86_400 };
const duration = /^(\d{1,4}) (second|minute|hour|day)s?$/;

export type Duration = `${number} ${keyof typeof unitSeconds}${'' | 's'}`;

/** The `cursor` option of a database source. A column's name is short for `{ column }`. */
export interface CursorOptions {
  /** A time or a number that the source raises whenever it writes a row. */
  readonly column: string;
  /** How far before the cursor each read begins, to find rows that were committed late. */
  readonly overlap?: Duration | number | undefined;
  /** The name under which the cursor is kept. Unset, it is derived from the server and from what is read. */
  readonly name?: string | undefined;
}

/** The options of a source that is read by a cursor column. */
export type WithCursor<Options, Cursor = string | CursorOptions> = Options & { readonly cursor: Cursor };
export type WithoutCursor<Options> = Options & { readonly cursor?: undefined };

export function secondsOf(overlap: Duration): number {
  const [, count, unit] = duration.exec(overlap) ?? [];
  return Number(count) * unitSeconds[unit as keyof typeof unitSeconds];
}

export const cursorShape = {
  column: z.string().min(1),
  overlap: z
    .custom<Duration | number>(
      (given) =>
        typeof given === 'string' ? duration.test(given) : Number.isSafeInteger(given) && Number(given) >= 0,
      "expected a duration such as '30 minutes', or a whole number for a cursor that is a number",
    )
    .optional(),
  name: z
    .string()
    .regex(/^\P{C}{1,200}$/u, 'expected up to 200 printable characters')
    .optional(),
};

export const cursorSchema = z
  .preprocess((given) => (typeof given === 'string' ? { column: given } : given), z.strictObject(cursorShape))
  .optional();
