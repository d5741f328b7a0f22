import { dateOption } from '@red/core/internal';
import { z } from 'zod';

export const momentOption = z.union([z.string(), dateOption], 'expected a date or a time, as text or a Date');
export const noteOption = z
  .string()
  .max(10_000)
  .refine((text) => text.trim() !== '' && !text.includes('\0'), 'expected some text, without NUL characters');
