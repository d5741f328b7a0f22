import { dateOption } from '@red/core/internal';
import { z } from 'zod';

export const momentOption = z.union([z.string(), dateOption], 'expected a date or a time, as text or a Date');
export const noteOption = z
  .string()
  .max(10_000)
  .refine((text) => text.trim() !== '' && !text.includes('\0'), 'expected some text, without NUL characters');

/** Any object will do, such as an instance of a class. It is not copied. */
export const valuesOption = z.custom<Readonly<Record<string, unknown>>>(
  (value) =>
    typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Promise),
  'expected an object with a property for each column',
);
