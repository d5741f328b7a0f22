import { referencesOf } from '@red/connectors/internal';
import type { Column, Table } from '@red/core';
import type { StoredTable } from '@red/historisation';
import type { TableSummary } from '@red/historisation/internal';
import { choiceOf } from './choices.js';
import type { Choices, KnownTable, Setup, Target } from './mirror-record.js';
import type { NamedTable } from './name-tables.js';
import { planDeclaredTable } from './plan-declared-table.js';
import { planTable, type TableFacts, type TablePlan } from './plan-table.js';
import { changedSilently, isSame, labelOf, type SourceColumn, type SourceTable } from './source-table.js';

/** A table that is mirrored, with the definition that it needs. */
export interface PlannedTable extends TablePlan {
  readonly known: KnownTable;
  readonly facts: TableFacts;
  readonly isDeclared: boolean;
}

/** What the warehouse has, and what the user wants. */
export interface Definitions {
  readonly stored: ReadonlyMap<string, TableSummary>;
  readonly declared: readonly Table[];
  readonly choices: Choices;
}

/** Plans each table that has a name. `earlier` are the tables at the mirror's position. Parents come before their children. */
export function planTables(
  tables: readonly NamedTable[],
  earlier: Setup['tables'],
  definitions: Definitions,
): PlannedTable[] {
  const { choices } = definitions;
  const earlierSources = new Map(earlier.map(({ source }) => [source.oid, source]));
  const planned = new Map<number, PlannedTable>();
  for (const { name, ...known } of tables) {
    if (name === undefined) continue;
    const { source, target } = known;
    const stored = definitions.stored.get(name)?.table;
    const former = definitions.stored.get(known.origin?.target ?? '');
    const declared = definitions.declared.find((table) => table.name === name);
    const before = target && stored && { target, source: earlierSources.get(source.oid) ?? source };
    const facts = {
      name,
      source,
      before,
      stored,
      former,
      isFormerCertain: known.origin?.kind !== 'similar',
      choice: choiceOf(known, tables, choices),
    };
    const plan = declared ? planDeclaredTable(facts, declared) : planTable(facts, choices.timeZone);
    const table = source.keyIgnoresCase ? { ...plan.table, keyIgnoresCase: true as const } : plan.table;
    planned.set(source.oid, { ...plan, table, known, facts, isDeclared: declared !== undefined });
  }

  const ordered = new Map<PlannedTable, PlannedTable>();
  const visited = new Set<PlannedTable>();
  function visit(table: PlannedTable | undefined): void {
    if (!table || visited.has(table)) return;
    visited.add(table);
    for (const { parentOid } of table.known.source.foreignKeys) visit(planned.get(parentOid));
    ordered.set(table, table.isDeclared ? table : withForeignKeys(table, planned));
  }
  for (const table of planned.values()) visit(table);
  return [...ordered.values()];
}

function columnOf({ table, names }: PlannedTable, number: number): Column | undefined {
  return table.columns.find(({ name }) => name === names.get(number));
}

/** A stored reference stays when its foreign key goes, because erasure follows it through history. */
function withForeignKeys(child: PlannedTable, all: ReadonlyMap<number, PlannedTable>): PlannedTable {
  const { table } = child;
  const found = referencesOf(
    child.known.source.foreignKeys,
    (number) => columnOf(child, number),
    ({ parentOid }) => {
      const parent = all.get(parentOid);
      const key = parent?.known.source.primaryKey.map((number) => columnOf(parent, number)) ?? [];
      if (
        !parent ||
        !isSame(
          key.map((column) => column?.name ?? null),
          parent.table.key,
        )
      )
        return undefined;
      return { name: parent.table.name, keyTypes: key.map((column) => (column as Column).type) };
    },
  );
  const added = found.filter(
    ({ name, columns }) =>
      !table.references.some((each) => each.name === name || isSame(each.columns, columns)),
  );
  return { ...child, table: { ...table, references: [...table.references, ...added] } };
}

/** The target of a table whose definition has been stored. */
export function targetOf(
  { facts, names }: PlannedTable,
  stored: StoredTable,
  reversal: number | undefined,
): Target {
  const { source, before } = facts;
  const columns: Record<number, string> = {};
  let lacksValues = false;
  for (const column of source.columns) {
    const { number, filledOldRows } = column;
    const earlierId = before?.target.columns[number];
    const id = stored.columns.find(({ name }) => name === names.get(number))?.id;
    if (id === undefined) continue;
    columns[number] = id;
    const isEmptyOnBothSides =
      number > (before?.source.lastColumn ?? 0) &&
      !filledOldRows &&
      !facts.stored?.columns.some((each) => each.id === id);
    lacksValues ||= id !== earlierId && !isEmptyOnBothSides;
  }
  const { name } = stored;
  // While it was out of the publication, the WAL's changes of it were not sent.
  if (!before || before.target.rows === 'none' || before.source.publishedAs !== source.publishedAs)
    return { name, columns, rows: 'none', reversal };
  const isStale =
    lacksValues || changedSilently(before.source, source) || reversal !== before.target.reversal;
  return { name, columns, rows: isStale ? 'stale' : before.target.rows, reversal };
}

/** Whether the source's catalogue has changed in a way that the mirror has yet to take in. */
export function needsSnapshot(known: readonly KnownTable[], sources: readonly SourceTable[]): boolean {
  const byOid = new Map(known.map((table) => [table.source.oid, table]));
  return (
    known.length !== sources.length ||
    sources.some((now) => {
      const { source, target } = byOid.get(now.oid) ?? {};
      if (!source) return true;
      const outline = ({ schema, name, unfit, forbidden, publishedAs }: SourceTable): unknown => ({
        schema,
        name,
        unfit,
        forbidden,
        publishedAs,
      });
      if (!target) return !isSame(outline(source), outline(now));
      return (
        target.rows !== 'current' ||
        changedSilently(source, now) ||
        !isSame({ ...source, files: {} }, { ...now, files: {} })
      );
    })
  );
}

/** What a person should know about the columns of a table. */
export function columnNotices({ facts, names, firstStep }: PlannedTable): string[] {
  const { source, choice, name } = facts;
  const leftOut = source.columns.filter(
    (column) => !names.has(column.number) && choice.column(column).isChosen,
  );
  const reasonOf = ({ isGenerated }: SourceColumn): string =>
    isGenerated
      ? 'It is generated, and Postgres does not publish such columns'
      : `The definition of "${name}" has no column for it`;
  const movedAside = firstStep?.columns.filter(({ renamedFrom }) => renamedFrom !== undefined) ?? [];
  return [
    ...leftOut.map((column) => `${labelOf(source)}.${column.name} is left out. ${reasonOf(column)}.`),
    ...movedAside.map(
      (column) =>
        `The earlier values of ${name}.${column.renamedFrom} have moved to the column ${column.name}.`,
    ),
  ];
}
