import { isStorable } from '@red/core/internal';
import { z } from 'zod';

/** Replaces the characters that Postgres cannot store. For text that must not be refused, such as a log message. */
export function madeStorable(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\ufffd');
}

export const storableText = z.string().refine(isStorable, 'holds a character that Postgres cannot store');
export const storableName = storableText.min(1);
