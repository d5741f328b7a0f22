import type { Table } from '@red/core';
import { foldName, parseJson } from '@red/core/internal';
import { groupBy } from '../batches.js';
import {
  type FieldPath,
  isFields,
  locatePath,
  mayBePath,
  pathReader,
  unpacked,
} from '../records/field-path.js';
import { columnsByName, type Feed } from './column-names.js';

/** A column, or a field such as a load's `dateColumn`, whose value is nested in a field of the source. */
export interface NestedName {
  readonly name: string;
  /** A column may have several names in sources. */
  readonly paths: readonly FieldPath[];
}

/**
 * The columns, and those of `others`, that a header has no field for, but that a path finds within one. A field that
 * fills another column holds a single value, so `Amount.1` does not lead into `Amount`. But a column `customer` may come
 * from `customer.id`, and then takes the field `customer` itself only where that is a single value.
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
  const ownedBy = (place: number): Table['columns'][number] | undefined =>
    table.columns.find(({ name }) => name === byName.get(foldName(header[place] as string)));
  function holdsSingleValue(place: number): boolean {
    const column = ownedBy(place);
    if (!column || column.type === 'json' || column.type === 'geometry') return false;
    return !column.from
      .map((name) => locatePath(header, name))
      .some((path) => path?.place === place && path.rest !== '');
  }
  const lists = [...ofColumns, ...others.filter((name) => !byName.has(foldName(name))).map((name) => [name])];
  return lists
    .filter((names) => names.some(mayBePath))
    .flatMap((names) => {
      const found = names.flatMap((name) => {
        const path = locatePath(header, name);
        return path ? { name, ...path } : [];
      });
      const whole = found.filter(({ rest }) => rest === '');
      const mayLeadInto = (place: number): boolean =>
        whole.length > 0 ? whole.every((each) => each.place === place) : !holdsSingleValue(place);
      const inner = found.filter(({ place, rest }) => rest !== '' && mayLeadInto(place));
      return inner[0] ? { name: inner[0].name, paths: [...whole.slice(0, 1), ...inner] } : [];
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
    if (rest === '' && hasParts(found)) continue;
    if (found !== undefined && found !== null) return found;
    if (found === null) value = null;
  }
  return value;
}

function hasParts(value: unknown): boolean {
  const inner = unpacked(value);
  return Array.isArray(inner) || (isFields(inner) && !('#error' in inner));
}

/** The names and values of a reject's fields, after those that the table's paths find within them. */
export function flatFieldsOf(
  table: Table,
  { domain, fields }: { readonly domain: string; readonly fields: string },
  others: readonly string[] = [],
): [name: string, value: unknown][] {
  const given = parseJson(fields) as object;
  const [values, read] = [Object.values(given), pathReader(true)];
  const nested = nestedNames(table, { domain }, Object.keys(given), others);
  return [
    ...nested.map((each): [string, unknown] => [each.name, nestedValue(each, values, read)]),
    ...Object.entries(given),
  ];
}
