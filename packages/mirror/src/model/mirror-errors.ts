import { RedError } from '@red/core';

/** The mirror cannot start or go on until somebody acts. Its slot keeps all that it has not loaded. */
export function blocked(problem: string): RedError {
  return new RedError('MIRROR_BLOCKED', `${problem}. History is unchanged.`);
}

export function takenOver(mirror: string): RedError {
  return new RedError(
    'MIRROR_RUNNING',
    `Another process has taken the mirror "${mirror}" over, or has removed it. This one has stopped.`,
    { details: { transient: false } },
  );
}
