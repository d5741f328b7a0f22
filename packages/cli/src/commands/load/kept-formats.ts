import type { AnyFileOptions } from '@red/connectors';
import type { Column, ColumnFormat, Table, ValueType } from '@red/core';
import { flagOf, shellWord } from '../../output/remedy-wording.js';
import { usageError } from '../../session/explain-error.js';

export type FormatFlags = Pick<AnyFileOptions, 'nullMarker' | 'decimalMark' | 'dateFormat' | 'formats'>;

const numbers: readonly ValueType[] = ['integer', 'bigint', 'numeric', 'double'];
const dates: readonly ValueType[] = ['date', 'timestamp'];

/**
 * The columns that keep each flag for a whole file. A text column keeps no `nullMarker`, because its own would also
 * apply to a quoted `"NA"`.
 */
const keptBy = {
  decimalMark: numbers,
  dateFormat: dates,
  nullMarker: [...numbers, ...dates, 'boolean', 'uuid'],
} as const satisfies Partial<Record<keyof ColumnFormat, readonly ValueType[]>>;

/** Stores the flags of a first load as the formats of its typed columns, so that later files are read in the same way. */
export function withFileFormats(table: Table, flags: FormatFlags): Table {
  const withFormat = (column: Column): Column => {
    const settings = Object.entries(keptBy)
      .filter(([, types]) => types.includes(column.type))
      .map(([name]) => [name, flags[name as keyof typeof keptBy]])
      .filter(([, value]) => value);
    return settings.length > 0
      ? { ...column, format: { ...Object.fromEntries(settings), ...column.format } }
      : column;
  };
  return { ...table, columns: table.columns.map(withFormat) };
}

/** A column's format wins over a flag for the whole file. So a flag that all columns overrule would be ignored unseen. */
export function checkFormatsAgree({ name: table, columns }: Table, flags: FormatFlags): void {
  // DD.MM.YYYY and DD/MM/YYYY are the same order.
  const meaningOf = (text: string = ''): string =>
    text
      .toUpperCase()
      .match(/[DMY]+/g)
      ?.join('') ?? text;
  for (const name of ['decimalMark', 'dateFormat'] as const) {
    const given = flags[name];
    if (given === undefined || Object.values(flags.formats ?? {}).some((format) => format[name])) continue;
    const typed = columns.filter(({ type }) => keptBy[name].includes(type));
    const overrules = ({ format }: Column): boolean =>
      format?.[name] !== undefined && meaningOf(format[name]) !== meaningOf(given);
    const [first] = typed;
    if (!first || !typed.every(overrules)) continue;
    throw usageError(
      `The columns of table "${table}" have their own ${name}, and ${flagOf(name)} does not agree with it. Nothing was loaded. ` +
        `If this file is written differently, pass a flag for each column, such as --column-format ${shellWord(`${first.name}.${name}=${given}`)}.`,
    );
  }
}
