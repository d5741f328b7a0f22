import type { HistoryColumn } from './match-columns.js';
import type { Row } from './row-values.js';

/**
 * Places an instant among the steps of history, so that it can be compared with the steps of ALTER TABLE statements.
 */
interface Moment {
  /** The first step that was written at or after the instant. An alteration at a higher step came after the instant. */
  readonly nextStep: bigint | undefined;
  /** The steps of alterations that were first seen after the instant, and so may have come before or after it. */
  readonly unconfirmed?: ReadonlySet<string>;
}

/**
 * The row at a past moment, given the row as it was next seen: at the step `seenAt`, or now. A column that was added
 * after the moment is NULL. A column whose value an ALTER TABLE may have set in between is left out.
 */
export function pastRow(
  row: Row,
  columns: readonly HistoryColumn[],
  { nextStep, unconfirmed }: Moment,
  seenAt: bigint | undefined,
): Row {
  const isLater = (step: string): boolean => nextStep !== undefined && nextStep < BigInt(step);
  const mayBeBetween = (step: string): boolean =>
    (isLater(step) || unconfirmed?.has(step) === true) && (seenAt === undefined || BigInt(step) <= seenAt);
  const past = { ...row };
  for (const { name, keyPosition, addedStep, rewrittenSteps } of columns) {
    if (keyPosition !== null) continue;
    if (isLater(addedStep)) past[name] = null;
    else if (rewrittenSteps.some(mayBeBetween) || (past[name] !== null && mayBeBetween(addedStep)))
      delete past[name];
  }
  return past;
}
