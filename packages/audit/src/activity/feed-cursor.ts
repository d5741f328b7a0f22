import { z } from 'zod';
import type { FeedPosition } from '../model/feed-position.js';
import { instantOption } from '../reading/instant-option.js';

// A cursor goes to browsers and comes back, so it holds only a time and numbers, and is checked like any other input.

const positionSchema = z.strictObject({ at: instantOption, rank: z.array(z.int().nonnegative()).max(5) });

export function cursorOf({ at, rank }: FeedPosition): string {
  return Buffer.from([at, ...rank].join('|')).toString('base64url');
}

export const cursorOption: z.ZodType<FeedPosition, string> = z
  .string()
  .max(200)
  .transform((cursor, context) => {
    const [at, ...rank] = Buffer.from(cursor, 'base64url').toString().split('|');
    const { data } = positionSchema.safeParse({ at, rank: rank.map(Number) });
    if (!data) context.addIssue('expected the `next` of an earlier page');
    return data ?? z.NEVER;
  });
