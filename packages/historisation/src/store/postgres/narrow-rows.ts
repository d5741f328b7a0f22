import { encodeFields, type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { codecs, join, raw, withLiterals } from '@red/core/internal';
import type { CheckedReader } from '../../model/access/reader.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { hasAnyOf, hasOnlyValue, narrowValues, withoutFilters } from '../../views/secured/narrowing.js';
import { readerOf, rightsCall, textOf } from '../../views/secured/reader-rights.js';
import { selectWithRights } from '../../views/secured/secured-select.js';
import type { SecuredSource } from '../../views/secured/secured-source.js';
import { readAsSource } from '../../views/secured-tables/secured-table-source.js';
import { validAt } from '../../views/table-views/base-views.js';
import type { RowSource } from '../ports/history-store.js';
import { type CheckedDefinition, definitionOutdated, type Fields } from './key-select.js';
import { rowsThrough } from './postgres-rows.js';
import { readParents } from './secured-key-select.js';

// A short list of a reader whose rows indexes can find is one prepared statement, which computes their rights too. Its
// text depends only on the layout of the rights: a letter for each filter, and one for `exact`. The handle remembers the
// layout of similar readers, and the statement says whether this reader's is the same.

/** Today's rows of a reader. Its calls fail with `NotNarrow` if no index finds them. */
export type NarrowRows = (reader: CheckedReader, now: string, signal: AbortSignal | undefined) => RowSource;

export class NotNarrow extends Error {}

const [oneValue, severalValues, unused, exact] = ['1', 'n', '-', '!'];
/** The layout of a reader who has no grant that gives rows. */
const noRights = '';
const maxRemembered = 1000;

const asking = (name: string): Fragment => identifier('asking reader', name);
const constant = (fragment: Fragment): Fragment => raw(withLiterals(fragment));

/** Gives nothing for a table whose lists need a plan for each reader's rights. */
export async function openNarrowRows(
  db: SqlDatabase,
  table: StoredTable,
  isUnchanged: CheckedDefinition['isUnchanged'],
  signal: AbortSignal | undefined,
): Promise<NarrowRows | undefined> {
  const parents = await readParents(db, table, signal);
  const tables = [table, ...parents.flatMap(({ stored }) => stored ?? [])];
  const source = readAsSource(db, table, tables, validAt(asking('now')));
  if (source.readsShards || indexesProtectedColumn(table, source)) return undefined;

  const holds = join([isUnchanged, ...parents.map((parent) => parent.isUnchanged)], ' and ');
  const outcome = constant(sql`case when ${holds} then ${asking('layout')} end`);
  const computed = constant(sql`
    select *, ${layoutOf(source, raw('rights'))} as layout
    from (select now, ${rightsCall(db, source, { reader: raw('reader') })} as rights from given offset 0) held offset 0`);
  const timeType = raw(codecs[table.businessTime].sqlType);
  const seenUnder = new Map<string, Fragment>();
  const layouts = new Map<string, string>();

  function seen(layout: string): Fragment {
    const known = seenUnder.get(layout) ?? constant(sql`(${selectFor(db, source, layout)}) seen`);
    seenUnder.set(layout, known);
    return known;
  }

  return (reader, now, signal) => {
    const json = readerOf(source, reader);
    const similar = JSON.stringify([
      reader.roles,
      Object.entries(reader.attributes).map(([name, value]) => [
        name,
        Array.isArray(value) && value.length > 1,
      ]),
    ]);

    async function run(query: (from: Fragment) => Fragment, attemptsLeft: number = 1): Promise<string[]> {
      const expected = layouts.get(similar) ?? noRights;
      const { texts, values } = sql`
        with given as materialized (select ${json}::text as reader, ${now}::${timeType} as now)
        select ${outcome}, found.* from (${computed}) "asking reader"
        left join lateral (select true, * from (${query(seen(expected))}) listed offset 0) found on true`;
      const statement = { texts, values, asLists: true, repeated: true, withSettings: true };
      const rows = await db.query<Fields>(statement, { signal });
      const [layout = null, isFound] = rows[0] as Fields;
      if (layout === null) throw definitionOutdated(table.name);
      if (layout === expected || layout === noRights)
        return isFound ? rows.map((fields) => encodeFields(fields.slice(2))) : [];
      if (attemptsLeft === 0 || [...layout].every((letter) => letter === unused)) throw new NotNarrow();
      if (layouts.size >= maxRemembered) layouts.clear();
      layouts.set(similar, layout);
      return run(query, attemptsLeft - 1);
    }
    return rowsThrough(asSeen(table, source), async (query, take) => take(await run(query)));
  };
}

/** A reader gets NULL for a protected column, also in the key. */
export function asSeen(table: StoredTable, source: SecuredSource): StoredTable {
  const columns = table.columns.map((column, position) =>
    source.columns[position]?.protected ? { ...column, nullable: true } : column,
  );
  return { ...table, columns };
}

/** Only a plan for one reader's rights knows that such a column is revealed, and can use its index. */
function indexesProtectedColumn({ indexes = [] }: StoredTable, { columns }: SecuredSource): boolean {
  const names = indexes.flatMap(({ where, orderBy, search }) => [
    ...where,
    ...orderBy.map(({ column }) => column),
    ...search,
  ]);
  return columns.some((column) => column.protected && names.includes(column.name));
}

function layoutOf({ filters, hasJoins }: SecuredSource, rights: Fragment): Fragment {
  const letters = filters.map(
    ({ id }) => sql`
      case when ${textOf(rights, 'only', id)} is not null then ${oneValue}
           when ${textOf(rights, 'narrow', id)} is not null then ${severalValues} else ${unused} end`,
  );
  const last = sql`case when ${!hasJoins}::boolean and ${rights} ? 'exact' then ${exact} else ${unused} end`;
  return sql`case when ${rights} is null then ${noRights} else concat(${join([...letters, last])}) end`;
}

/** A query for what the asking reader sees if their rights have this layout, and for nothing otherwise. */
function selectFor(db: SqlDatabase, source: SecuredSource, layout: string): Fragment {
  const rights = asking('rights');
  const ways = source.filters.flatMap((filter, position) => {
    if (layout[position] === oneValue) return sql`(${hasOnlyValue(rights, filter)})`;
    return layout[position] === severalValues ? sql`(${hasAnyOf(filter, narrowValues(rights, filter))})` : [];
  });
  const rows = selectWithRights(db, layout.endsWith(exact) ? withoutFilters(source) : source, rights, {
    isPrepared: true,
  });
  return sql`${rows} and ${asking('layout')} = ${layout} and (${join([raw('false'), ...ways], ' or ')})`;
}
