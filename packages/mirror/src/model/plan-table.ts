import { columnNames, typeInKey } from '@red/connectors/internal';
import { type Column, defineTable, type Table, type ValueType } from '@red/core';
import { foldName } from '@red/core/internal';
import type { StoredColumn, StoredTable } from '@red/historisation';
import { canWiden, type TableSummary } from '@red/historisation/internal';
import { definitionOf, inUse, renameColumns, retired } from './change-definition.js';
import type { ColumnChoice, TableChoice } from './choices.js';
import { withErasures } from './keep-erasures.js';
import { blocked } from './mirror-errors.js';
import type { Target } from './mirror-record.js';
import { labelOf, type SourceColumn, type SourceTable } from './source-table.js';

/** All that decides how a source table is stored. */
export interface TableFacts {
  readonly name: string;
  readonly source: SourceTable;
  /** The source table and its target at the mirror's position, if it had this target. */
  readonly before: { readonly source: SourceTable; readonly target: Target } | undefined;
  readonly stored: StoredTable | undefined;
  /** The table that has the earlier history of its rows, or seems to. */
  readonly former: TableSummary | undefined;
  readonly isFormerCertain: boolean;
  readonly choice: TableChoice;
}

export interface TablePlan {
  /** To be applied before `table`. It frees the names that other columns are to get. */
  readonly firstStep?: Table | undefined;
  readonly table: Table;
  /** The name in `table` of each mirrored source column, by its number. */
  readonly names: ReadonlyMap<number, string>;
}

interface PlannedColumn {
  readonly source: SourceColumn;
  readonly choice: ColumnChoice;
  readonly inKey: boolean;
  /** The stored column that has had its values so far. */
  readonly held: StoredColumn | undefined;
  readonly name: string;
  /** The stored column that takes its values from now on. Unset, a new one does. */
  continues?: StoredColumn | undefined;
  type: ValueType;
}

/** Such keys say nothing about a row, and readers need them to join tables. */
const plainKeyTypes: readonly ValueType[] = ['integer', 'bigint', 'uuid'];

/** The stored column that has had a source column's values so far. One that is in doubt has none, and begins anew. */
export function heldColumn({ before, stored }: TableFacts, column: SourceColumn): StoredColumn | undefined {
  const { number, name, isInDoubt } = column;
  const isNewName = before?.source.columns.find((each) => each.number === number)?.name !== name;
  return isInDoubt && isNewName
    ? undefined
    : stored?.columns.find(({ id }) => id === before?.target.columns[number]);
}

export function chosenColumns({ source, choice }: TableFacts): SourceColumn[] {
  const excludedKey = source.columns.find(
    (column) => source.key.includes(column.number) && !choice.column(column).isChosen,
  );
  if (excludedKey)
    throw blocked(
      `Column "${excludedKey.name}" is in the key of ${labelOf(source)}, so it cannot be excluded`,
    );
  return source.columns.filter((column) => !column.isGenerated && choice.column(column).isChosen);
}

/**
 * Changes a table's definition to fit its source, and keeps whatever else it declares. No stored value is lost: a column
 * that is gone is retired, and one whose history does not fit its new type is retired under a name such as `total_old`.
 */
export function planTable(facts: TableFacts, timeZone: string | undefined): TablePlan {
  const { name, source, stored } = facts;
  const planned = matchColumns(facts);
  const names = new Map(planned.map((column) => [column.source.number, column.name]));
  const key = source.key.map((number) => planned.find((column) => column.source.number === number));
  const storedKey = stored?.key.map((part) => key.find((column) => column?.continues?.name === part));
  if (storedKey && (storedKey.includes(undefined) || storedKey.length !== key.length))
    throw blocked(
      `The key of ${labelOf(source)} has changed, and the history in table "${name}" goes by (${stored?.key.join(', ')}). ` +
        'Start the mirror again with the option rename, to give the table a new history under another name, or with exclude',
    );

  const current = stored
    ? definitionOf(stored)
    : {
        ...defineTable({
          name,
          key: ['id'],
          columns: { id: 'text' },
          businessTime: 'timestamp',
          ...(timeZone && { timeZone }),
        }),
        key: source.key.map((number) => names.get(number) as string),
        columns: [],
      };
  const aside = namesAside(current, planned);
  const freed = renameColumns(current, aside);
  const freedName = ({ name }: Column): string => aside.get(name) ?? name;
  const moves = planned.flatMap(({ continues, name }): [string, string][] =>
    continues && freedName(continues) !== name ? [[freedName(continues), name]] : [],
  );
  const renamed = renameColumns(freed, new Map(moves));
  const kept = renamed.columns.map((column) => {
    const plan = planned.find(({ continues, name }) => continues && name === column.name);
    if (!plan) return retired(column);
    // Another source column has come under this name, and what was declared of the earlier one need not hold for it.
    const sensitive =
      column.sensitive || (facts.before !== undefined && plan.continues !== plan.held && !plan.inKey);
    return withChoice({ ...inUse(column), type: plan.type, sensitive }, plan.choice);
  });
  const added = planned.filter(({ continues }) => !continues).map((plan) => newColumn(plan, facts));
  const shown = planned.filter(({ choice }) => choice.visible).map((plan) => `${plan.name}.sensitive`);
  return {
    firstStep: aside.size > 0 ? freed : undefined,
    table: withErasures(
      { ...renamed, columns: [...kept, ...added], '~turnedOff': shown },
      stored || !facts.isFormerCertain ? undefined : facts.former,
      source,
    ),
    names,
  };
}

