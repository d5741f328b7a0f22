import { codecs, dateOption } from '@red/core/internal';
import { z } from 'zod';

/** Takes a `Date` or an ISO instant. Gives the timestamp as Postgres prints it in UTC, to the microsecond. */
export const instantOption: z.ZodType<string, Date | string> = z
  .union([dateOption.transform((date) => date.toISOString()), z.string()])
  .transform((text) => codecs.timestamp.parse(text, {}))
  .pipe(z.string('expected a Date or an ISO instant'));
