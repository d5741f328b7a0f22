import type { Table } from '@red/core';
import { foldName, parseJson } from '@red/core/internal';
import { groupBy } from '../batches.js';
import { type FieldPath, locatePath, mayBePath, pathReader } from '../records/field-path.js';
import { columnsByName, type Feed } from './column-names.js';

/** A column, or a field such as a load's `dateColumn`, whose value is nested in a field of the source. */
export interface NestedName {
  readonly name: string;
  /** A column may have several names in sources. */
  readonly paths: readonly FieldPath[];
}

/**
 * The columns, and those of `others`, that a header has no field for, but that a path finds within one. A field that
 * fills a column of its own holds a single value, so `Amount.1` does not lead into `Amount`.
 */
export function nestedNames(
  table: Table,
  feed: Feed,
  header: readonly string[],
  others: readonly string[] = [],
): NestedName[] {
  const byName = columnsByName(table, feed);
  const declared = [...table.columns, ...table.domains.flatMap(({ columns = [] }) => columns)];
  const spellings = new Map(
    declared.flatMap(({ name, from }) => [name, ...from]).map((name) => [foldName(name), name]),
  );
  const ofColumns = [...groupBy([...byName], ([, column]) => column).values()].map((names) =>
    names.map(([folded]) => spellings.get(folded) ?? folded),
  );
  const holdsSingleValue = (field: string): boolean =>
    table.columns.some(
      ({ name, type }) => name === byName.get(foldName(field)) && type !== 'json' && type !== 'geometry',
    );
  const lists = [...ofColumns, ...others.filter((name) => !byName.has(foldName(name))).map((name) => [name])];
  return lists
    .filter((names) => names.some(mayBePath))
    .flatMap((names) => {
      const found = names.flatMap((name) => {
        const path = locatePath(header, name);
        return path && (path.rest === '' || !holdsSingleValue(header[path.place] as string))
          ? { name, path }
          : [];
      });
      if (!found[0] || found.some(({ path }) => path.rest === '')) return [];
      return { name: found[0].name, paths: found.map(({ path }) => path) };
    });
}

/** Of a column's paths, the first that has a value counts. */
export function nestedValue(
  { paths }: NestedName,
  fields: readonly unknown[],
  read: ReturnType<typeof pathReader>,
): unknown {
  let value: unknown;
  for (const { place, rest } of paths) {
    const found = read(fields[place], rest);
    if (found !== undefined && found !== null) return found;
    if (found === null) value = null;
  }
  return value;
}

/** The names and values of a reject's fields, followed by those that the table's paths find within them. */
export function flatFieldsOf(
  table: Table,
  { domain, fields }: { readonly domain: string; readonly fields: string },
  others: readonly string[] = [],
): [name: string, value: unknown][] {
  const given = parseJson(fields) as object;
  const [values, read] = [Object.values(given), pathReader(true)];
  const nested = nestedNames(table, { domain }, Object.keys(given), others);
  return [
    ...Object.entries(given),
    ...nested.map((each): [string, unknown] => [each.name, nestedValue(each, values, read)]),
  ];
}
