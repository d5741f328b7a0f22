import { isTimeZone, limits, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { cursorSchema } from './cursor-options.js';

export interface RemoteOptions {
  /** The zone of times without an offset. Unset, the table's. */
  readonly timeZone?: string | undefined;
  /** Interrupts the read, also while it waits for the server. */
  readonly signal?: AbortSignal | undefined;
}

export const nameSchema = z.string().regex(/^[^\0]+$/, 'expected a name');
export const namesSchema = z.array(nameSchema).min(1).max(limits.columns).optional();
export const timeoutSchema = z.number().int().min(1).max(86_400_000).default(60_000);

export const remoteShape = {
  cursor: cursorSchema,
  timeZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').optional(),
  signal: signalOption,
};

/** A URL without its password, which may change while the rows stay the same. */
export function addressOf(url: string): string {
  return url.replace(/(\/\/[^:/?]*):[^/?]*@/, '$1@').replace(/([?&]password=)[^&]*/, '$1');
}
