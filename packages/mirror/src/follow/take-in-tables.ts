import { RedError, type Table } from '@red/core';
import { advise, requireAutomaticChanges } from '@red/core/internal';
import { applyTable, type StoredTable } from '@red/historisation';
import { pendingChange } from '@red/historisation/internal';
import { definitionOf } from '../model/change-definition.js';
import { tablesOf } from '../model/judge-health.js';
import type { KnownTable, Setup } from '../model/mirror-record.js';
import { columnNotices, type PlannedTable, planTables, targetOf } from '../model/plan-tables.js';
import { isSame, labelOf, type SourceTable } from '../model/source-table.js';
import { chooseTables, withRowsOnly } from './choose-tables.js';
import { type MirroredTable, type MirrorRun, save } from './mirror-run.js';

/** The codes with which the warehouse refuses a definition. */
const refusals = [
  'INCOMPATIBLE_CHANGE',
  'INVALID_DEFINITION',
  'CHANGE_BLOCKED',
  'EXTENSION_MISSING',
  'DEFINITION_OUTDATED',
];

/**
 * Brings the warehouse's definitions in line with these descriptions of the source's tables, and gives the setup to
 * store. Only a snapshot's descriptions are up to date, and may start a new table. After a crash it can be repeated.
 */
export async function takeInTables(
  run: MirrorRun,
  sources: readonly SourceTable[],
  at: 'snapshot' | 'stream',
  earlier: readonly KnownTable[] = run.record.setup.tables,
): Promise<Setup> {
  const chosen = await chooseTables(run, run.record, sources);
  const { owned } = run.record.setup;
  const followed = at === 'snapshot' ? chosen.tables : withRowsOnly(chosen);
  const planned = planTables(followed, earlier, chosen);

  const claimed = planned.map(({ table }) => table.name).filter((name) => !owned.includes(name));
  if (claimed.length > 0) await save(run, { setup: { ...run.record.setup, owned: [...owned, ...claimed] } });
  const targets = new Map<number, KnownTable['target']>();
  const inForce = new Map<string, MirroredTable>();
  for (const plan of planned) {
    const stored = await applyPlan(run, plan);
    targets.set(plan.known.source.oid, targetOf(plan, stored, chosen.stored.get(stored.name)?.lastReversal));
    for (const message of columnNotices(plan)) run.report({ type: 'notice', message });
    inForce.set(stored.name, { table: plan.isDeclared ? plan.table : stored, stored });
  }
  run.definitions = inForce;

  const tables = chosen.tables.map(({ name, ...known }): KnownTable => {
    const waiting = name === undefined ? undefined : ({ name, columns: {}, rows: 'none' } as const);
    return { ...known, target: targets.get(known.source.oid) ?? waiting };
  });
  const setup = { ...run.record.setup, choices: chosen.choices, tables };
  for (const { source, target } of earlier) {
    const now = tables.find((table) => table.source.oid === source.oid);
    if (target && now && !now.target && !now.leftOut)
      run.report({
        type: 'notice',
        message: `${labelOf(source)} is no longer mirrored, since the options leave it out.`,
      });
  }
  for (const { table, reason } of tablesOf(setup).leftOut)
    run.report({ type: 'notice', message: `${table} is left out. ${reason}` });
  return setup;
}

async function applyPlan(
  run: MirrorRun,
  { facts, firstStep, table, isDeclared }: PlannedTable,
): Promise<StoredTable> {
  const { db, user } = run;
  const { stored, source } = facts;
  const { '~turnedOff': _, ...plain } = table;
  if (stored && !isDeclared && isSame(plain, definitionOf(stored))) return stored;

  const options = { keepProtection: isDeclared || run.job !== undefined };
  let revision = table.revision;
  async function apply(step: Table): Promise<StoredTable> {
    if (db.kind === 'postgres')
      requireAutomaticChanges(db, `Table "${table.name}" has to change with its source`);
    if (isDeclared) return applyTable(db, step, { ...options, user });
    return applyTable(db, { ...step, revision }, { ...options, user }).catch((error: unknown) => {
      // The source has gone back to columns that it had before.
      if (!(error instanceof RedError) || error.code !== 'DEFINITION_OUTDATED') throw error;
      return applyTable(db, { ...step, revision: ++revision }, { ...options, user });
    });
  }
  try {
    if (stored && isDeclared && !(await pendingChange(db, table, options))) return stored;
    if (firstStep) await apply(firstStep);
    return await apply(table);
  } catch (error) {
    if (!(error instanceof RedError) || !refusals.includes(error.code)) throw error;
    throw new RedError(
      'MIRROR_BLOCKED',
      advise`The mirror cannot follow ${labelOf(source)}. ${error} The options exclude, rename and asText can also help.`,
      { cause: error },
    );
  }
}
