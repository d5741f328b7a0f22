import { z } from 'zod';

const memoSchema = z.object({
  /** A copy of the cursor. A read of all rows is given no cursor, but still needs the last one. */
  cursor: z.string().optional(),
  /** The cursor may move here once these open transactions have ended. */
  waiting: z.object({ cursor: z.string(), writers: z.array(z.string()) }).optional(),
  /** A read with one of these checksums has nothing new. */
  checksums: z.array(z.string()).default([]),
});

/** The state that one read stores for the next, together with the cursor. */
export type CursorMemo = z.output<typeof memoSchema>;

export function readMemo(text: string | undefined): CursorMemo {
  return memoSchema.parse(JSON.parse(text ?? '{}'));
}
