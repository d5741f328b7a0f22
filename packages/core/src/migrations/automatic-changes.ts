import type { Database } from '../database/database.js';
import { isHosted, outerHandle } from '../database/join-transaction.js';
import { RedError } from '../red-error.js';
import { advise } from '../remedies/advice.js';
import { remedy } from '../remedies/remedy.js';

/** A handle from `within` has the setting of its database. `apply` makes its changes through one that has its own. */
function setting(db: Database): { off: boolean } {
  return (isHosted(db) ? outerHandle(db) : db).slot('core/automatic-changes', () => ({ off: false }));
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
