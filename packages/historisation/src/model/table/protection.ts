import { type Column, RedError, type Reference, type Table } from '@red/core';
import { advise, foldName, remedy } from '@red/core/internal';
import { isPersonal, mayRead } from './personal-columns.js';
import type { StoredTable } from './stored-table.js';

/** A protection that a stored table has and a definition lacks. */
export interface Weakening {
  /** Such as `"personal" on column "email"`. */
  readonly protection: string;
  /** The column that readers may come to see. */
  readonly column?: string;
  /** True if the definition turns the protection off explicitly, and does not just leave the setting out. */
  readonly declared: boolean;
  /** Gives a copy of the definition that has the protection. */
  restore(table: Table): Table;
}

/** The declared column that takes a stored one's place. */
export function successorOf({ name }: Pick<Column, 'name'>, { columns }: Table): Column | undefined {
  return columns.find((each) => each.name === name) ?? columns.find((each) => each.renamedFrom === name);
}

export function weakenings(stored: StoredTable, given: Table): Weakening[] {
  return [
    ...ofColumns(stored, given),
    ...ofComputed(stored, given),
    ...ofReferences(stored, given),
    ...(given.keyIsPublic && !stored.keyIsPublic ? [publicKey] : []),
    ...(stored.keyIgnoresCase && !given.keyIgnoresCase ? [exactKey(given)] : []),
  ];
}

/**
 * Adds the stored protection that a definition lacks. So a script that knows less about a table can load it without
 * changing it. With `mayWeaken`, what the definition turns off explicitly stays off.
 */
export function keepProtection(stored: StoredTable, given: Table, mayWeaken: boolean): Table {
  const kept = weakenings(stored, given).filter(({ declared }) => !(declared && mayWeaken));
  let table = kept.reduce((each, { restore }) => restore(each), given);
  if (kept.length > 0) table = completedFrom(stored, table);
  // A script that only lacks the setting must load without changing the table, which it may have no right to do.
  const staysPublic =
    stored.keyIsPublic &&
    !mayWeaken &&
    !turnsOff(given, 'keyIsPublic') &&
    !table.columns.some((column) => table.key.includes(column.name) && isProtected(column));
  return staysPublic ? { ...table, keyIsPublic: true } : table;
}

const publicKey: Weakening = {
  protection: 'the secrecy of its keys',
  declared: true,
  restore: ({ keyIsPublic: _, ...table }) => table,
};

function exactKey(given: Table): Weakening {
  return {
    protection: '"keyIgnoresCase"',
    declared: turnsOff(given, 'keyIgnoresCase'),
    restore: (table) => ({ ...table, keyIgnoresCase: true }),
  };
}

function turnsOff(table: Table, setting: string): boolean {
  return table['~turnedOff']?.includes(setting) ?? false;
}

function isProtected({ personal, sensitive, hidden }: Column): boolean {
  return personal || sensitive || hidden;
}

/** The weakenings for those settings of a stored or computed column that are lost. */
function lostSettings(
  given: Table,
  list: 'columns' | 'computed',
  name: string,
  lost: Record<string, unknown>,
): Weakening[] {
  const settings = Object.keys(lost).filter((setting) => lost[setting]);
  return settings.map((setting) => ({
    protection: `"${setting}" on ${list === 'computed' ? 'computed column' : 'column'} "${name}"`,
    column: name,
    declared: turnsOff(given, `${name}.${setting}`),
    restore: (table) => ({
      ...table,
      [list]: table[list].map((column) => (column.name === name ? { ...column, [setting]: true } : column)),
    }),
  }));
}

function* ofColumns(stored: StoredTable, given: Table): Generator<Weakening> {
  const protectedColumns = stored.columns.filter(isProtected);
  if (protectedColumns.length === 0) return;
  const byName = new Map(stored.columns.map((column) => [column.name, column]));
  const sourceNames = ({ name, from }: Column): string[] => [name, ...from].map(foldName);
  const bySourceName = new Map(
    protectedColumns.flatMap((column) => sourceNames(column).map((name) => [name, column])),
  );

  for (const column of given.columns) {
    const { name, renamedFrom = name } = column;
    const own = byName.get(name) ?? byName.get(renamedFrom);
    // A new column that is read from a protected column's field would show the same values.
    const before = own ?? sourceNames(column).flatMap((each) => bySourceName.get(each) ?? [])[0];
    if (!before) continue;
    yield* lostSettings(given, 'columns', name, {
      personal: isPersonal(before) && !isPersonal(column),
      sensitive: before.sensitive && !column.sensitive && !(column.personal && !before.personal),
      hidden: before.hidden && !column.hidden,
    });
  }
}

