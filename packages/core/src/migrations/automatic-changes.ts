import type { Database } from '../database/database.js';
import { RedError } from '../red-error.js';
import { advise } from '../remedies/advice.js';
import { remedy } from '../remedies/remedy.js';

/** The slot is not shared, so `apply` can make changes through the handle that it gets from `joinTransaction`. */
function setting(db: Database): { off: boolean } {
  return db.slot('core/automatic-changes', () => ({ off: false }));
}

export function turnOffAutomaticChanges(db: Database): void {
  setting(db).off = true;
}

export function makesAutomaticChanges(db: Database): boolean {
  return !setting(db).off;
}

export function applyNeeded(problem: string): RedError {
  const apply = remedy.phrased('apply (red apply)', remedy.call('apply'));
  return new RedError(
    'APPLY_NEEDED',
    advise`${problem}, and automatic changes are turned off. Nothing was changed. As the warehouse's owner, run ${apply} with a definition that has ${remedy.setting('automaticChanges', false)}, then try again.`,
  );
}

/** Call it before DDL that the caller did not ask for. `problem` says what is missing. */
export function requireAutomaticChanges(db: Database, problem: string): void {
  if (setting(db).off) throw applyNeeded(problem);
}
