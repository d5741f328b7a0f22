import type { Transaction } from '@red/core';
import { allowLateAwait, makesAutomaticChanges, requireAutomaticChanges } from '@red/core/internal';
import type { EarlierDefinition } from '../../model/table/earlier-definition.js';
import { type StoredTable, tableLock } from '../../model/table/stored-table.js';
import { rememberCalendarZone } from '../../schema/calendar-zones.js';
import { changeDescriptions } from '../../schema/change-descriptions.js';
import { changesNothing, installTable, planTableChange } from '../../schema/install-table.js';
import { type PlannedWrite, planWrite } from '../../schema/plan-write.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { matchHeader, unknownNames } from '../plan/match-header.js';
import type { OpenLoad } from '../receive/open-load.js';
import { type EarlierRun, findEarlierRun, refuseUnlessSkipped } from './admit-file.js';

export interface PreparedTables {
  readonly tables: ReadonlyMap<string, StoredTable>;
  /** The loads that write with an earlier definition of their table. */
  readonly earlierDefinitions: ReadonlyMap<LoadPlan, EarlierDefinition>;
  /** Whether any table was created or altered. */
  readonly changed: boolean;
  /** For each load, the run that had loaded its file when the locks were taken. */
  readonly earlierRuns: readonly (EarlierRun | undefined)[];
}

/** In the one order in which all writers take them. */
export function tableLocks(loads: readonly OpenLoad[]): string[] {
  return [...new Set(loads.map(({ plan }) => tableLock(plan.table.name)))].sort();
}

/** Locks the loads' tables and brings them in line with their definitions, once the headers are known to fit. */
export async function prepareTables(tx: Transaction, loads: readonly OpenLoad[]): Promise<PreparedTables> {
  for (const lock of tableLocks(loads)) tx.lock(lock);
  // These queries are sent right behind the locks, so that all of them take one round trip.
  const earlierRuns = allowLateAwait(Promise.all(loads.map((load) => findEarlierRun(tx, load))));
  // A change is committed before the load, so a file that is going to be refused must be refused before it.
  async function beforeChange(): Promise<void> {
    // A reversal may cascade to the run of another of these files.
    if (loads.some(({ plan }) => plan.ifLoaded === 'reverse')) return;
    for (const [index, earlier] of (await earlierRuns).entries())
      if (earlier) await refuseUnlessSkipped(loads[index] as OpenLoad, earlier);
  }
  return { ...(await evolveTables(tx, loads, beforeChange)), earlierRuns: await earlierRuns };
}

async function evolveTables(
  tx: Transaction,
  loads: readonly OpenLoad[],
  beforeChange: () => Promise<void>,
): Promise<Omit<PreparedTables, 'earlierRuns'>> {
  const tables = new Map<string, StoredTable>();
  const earlierDefinitions = new Map<LoadPlan, EarlierDefinition>();
  let changed = false;
  for (const { plan, extract } of loads) {
    const extraColumnsOf = (declared: StoredTable): string[] =>
      plan.unknownColumns === 'add'
        ? unknownNames(declared, plan, extract.header).map((name) => name.trim())
        : [];
    // A full delivery is not stored key by key, so it can only state whole rows.
    const change: PlannedWrite =
      plan.mode === 'full' || plan.completesFull
        ? await planTableChange(tx, plan.table, {}, extraColumnsOf)
        : await planWrite(tx, plan.table, extraColumnsOf);
    if (change.earlier) earlierDefinitions.set(plan, change.earlier);
    if (change.previous) rememberCalendarZone(tx.db, change.previous);
    matchHeader(change.earlier?.table ?? change.next, plan, extract.header);
    if (!changesNothing(change)) {
      const problem = change.previous ? 'differs from the definition of this load' : 'has not been created';
      requireAutomaticChanges(tx.db, `Table "${plan.table.name}" ${problem}`);
      if (!changed) await beforeChange();
      await installTable(tx, change);
      changed = true;
    } else if (makesAutomaticChanges(tx.db)) {
      await changeDescriptions(tx, change);
    }
    tables.set(plan.table.name, change.next);
  }
  return { tables, earlierDefinitions, changed };
}