function* ofComputed(stored: StoredTable, given: Table): Generator<Weakening> {
  const currentName = (column: Column): string => (successorOf(column, given) ?? column).name;
  const protectedColumns = stored.columns.filter(isProtected).map(currentName);
  for (const column of given.computed) {
    const { name } = column;
    const before = stored.computed.find((each) => each.name === name);
    const showsMore = before?.sql !== column.sql && protectedColumns.some((each) => mayRead(column, each));
    yield* lostSettings(given, 'computed', name, {
      personal: before?.personal && !column.personal,
      sensitive:
        (before?.sensitive || showsMore) && !column.sensitive && !(column.personal && !before?.personal),
    });
  }
}

/** Erasure, restriction and export find a person's rows through references. */
function* ofReferences(stored: StoredTable, given: Table): Generator<Weakening> {
  const renamed = (name: string): string | undefined => successorOf({ name }, given)?.name;
  for (const before of stored.references) {
    const columns = before.columns.flatMap((name) => renamed(name) ?? []);
    if (columns.length < before.columns.length) continue;
    const name = before.name === before.columns[0] ? (columns[0] as string) : before.name;
    const hasColumns = (reference: Reference): boolean => reference.columns.join('\0') === columns.join('\0');
    if (given.references.some((each) => hasColumns(each) && each.table === before.table)) continue;
    const isNew = ({ name, table }: Reference): boolean =>
      !stored.references.some((each) => each.name === name && each.table === table);
    const replacement = given.references.find(
      (each) => each.name === name || (hasColumns(each) && isNew(each)),
    );
    yield {
      protection: `the reference "${before.name}" to table "${before.table}"`,
      declared: replacement !== undefined || turnsOff(given, `${name}.references`),
      restore(table) {
        if (replacement) throw referenceReplaced(stored, before);
        return { ...table, references: [...table.references, { ...before, name, columns }] };
      },
    };
  }
}

/** With both references, an erasure would take the rows of strangers who have the same key in the other table. */
function referenceReplaced({ name }: Table, reference: Reference): RedError {
  return new RedError(
    'PROTECTION_WEAKENED',
    advise`This definition points the reference "${reference.name}" of table "${name}" elsewhere, so erasing a key of "${reference.table}" would no longer reach its rows. Nothing was changed. If that is meant, apply the definition first, with ${remedy.call('applyTable')}.`,
  );
}

/** A script with the stored columns but less protection probably also lacks computed columns and `rowsBy`. They are kept. */
function completedFrom(stored: StoredTable, table: Table): Table {
  const declared = stored.columns.filter(({ undeclared }) => !undeclared);
  const types = new Map(table.columns.map(({ name, type }) => [name, type]));
  const hasSameColumns =
    types.size === declared.length && declared.every(({ name, type }) => types.get(name) === type);
  if (!hasSameColumns) return table;
  const names = new Set(table.references.map(({ name }) => name));
  const remaining = stored.references.filter(({ name }) => names.has(name));
  const leadsSomewhere = (path: string): boolean =>
    types.has(path) || remaining.some(({ name }) => path.startsWith(`${name}.`));
  return {
    ...table,
    references: mergedByName(remaining, table.references),
    computed: mergedByName(stored.computed, table.computed),
    rowsBy: [...new Set([...stored.rowsBy.filter(leadsSomewhere), ...table.rowsBy])],
  };
}

/** Joins lists. An item takes the place of an earlier one with the same name. */
export function mergedByName<Item extends { name: string }>(...lists: (readonly Item[])[]): Item[] {
  return [...new Map(lists.flat().map((item) => [item.name, item])).values()];
}
