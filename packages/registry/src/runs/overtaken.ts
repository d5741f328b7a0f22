import { RedError } from '@red/core';

/** For a run that reaches its end while its group has a standing run. */
export function overtaken(id: number): RedError {
  return new RedError(
    'ALREADY_LOADED',
    `Another run loaded the file of run ${id} first. That one stands, and run ${id} has failed.`,
    { details: { content: 'unknown' } },
  );
}
