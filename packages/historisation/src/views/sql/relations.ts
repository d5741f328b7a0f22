import { type Fragment, identifier, type SqlDatabase, sql, type Table } from '@red/core';
import { codecs, join, raw } from '@red/core/internal';
import type { KeyRanges } from '../../model/timeline/touched-keys.js';

/** The names and column lists of one table's objects. */
interface Relations {
  /** The staged records that history does not show. */
  readonly storedRecords: Fragment;
  readonly versions: Fragment;
  readonly storedStatements: Fragment;
  readonly rejects: Fragment;
  readonly control: Fragment;
  readonly fingerprints: Fragment;
  readonly links: Fragment;
  /** The declared columns, in stored order. */
  readonly columns: Fragment;
  /** The SQL type of business time. */
  readonly moment: Fragment;
}

export function relationsOf(db: SqlDatabase, table: Table): Relations {
  const known = db.slot('historisation/relations', () => new WeakMap<Table, Relations>(), { shared: true });
  return known.get(table) ?? (known.set(table, nameRelations(db, table)).get(table) as Relations);
}

function nameRelations(db: SqlDatabase, { name, columns, businessTime }: Table): Relations {
  return {
    storedRecords: db.name('tsa', `${name}_st`),
    versions: db.name('psa', name),
    storedStatements: db.name('psa', `${name}_st`),
    rejects: db.name('psa', `${name}_err`),
    control: db.name('psa', `${name}_ctl`),
    fingerprints: db.name('psa', `${name}_fp`),
    links: db.name('psa', `${name}_ht`),
    columns: join(columns.map((column) => identifier(column.name))),
    moment: raw(codecs[businessTime].sqlType),
  };
}

/** The `tdate_to` of an open version, which no run has closed yet. */
export const openStamp: Fragment = raw(`timestamptz '9999-12-31 00:00:00+00'`);

export function isAmong(keys: readonly number[]): Fragment {
  return keys.length === 1 ? sql`bsk = ${keys[0] as number}::bigint` : sql`bsk = any(${keys}::bigint[])`;
}

/** The conditions that are set, joined by `and` or by `or`. */
export function combine(
  operator: 'and' | 'or',
  conditions: readonly (Fragment | undefined | false | '')[],
): Fragment {
  const set = conditions
    .filter((condition) => typeof condition === 'object')
    .map((condition) => sql`(${condition})`);
  return set.length > 0 ? sql`(${join(set, ` ${operator} `)})` : raw(operator === 'and' ? 'true' : 'false');
}

/** The columns that any reference uses, in stored order. */
export function referringColumns({ columns, references }: Table): Table['columns'] {
  return columns.filter(({ name }) => references.some((reference) => reference.columns.includes(name)));
}

export function multirange(keys: KeyRanges): string {
  return `{${keys.map(([start, end]) => `[${start},${end})`).join(',')}}`;
}
