import { invalidOptions } from '@red/core/internal';
import type { Choices, KnownTable } from './mirror-record.js';
import { labelOf, type SourceColumn, type SourceTable } from './source-table.js';

/** What the options say about one column. */
export interface ColumnChoice {
  readonly isChosen: boolean;
  /** Set if it is left out only because it seems to be a copy of this excluded column. */
  readonly copyOf: string | undefined;
  readonly name: string | undefined;
  readonly asText: boolean;
  readonly personal: boolean;
  readonly visible: boolean;
}

export interface TableChoice {
  readonly isChosen: boolean;
  readonly name: string | undefined;
  column(column: SourceColumn): ColumnChoice;
}

const listNames = ['include', 'exclude', 'personal', 'visible', 'asText'] as const;

export const namesOf = (table: SourceTable): string[] => [table.name, labelOf(table)];
const has = (list: readonly string[] | undefined, names: readonly string[]): boolean =>
  names.some((name) => list?.includes(name));
const qualified = (tables: readonly string[], columns: readonly string[]): string[] =>
  tables.flatMap((table) => columns.map((column) => `${table}.${column}`));

/** All names under which an option protects a table's columns: its own, and those of the tables that they come from. */
export function protectingNames(table: KnownTable, all: readonly KnownTable[]): string[] {
  const { source, formerNames, protectedAs = [] } = table;
  const parents = all.filter((other) => source.parents.includes(other.source.oid));
  return [
    ...namesOf(source),
    ...formerNames,
    ...protectedAs,
    ...parents.flatMap((parent) => protectingNames(parent, all)),
  ];
}

/**
 * Reads the options for a table. An option that protects matches every name that a table or column has had. Any other
 * matches a former name only while nothing else has taken it.
 */
export function choiceOf(table: KnownTable, all: readonly KnownTable[], choices: Choices): TableChoice {
  const { source, formerNames, formerColumnNames } = table;
  const everNamed = protectingNames(table, all);
  const isFree = (name: string): boolean => !all.some((other) => namesOf(other.source).includes(name));
  const named = [...namesOf(source), ...formerNames.filter(isFree)];
  const renamed = (names: readonly string[]): string | undefined =>
    Object.entries(choices.rename ?? {}).find(([from]) => names.includes(from))?.[1];
  const ownNames = ({ name, number }: SourceColumn): string[] => [
    name,
    ...(formerColumnNames[number] ?? []).filter(
      (each) => !source.columns.some((other) => other.name === each),
    ),
  ];
  const { include, exclude } = choices;
  const isWhole = !include?.length || has(include, named);
  const isDeclared = table.target !== undefined && has(choices.declared, [table.target.name]);
  const isIncluded = (column: SourceColumn): boolean => has(include, qualified(named, ownNames(column)));

  return {
    isChosen:
      (isWhole || source.columns.some(isIncluded)) &&
      !has(exclude, protectingNames({ ...table, protectedAs: [] }, all)),
    name: renamed(named),
    column(column) {
      const own = qualified([...named, '*'], ownNames(column));
      const ever = qualified(
        [...everNamed, '*'],
        [column.name, column.laterName ?? column.name, ...(formerColumnNames[column.number] ?? [])],
      );
      const isWanted =
        (isWhole || source.key.includes(column.number) || (!column.isInDoubt && has(include, own))) &&
        !has(exclude, ever) &&
        (!has(choices.keptOut, ever) || isIncluded(column));
      const isAskedFor = renamed(own) !== undefined || isIncluded(column) || isDeclared;
      const originals = isAskedFor ? [] : (table.addedColumns?.[column.number]?.copyOf ?? []);
      const originalIn = (list: readonly string[] | undefined): string | undefined =>
        originals.find((name) => has(list, qualified([...everNamed, '*'], [name])));
      const copyOf = isWanted ? (originalIn(exclude) ?? originalIn(choices.keptOut)) : undefined;
      return {
        isChosen: isWanted && copyOf === undefined,
        copyOf,
        name: renamed(own),
        asText: has(choices.asText, [...named, ...own]),
        personal:
          has(choices.personal, [...everNamed, ...ever]) || originalIn(choices.personal) !== undefined,
        visible: has(choices.visible, [...named, ...(column.isInDoubt ? [] : own)]),
      };
    },
  };
}

/** A misspelt name would mirror what was meant to stay out. One that was accepted before may have been dropped since. */
export function refuseUnknownNames(tables: readonly KnownTable[], given: Choices, earlier: Choices): void {
  const known = new Set(
    tables.flatMap(({ source, formerNames, formerColumnNames }) => {
      const own = [...namesOf(source), ...formerNames];
      const columns = [...source.columns.map(({ name }) => name), ...Object.values(formerColumnNames).flat()];
      return [...own, ...qualified([...own, '*'], columns)];
    }),
  );
  const namesIn = (choices: Choices): string[] => [
    ...listNames.flatMap((list) => choices[list] ?? []),
    ...Object.keys(choices.rename ?? {}),
  ];
  const accepted = namesIn(earlier);
  const unknown = namesIn(given).filter((name) => !known.has(name) && !accepted.includes(name));
  if (unknown.length === 0) return;
  throw invalidOptions(
    `The mirrored schemas have no table or column ${unknown.map((name) => JSON.stringify(name)).join(', ')}. ` +
      'Write a table as orders or sales.orders, and a column as orders.total or *.total, spelled exactly',
  );
}

/** Adds a call's choices to the remembered ones. Lists that protect only grow, so that a later call cannot undo them by mistake. */
export function mergeChoices(earlier: Choices, given: Choices): Choices {
  const both = (list: 'exclude' | 'personal' | 'asText' | 'declared' | 'keptOut'): string[] => [
    ...new Set([...(earlier[list] ?? []), ...(given[list] ?? [])]),
  ];
  return {
    ...earlier,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
    ...{
      exclude: both('exclude'),
      personal: both('personal'),
      asText: both('asText'),
      declared: both('declared'),
    },
    keptOut: both('keptOut'),
    rename: { ...earlier.rename, ...given.rename },
    // It must not undo a protection that was declared since.
    visible: given.visible,
  };
}
