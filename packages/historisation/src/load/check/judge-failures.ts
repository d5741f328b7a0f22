import type { Problem } from '../../delivery/parsed-record.js';
import { groupBy } from '../../model/batches.js';
import { type CheckFailure, checkFailed, failureReason } from '../../model/checks/check-failure.js';
import type { Target } from '../admit/open-targets.js';
import type { LoadOutcome } from '../finish/end-run.js';
import type { OpenLoad } from '../receive/open-load.js';

/**
 * Adds to a load's outcome what its failed checks make of it: reasons to hold it, and warnings. It throws if a check refuses
 * the delivery. `ofTable` are the failed totals and queries; the others show in the outcome's flags.
 */
export function judgeFailures(
  { plan, run }: OpenLoad,
  { layout, stores }: Target,
  outcome: LoadOutcome,
  ofTable: readonly CheckFailure[],
): LoadOutcome {
  const flagsByCheck = groupBy(outcome.flags, ({ check }) => check);
  const ofRecords = (layout.table.checks ?? []).flatMap((check) => {
    const flagged = flagsByCheck.get(check.name);
    return flagged ? { check, detail: records(flagged.length) } : [];
  });
  const failures = [...ofRecords, ...ofTable];
  // A mirror cannot wait: its source has committed the changes.
  const having = (action: string): CheckFailure[] =>
    failures.filter(({ check }) => (plan.neverHeld ? 'warn' : check.onFail) === action);

  const [refusing, holding] = [having('reject'), having('hold')];
  if (refusing.length > 0) {
    const failed = refusing.map((failure) => [failure.check.name, failureReason(failure)] as const);
    throw checkFailed(plan.subject, failed, 'Load a fixed delivery.', { run: run.id });
  }
  const reasons = [...outcome.reasons, ...holding.map(failureReason)];
  let { record } = outcome;
  if (record && holding.length > 0) {
    record = plan.force ? { ...record, forced: reasons.join(', and ') } : undefined;
    if (record) stores.control.update([run.id], { forced: record.forced });
  }
  const warnings = [
    ...having('warn').map((failure) => ({
      code: 'CHECK_WARNING',
      message: `The delivery fails the check "${failure.check.name}" (${failure.detail}), which does not hold it.`,
    })),
    ...nullsStored(flagsByCheck.get(undefined) ?? []),
  ];
  const checks = [...outcome.checks, ...holding.map(({ check }) => check.name)];
  return { ...outcome, reasons, record, warnings, checks };
}

const records = (count: number): string => `${count} ${count === 1 ? 'record' : 'records'}`;

function nullsStored(flags: readonly Problem[]): { code: string; message: string }[] {
  const byColumn = [...groupBy(flags, ({ column }) => column)].filter(([column]) => column !== undefined);
  if (byColumn.length === 0) return [];
  const listed = byColumn.map(([column, { length }]) => `column "${column}" of ${records(length)}`);
  const message = `NULL is stored for a bad value in ${listed.join(', and in ')}. The records are kept among the rejects.`;
  return [{ code: 'VALUES_FLAGGED', message }];
}
