import type { Transaction } from '@red/core';
import { timestampToIso } from '@red/core/internal';
import { finishRun } from '@red/registry';
import type { NewReject, Problem } from '../../delivery/parsed-record.js';
import { type ControlRecord, type Counts, noCounts } from '../../model/records/records.js';
import { keptWarnings } from '../../schema/log-weakening.js';
import type { SkippedLoad } from '../admit/admit-file.js';
import type { Target } from '../admit/open-targets.js';
import type { CodeTranslation } from '../parse/code-translation.js';
import { businessDateOf } from '../plan/describe-run.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { Effects } from './find-effects.js';
import { deliveryHeld } from './hold-reasons.js';

/** What a load did. */
export interface LoadResult {
  /** The run's id. Each attempt at a delivery has its own. */
  readonly id: number;
  readonly group: number;
  /** `skipped` where the file was loaded already. `knownAt` is then that of its earlier run. */
  readonly status: 'done' | 'skipped';
  readonly businessDate: string;
  /** The run's technical time. */
  readonly knownAt: string;
  readonly counts: Counts;
  /** Set if the load had a transform: how many records the source had, and how many of those it dropped. */
  readonly transformed?: { readonly read: number; readonly dropped: number };
  /** Set if the load had `children`: the result for each of those tables, by its name. */
  readonly children?: Readonly<Record<string, LoadResult>>;
}

/** What became of a delivery inside the transaction. */
export interface LoadOutcome {
  readonly counts: Counts;
  /** Why the delivery is held, or would be without `force`. */
  readonly reasons: readonly string[];
  readonly rejects: readonly NewReject[];
  /** What is wrong with the records that are loaded all the same. */
  readonly flags: readonly Problem[];
  /** The names of the checks that hold the delivery, or that reject some of its records. */
  readonly checks: readonly string[];
  readonly warnings?: readonly { readonly code: string; readonly message: string }[];
  readonly codes: CodeTranslation;
  /** Reads history, so only a hold and a release call it. */
  effects(): Promise<Effects>;
  /** Unset where the delivery is held. */
  readonly record?: ControlRecord;
  /** The number of keys for which a partial record found no row to change. */
  readonly keysWithoutRow?: number;
}

/** Ends the run in the run log. For a held delivery it throws instead, which rolls the transaction back. */
export async function endRun(
  load: OpenLoad,
  target: Target,
  { counts, reasons, rejects, checks, warnings = [], record, keysWithoutRow }: LoadOutcome,
): Promise<LoadResult> {
  const { plan, run, extract } = load;
  const { tx, layout } = target;
  if (!record) throw deliveryHeld(plan, run.id, reasons, counts, rejects, checks);
  const table = plan.table.name;
  const { totalBytes } = extract;
  plan.onProgress?.({ table, phase: 'committing', records: counts.read, bytes: totalBytes ?? 0, totalBytes });
  const further = (await plan.alongside?.(target, run)) ?? [];
  const how = plan.releases ? `of the held run ${plan.releases.run} was released` : 'was loaded by force';
  const message = `The delivery ${how}, although ${record.forced}.`;
  await finishRun(tx, run, {
    checksum: extract.checksum(),
    counts: { [table]: counts },
    warning: [
      ...(record.forced ? [{ code: 'DELIVERY_FORCED', message }] : []),
      ...(keysWithoutRow ? [noRowToChange(keysWithoutRow)] : []),
      ...warnings,
      ...further,
      ...keptWarnings(layout.table, plan.table),
    ],
  });
  const { transformed } = extract;
  return { ...resultOf(load, 'done', record.stamp, counts), ...(transformed && { transformed }) };
}

function noRowToChange(keys: number): { code: string; message: string } {
  const message =
    `Partial records found no row to change for ${keys} ${keys === 1 ? 'key' : 'keys'}. They are kept, and take ` +
    'effect once a whole row arrives for an earlier date. A new key needs a record with every column.';
  return { code: 'NO_ROW_TO_CHANGE', message };
}

export async function endSkippedRun(
  tx: Transaction,
  { load, stamp, checksum }: SkippedLoad,
): Promise<LoadResult> {
  await finishRun(tx, load.run, { status: 'skipped', checksum });
  return resultOf(load, 'skipped', stamp, noCounts);
}

function resultOf(
  { plan, run }: OpenLoad,
  status: LoadResult['status'],
  stamp: string,
  counts: Counts,
): LoadResult {
  return {
    id: run.id,
    group: run.group,
    status,
    businessDate: businessDateOf(plan),
    knownAt: timestampToIso(stamp),
    counts,
  };
}
