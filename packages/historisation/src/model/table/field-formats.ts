import type { Column, ColumnFormat, Table } from '@red/core';
import { type ColumnFormats, foldName, type ValueFormat, withColumnFormat } from '@red/core/internal';
import { columnsByName, type Feed } from './column-names.js';

/** A field of a delivery's header. */
export interface DescribedField {
  readonly name: string;
  /** The column that it fills, if any. */
  readonly column: Column | undefined;
  /** What the table declares for it, with what the source declares on top. */
  readonly format: ColumnFormat;
}

export function describeFields(
  table: Table,
  feed: Feed,
  header: readonly string[],
  { formats = {}, hasTypedNumbers }: ValueFormat,
): DescribedField[] {
  const byName = columnsByName(table, feed);
  const columns = new Map(table.columns.map((column) => [column.name, column]));
  const given = new Map(Object.entries(formats).map(([name, format]) => [foldName(name), format]));
  const { validity } = table;
  const validityNames = validity ? [validity.from, validity.to].map(foldName) : [];
  return header.map((name) => {
    const column = columns.get(byName.get(foldName(name)) as string);
    const names = [name, column?.name ?? name].map(foldName);
    const ofValidity = names.some((each) => validityNames.includes(each)) ? validity?.format : undefined;
    const stored = { ...ofValidity, ...column?.format, ...(hasTypedNumbers && { decimalMark: undefined }) };
    const settings = Object.entries(names.map((each) => given.get(each)).find(Boolean) ?? {});
    const format = { ...stored, ...Object.fromEntries(settings.filter(([, value]) => value !== undefined)) };
    return { name, column, format: feed.isCanonical ? {} : format };
  });
}

/** Gives the format of the field at a place in the header. */
export type FieldFormats = (place: number) => ValueFormat;

/** With `isSampled`, the source's `dateOrders` are those of its first records. */
export function fieldFormats(
  table: Table,
  feed: Feed,
  header: readonly string[],
  valueFormat: ValueFormat,
  isSampled: boolean = false,
): FieldFormats {
  const source = { ...valueFormat, timeZone: valueFormat.timeZone ?? table.timeZone };
  const orders = new Map(Object.entries(valueFormat.dateOrders ?? {}));
  const formats = describeFields(table, feed, header, valueFormat).map(({ name, format }) =>
    withColumnFormat({ ...source, field: { dateOrder: orders.get(name), isSampled } }, format),
  );
  return (place) => formats[place] ?? source;
}

/** The settings of `later` on top of those of `earlier`. The two may call a column by different names. */
export function mergeFormats(
  table: Table,
  feed: Feed,
  earlier: ColumnFormats = {},
  later: ColumnFormats = {},
): ColumnFormats {
  const byName = columnsByName(table, feed);
  const merged = new Map<string, ColumnFormat>();
  for (const [given, format] of [...Object.entries(earlier), ...Object.entries(later)]) {
    const name = byName.get(foldName(given)) ?? foldName(given);
    merged.set(name, { ...merged.get(name), ...format });
  }
  return Object.fromEntries(merged);
}
