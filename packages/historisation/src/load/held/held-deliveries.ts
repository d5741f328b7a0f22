import { type Database, migrate } from '@red/core';
import { findRuns, type RunInfo } from '@red/registry';
import { type Counts, noCounts } from '../../model/records/records.js';
import { type Reject, rejects } from '../../read/rejects.js';
import { type ReadScope, withTable } from '../../read/with-table.js';
import { storedTables } from '../../schema/apply-table.js';
import { historyFormat } from '../../store/postgres/history-format.js';
import { domainOfRun } from '../plan/describe-run.js';
import { unpackKeys } from './held-note.js';
import { findHeldRun, type HeldRun, loadsSince, replaces, withLogs } from './held-runs.js';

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
  // A release may have been held again, also by a child table.
  const heldAgain = new Set<unknown>();
  for (const table of await storedTables(db)) {
    const runs = await findRuns(db, { kind: 'load', table: table.name, status: 'held', limit: maxListed });
    for (const { parameters } of runs) heldAgain.add(parameters.releases);
    if (runs.length > 0)
      waiting.push(...((await withTable(db, table, {}, (scope) => stillWaiting(scope, runs))) ?? []));
  }
  return waiting.filter(({ run }) => !heldAgain.has(run)).sort((left, right) => right.run - left.run);
}

async function stillWaiting(
  { tx, stores, layout: { table } }: ReadScope,
  runs: readonly RunInfo[],
): Promise<HeldSummary[]> {
  const lastLoads = new Map<string, number>();
  for (const domain of new Set(runs.map(domainOfRun))) {
    const [last] = await stores.control.list({
      domain,
      modes: ['full', 'delta'],
      notReversed: true,
      last: 1,
    });
    lastLoads.set(domain, last?.run ?? 0);
  }
  const since = Date.now() - table.stagingDays * 86_400_000;
  const recent = runs.filter(
    (run) => Date.parse(run.startedAt) >= since || run.id > Number(lastLoads.get(domainOfRun(run))),
  );
  const oldest = recent.at(-1);
  if (!oldest) return [];
  const [held, loaded] = await Promise.all([
    withLogs(tx, recent),
    loadsSince(tx, table.name, oldest.startedAt),
  ]);
  const later = [
    ...loaded,
    ...held.map(({ run, note }) => ({ ...run, isFull: note?.options.mode === 'full' })),
  ];
  return held.filter((each) => !later.some((run) => replaces(run, each))).map(summarise);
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
