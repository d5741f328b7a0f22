import { RedError, type TableCheck } from '@red/core';

/** A check that looks at single records or rows, and so can name those that fail it. */
export type RowCheck = Extract<TableCheck, { kind: 'rule' | 'unique' | 'references' }>;

export function isRowCheck(check: TableCheck): check is RowCheck {
  return check.kind !== 'total' && check.kind !== 'sql';
}

/** A check that a run fails. The detail has no row's values. */
export interface CheckFailure {
  readonly check: TableCheck;
  readonly detail: string;
}

/** Why a row fails, as in `line 7 fails the check "one_email" (...)`. */
export function rowReason(check: RowCheck): string {
  const why =
    check.kind === 'unique'
      ? ` (another key has the same ${check.columns.map((name) => `"${name}"`).join(', ')})`
      : check.kind === 'references'
        ? ` (the parent that "${check.reference}" refers to does not exist)`
        : '';
  return `fails the check "${check.name}"${why}`;
}

export function failureReason({ check, detail }: CheckFailure): string {
  return `it fails the check "${check.name}" (${detail})`;
}

/** The error for checks that refuse a whole run. */
export function checkFailed(
  subject: string,
  failed: readonly (readonly [name: string, reason: string])[],
  advice: string,
  details: object = {},
): RedError {
  const reasons = failed.map(([, reason]) => reason);
  return new RedError(
    'CHECK_FAILED',
    `${subject} is refused: ${reasons.join(', and ')}. History is unchanged. ${advice}`,
    { details: { ...details, checks: failed.map(([name]) => name), reasons } },
  );
}