function matchColumns(facts: TableFacts): PlannedColumn[] {
  const { source, stored, before, choice } = facts;
  const ownNames = columnNames(source.columns);
  const planned = chosenColumns(facts).map((column): PlannedColumn => {
    const [chosen, held] = [choice.column(column), heldColumn(facts, column)];
    const inKey = source.key.includes(column.number);
    const type = chosen.asText ? 'text' : inKey ? typeInKey(column.type) : column.type;
    const continues = held && commonType(held.type, type, inKey) ? held : undefined;
    const earlierName = before?.source.columns.find(({ number }) => number === column.number)?.name;
    const keptName = earlierName === column.name ? continues?.name : undefined;
    const name = chosen.name ?? keptName ?? (ownNames.get(column.number) as string);
    return { source: column, choice: chosen, inKey, held, name, continues, type };
  });
  for (const column of planned) {
    const { name, type, inKey } = column;
    column.continues ??= stored?.columns.find(
      (each) =>
        each.name === name &&
        commonType(each.type, type, inKey) &&
        !planned.some(({ continues }) => continues === each),
    );
    if (column.continues) column.type = commonType(column.continues.type, type, inKey) as ValueType;
  }
  return planned;
}

/** The type that holds both the stored values and the new ones, if one of the two does. */
function commonType(stored: ValueType, given: ValueType, inKey: boolean): ValueType | undefined {
  if (stored === given || canWiden(stored, given, inKey)) return given;
  // Text would hold them too, but the user has retyped the column to get away from it. A key cannot be replaced.
  return canWiden(given, stored, inKey) && (stored !== 'text' || inKey) ? stored : undefined;
}

/** New names for the stored columns whose names others are to get. */
function namesAside(table: Table, planned: readonly PlannedColumn[]): Map<string, string> {
  const used = new Set([...table.columns, ...planned].map(({ name }) => foldName(name)));
  const aside = new Map<string, string>();
  for (const { name } of table.columns) {
    if (!planned.some((each) => foldName(each.name) === foldName(name) && each.continues?.name !== name))
      continue;
    const stem = Buffer.byteLength(name) > 55 ? 'column' : name;
    let free = `${stem}_old`;
    for (let count = 2; used.has(foldName(free)); count++) free = `${stem}_old${count}`;
    used.add(foldName(free));
    aside.set(name, free);
  }
  return aside;
}

/** It has the protection of the column whose place or name it takes. */
function newColumn(
  { source, name, type, choice, inKey, held }: PlannedColumn,
  { stored, former, before }: TableFacts,
): Column {
  const earlierId = before?.target.columns[source.number];
  const earlier = (stored ?? former?.table)?.columns.find((column) =>
    earlierId ? column.id === earlierId : column.name === name,
  );
  const protection = {
    personal: earlier?.personal ?? false,
    hidden: earlier?.hidden ?? false,
    sensitive: held?.sensitive ?? !(inKey && plainKeyTypes.includes(type)),
  };
  const plain = {
    from: [],
    optional: false,
    required: false,
    nullable: false,
    tracked: true,
    retired: false,
  };
  return withChoice({ name, type, ...plain, ...protection, exposeAs: name }, choice);
}

function withChoice(column: Column, { personal, visible }: ColumnChoice): Column {
  return { ...column, personal: column.personal || personal, sensitive: column.sensitive && !visible };
}
