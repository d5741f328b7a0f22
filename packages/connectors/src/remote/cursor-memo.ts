import { z } from 'zod';

const memoSchema = z.object({
  /** The cursor, also for a reading that starts from the beginning. */
  cursor: z.string().optional(),
  /** Where the cursor may go once these transactions have ended. */
  waiting: z.object({ cursor: z.string(), writers: z.array(z.string()) }).optional(),
  /** A reading with one of these checksums has nothing new. */
  checksums: z.array(z.string()).default([]),
});

/** What one reading leaves for the next, beside the cursor. */
export type CursorMemo = z.output<typeof memoSchema>;

export function readMemo(text: string | undefined): CursorMemo {
  return memoSchema.parse(JSON.parse(text ?? '{}'));
}
