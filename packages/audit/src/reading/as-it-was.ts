import type { KeptColumn } from '../columns/match-columns.js';
import type { Row } from './row-values.js';

/** Where an instant lies among the ALTER TABLE statements, each known by its step. */
export interface Moment {
  /** The first step that was written at or after the instant. What was altered above it, was altered later. */
  readonly nextStep: bigint | undefined;
  /** The steps of alterations that nothing shows to have happened by then. */
  readonly unconfirmed?: ReadonlySet<string>;
}

/** A row that was next seen at a step, or now, without what an ALTER TABLE may have done to it since the moment. */
export function asItWas(
  row: Row,
  columns: readonly KeptColumn[],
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
