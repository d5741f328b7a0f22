import { RedError, type Table } from '@red/core';
import { advise, requireAutomaticChanges } from '@red/core/internal';
import { applyTable, type StoredTable, storedTables } from '@red/historisation';
import { pendingChange } from '@red/historisation/internal';
import { definitionOf } from '../model/change-definition.js';
import { withSources } from '../model/choices.js';
import { tablesOf } from '../model/judge-health.js';
import type { KnownTable, MirrorRecord, Setup } from '../model/mirror-record.js';
import { type NamedTable, nameTables } from '../model/name-tables.js';
import {
  columnNotices,
  type Definitions,
  type PlannedTable,
  planTables,
  targetOf,
} from '../model/plan-tables.js';
import { isSame, labelOf, type SourceTable } from '../model/source-table.js';
import { storedMirrors } from '../store/mirror-store.js';
import { type MirroredTable, type MirrorRequest, type MirrorRun, save } from './mirror-run.js';

/** The codes with which the warehouse refuses a definition. */
const refusals = [
  'INCOMPATIBLE_CHANGE',
  'INVALID_DEFINITION',
  'CHANGE_BLOCKED',
  'EXTENSION_MISSING',
  'DEFINITION_OUTDATED',
];

interface ChosenTables {
  readonly tables: readonly NamedTable[];
  readonly definitions: Definitions;
}

/** Names the tables that the options choose. A table of the warehouse that something else loads is never taken. */
export async function chooseTables(
  { db, declared: given }: Pick<MirrorRequest, 'db' | 'declared'>,
  { name, setup }: Pick<MirrorRecord, 'name' | 'setup'>,
  sources: readonly SourceTable[],
): Promise<ChosenTables> {
  const stored = await storedTables(db);
  const isRemembered = (table: Table): boolean =>
    !given.some(({ name }) => name === table.name) && (setup.choices.declared?.includes(table.name) ?? false);
  const declared = [...given, ...stored.filter(isRemembered)];
  const others = (await storedMirrors(db)).filter((other) => other.name !== name && other.setup.slot);
  const elsewhere = new Set(
    others.flatMap((other) => other.setup.tables.flatMap(({ target }) => target?.name ?? [])),
  );
  const [existing, own] = [new Set(stored.map((table) => table.name)), new Set(setup.owned)];
  for (const table of declared) own.add(table.name);
  const isForeign = (table: string): boolean =>
    elsewhere.has(table) || (existing.has(table) && !own.has(table));
  return {
    tables: nameTables(withSources(setup.tables, sources), setup, isForeign),
    definitions: { stored, declared },
  };
}

/** Leaves a name only to the tables that take changes. The others begin with a snapshot's description. */
export function withRowsOnly({ tables, definitions }: ChosenTables): NamedTable[] {
  const hasRows = ({ target }: KnownTable): boolean =>
    target !== undefined &&
    target.rows !== 'none' &&
    definitions.stored.some(({ name }) => name === target.name);
  return tables.map((table) => (hasRows(table) ? table : { ...table, name: undefined }));
}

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
  const { choices, owned } = run.record.setup;
  const followed = at === 'snapshot' ? chosen.tables : withRowsOnly(chosen);
  const planned = planTables(followed, earlier, choices, chosen.definitions);

  const claimed = planned.map(({ table }) => table.name).filter((name) => !owned.includes(name));
  if (claimed.length > 0) await save(run, { setup: { ...run.record.setup, owned: [...owned, ...claimed] } });
  const targets = new Map<number, KnownTable['target']>();
  const inForce = new Map<string, MirroredTable>();
  for (const plan of planned) {
    const stored = await applyPlan(run, plan);
    targets.set(plan.known.source.oid, targetOf(plan, stored));
    for (const message of columnNotices(plan)) run.report({ type: 'notice', message });
    inForce.set(stored.name, { table: plan.isDeclared ? plan.table : stored, stored });
  }
  run.definitions = inForce;

  const tables = chosen.tables.map(({ name, ...known }): KnownTable => {
    const waiting = name === undefined ? undefined : ({ name, columns: {}, rows: 'none' } as const);
    return { ...known, target: targets.get(known.source.oid) ?? waiting };
  });
  const setup = { ...run.record.setup, tables };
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
