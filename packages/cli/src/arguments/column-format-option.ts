import type { ColumnFormat } from '@red/core';
import { InvalidArgumentError, Option } from 'commander';

type Formats = Readonly<Record<string, ColumnFormat>>;

const asText = (value: string): string => value;
/** Repeating the flag adds a value, because a comma can be part of one. */
const asList = (value: string, earlier: unknown = []): unknown[] => [...(earlier as string[]), value];

/** A value of the wrong kind stays text, and the library says what it expects. */
const settings: Readonly<Record<keyof ColumnFormat, (value: string, earlier: unknown) => unknown>> = {
  dateFormat: asText,
  firstYear: (value) => (/^\d+$/.test(value) ? Number(value) : value),
  timeZone: asText,
  precision: asText,
  decimalMark: asText,
  unit: asList,
  percent: (value) => (value === 'true' ? true : value === 'false' ? false : value),
  nullMarker: asList,
  trueWords: asList,
  falseWords: asList,
};
const names = Object.keys(settings);
const assignment = new RegExp(`^(.+?)\\.(${names.join('|')})=(.*)$`, 's');

function withSetting(text: string, earlier: Formats = {}): Formats {
  const [, column, name, value = ''] = assignment.exec(text) ?? [];
  if (column === undefined)
    throw new InvalidArgumentError(`Expected column.setting=value. The settings are ${names.join(', ')}.`);
  const setting = name as keyof ColumnFormat;
  const format = Object.hasOwn(earlier, column) ? earlier[column] : undefined;
  return { ...earlier, [column]: { ...format, [setting]: settings[setting](value, format?.[setting]) } };
}

/** `--column-format`, whose value is the library's `formats` option. */
export class ColumnFormatOption extends Option {
  constructor() {
    super(
      '--column-format <column.setting=value>',
      `how a column is written, such as price.unit=£; repeat it for more. The settings are ${names.join(', ')}`,
    );
    this.argParser(withSetting);
  }

  override attributeName(): string {
    return 'formats';
  }
}
