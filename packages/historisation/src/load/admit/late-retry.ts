import { RedError, type Transaction } from '@red/core';
import type { RunInfo } from '@red/registry';
import { findRunsWithin } from '@red/registry/internal';
import { readAgain } from '../../delivery/delivery.js';
import type { ControlStore } from '../../store/ports/control-store.js';
import { businessDateOf, fileOf, isUndatedDeltaFile } from '../plan/describe-run.js';
import type { OpenLoad } from '../receive/open-load.js';

const maxAttemptsCompared = 100;

/** For a delta file without a date: finds the latest runs of that file name, back to the first with other content. */
export async function attemptsAtContent(
  tx: Transaction,
  { plan, run, delivery }: OpenLoad,
): Promise<RunInfo[]> {
  const file = fileOf(plan);
  if (!file || !isUndatedDeltaFile(plan)) return [];
  const search = {
    kind: 'load',
    table: plan.table.name,
    file: file.name,
    before: run.id,
    limit: maxAttemptsCompared,
  };
  const attempts = (
    await findRunsWithin(tx, { ...search, statuses: ['done', 'reversed', 'held', 'failed'] })
  ).filter((attempt) => attempt.file?.target === file.target && attempt.checksum !== undefined);
  // If the latest run is done, it had other content. Otherwise this load would have been refused.
  if (!attempts[0] || attempts[0].status === 'done') return [];
  const content = await readAgain(delivery);
  const other = attempts.findIndex(({ checksum }) => checksum !== content);
  return other < 0 ? attempts : attempts.slice(0, other);
}

/** A retry without a date gets today's date. This refuses it where it would then outrank a newer delivery. */
export async function refuseLateRetry(
  { plan }: OpenLoad,
  attempts: readonly RunInfo[],
  control: ControlStore,
): Promise<void> {
  const [first] = attempts.toSorted((left, right) => left.id - right.id);
  if (plan.dateWasGiven || !first?.businessDate || first.businessDate >= businessDateOf(plan)) return;
  const since = await control.list({
    domain: plan.domain,
    committedAfter: await control.lastStamp(first.id),
  });
  const newer = since.find(
    ({ run, mode, reversedBy }) =>
      (mode === 'full' || mode === 'delta') && !reversedBy && !attempts.some(({ id }) => id === run),
  );
  if (!newer) return;
  throw new RedError(
    'INVALID_OPTIONS',
    `${plan.subject} first arrived with run ${first.id}, for ${first.businessDate}. Under a later date it would ` +
      `overwrite run ${newer.run}. Nothing was loaded. Give it its first business date or, if it is new, today's.`,
    { details: { run: first.id, businessDate: first.businessDate } },
  );
}
