import { type Database, migrate, transact } from '@red/core';
import { findRuns } from '@red/registry';
import { type Counts, noCounts } from '../../model/records/records.js';
import { type Reject, rejects } from '../../read/rejects.js';
import { type ReadScope, withTable } from '../../read/with-table.js';
import { storedTables } from '../../schema/apply-table.js';
import { historyFormat } from '../../store/postgres/history-format.js';
import { domainOfRun } from '../plan/describe-run.js';
import { unpackKeys } from './held-note.js';
import { findHeldRun, type HeldRun, type LaterRun, loadsSince, replaces, withLogs } from './held-runs.js';

/** A delivery that was held, as `heldDeliveries` lists it. */
export interface HeldSummary {
  /** The id of the held run. */
  readonly run: number;
  readonly table: string;
  readonly domain: string;
  readonly businessDate: string;
  readonly file: string | undefined;
  /** The job that tried to load it, unless that was done by hand. */
  readonly job: string | undefined;
  readonly heldAt: string;
  readonly reasons: readonly string[];
  /** The names of the checks that it failed. */
  readonly checks: readonly string[];
  /** What it would have done. `deleted` includes the keys that it lacks. */
  readonly counts: Counts;
}

/** A delivery that was held, with what it would have done when it came. */
export interface HeldDelivery extends HeldSummary {
  /** Up to 1,000 of the keys that it would end, and of those whose row it would change. */
  readonly ends: readonly Record<string, unknown>[];
  readonly changes: readonly Record<string, unknown>[];
  /** Its first 20 rejects. `rejects` lists more. */
  readonly rejects: readonly Reject[];
  /** The load that has released it or taken its place. It then cannot be released. */
  readonly replacedBy: number | undefined;
}

const maxListed = 200;
const shownRejects = 20;

/**
 * Lists the held deliveries that wait for a decision, newest first. One that a later load has taken the place of is left
 * out. So is one from before the table's `stagingDays`, once other deliveries have been loaded.
 */
export async function heldDeliveries(db: Database): Promise<HeldSummary[]> {
  const waiting: HeldSummary[] = [];
  for (const { name: table, stagingDays } of await storedTables(db)) {
    const runs = await findRuns(db, { kind: 'load', table, status: 'held', limit: maxListed });
    const oldest = runs.at(-1);
    if (!oldest) continue;
    const [held, loaded] = await transact(db, (tx) =>
      Promise.all([withLogs(tx, runs), loadsSince(tx, table, oldest.startedAt)]),
    );
    const heldAgain = held.map(
      ({ run, note }): LaterRun => ({ ...run, isFull: note?.options.mode === 'full' }),
    );
    const later = [...loaded, ...heldAgain];
    const isForgotten = ({ run }: HeldRun): boolean =>
      Date.parse(run.startedAt) < Date.now() - stagingDays * 86_400_000 &&
      loaded.some((each) => each.id > run.id && domainOfRun(each) === domainOfRun(run));
    const isWaiting = (each: HeldRun): boolean =>
      !isForgotten(each) && !later.some((run) => replaces(run, each));
    waiting.push(...held.filter(isWaiting).map(summarise));
  }
  return waiting.sort((left, right) => right.run - left.run);
}

/**
 * Shows why a run was held, and what its delivery would have done. It does not read the source.
 *
 * @example const { reasons, ends } = await heldDelivery(db, error.details.run);
 */
export async function heldDelivery(db: Database, run: number): Promise<HeldDelivery> {
  await migrate(db, historyFormat);
  const held = await findHeldRun(db, run);
  const table = (await storedTables(db)).find(({ name }) => name === held.run.table);
  const { ends: packedEnds = '', changes: packedChanges = '' } = held.note ?? {};
  const both = (scope: ReadScope): Promise<Record<string, unknown>[][]> =>
    Promise.all([packedEnds, packedChanges].map((packed) => naturalKeys(scope, unpackKeys(packed))));
  const [ends = [], changes = []] = (table && (await withTable(db, table, {}, both))) ?? [];
  return {
    ...summarise(held),
    ends,
    changes,
    rejects: table ? await rejects(db, table, { run, replayed: true, limit: shownRejects }) : [],
    replacedBy: held.replacedBy,
  };
}

/** The keys come from history as it is now, so one that has been erased since does not show. */
async function naturalKeys(
  { stores, layout, shape }: ReadScope,
  keys: readonly number[],
): Promise<Record<string, unknown>[]> {
  const needed = layout.table.key.map((name) => shape.positionOf(name));
  const versions = keys.length > 0 ? await stores.history.select({ keys, needed }) : [];
  const rows = new Map(versions.map(({ bsk, row }) => [bsk, row]));
  return keys.filter((bsk) => rows.has(bsk)).map((bsk) => shape.key(rows.get(bsk) as string));
}

function summarise({ run, error, note }: HeldRun): HeldSummary {
  const table = run.table as string;
  const { reasons = [], checks = [] } = (error?.details ?? {}) as Partial<HeldSummary>;
  return {
    run: run.id,
    table,
    domain: domainOfRun(run),
    businessDate: run.businessDate as string,
    file: run.file?.name,
    job: run.parameters.job?.toString(),
    heldAt: run.endedAt ?? run.startedAt,
    reasons,
    checks,
    counts: { ...noCounts, ...(note?.counts ?? run.counts[table]) },
  };
}
