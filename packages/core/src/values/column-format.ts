import { z } from 'zod';
import type { ValueType } from './codecs.js';
import { countedDates, datePatternProblem, hasShortYear, hasTimeOfDay } from './date-pattern.js';
import { isTimeZone } from './time-zone.js';
import type { ColumnFormat, Texts } from './value-format.js';

/** Formats by the name of a source's field, or of the table's column. */
export type ColumnFormats = Readonly<Record<string, ColumnFormat>>;

export const listOf = (texts: Texts = []): readonly string[] => (typeof texts === 'string' ? [texts] : texts);

const textsOf = (text: z.ZodString): z.ZodType<Texts> => z.union([text, z.array(text).max(100)]);
const words = textsOf(z.string().trim().min(1).max(100)).optional();

export const columnFormatSchema: z.ZodType<ColumnFormat> = z
  .strictObject({
    dateFormat: z.string().max(100).optional(),
    firstYear: z.int().min(1).max(9900).optional(),
    timeZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').optional(),
    precision: z.enum(['seconds', 'milliseconds', 'microseconds']).optional(),
    decimalMark: z.enum(['.', ',']).optional(),
    unit: words,
    percent: z.boolean().optional(),
    nullMarker: textsOf(z.string().max(100)).optional(),
    trueWords: words,
    falseWords: words,
  })
  .superRefine((format, context) => {
    for (const problem of formatProblems(format)) context.addIssue(problem);
  });

export const columnFormatsSchema: z.ZodType<ColumnFormats> = z.record(z.string().min(1), columnFormatSchema);

function* formatProblems(format: ColumnFormat): Generator<string> {
  const { dateFormat, firstYear, percent, unit, trueWords, falseWords } = format;
  const problem = dateFormat === undefined ? undefined : datePatternProblem(dateFormat);
  if (problem) yield `dateFormat ${problem}`;
  else if (hasShortYear(dateFormat ?? '') !== (firstYear !== undefined))
    yield 'a dateFormat with YY and a firstYear, such as 1950, need each other';
  if (percent && listOf(unit).includes('%')) yield 'percent and the unit % exclude each other';
  if (listOf(unit).some((each) => /^[\d.,+-]|[.,+-]$/.test(each) && !/\p{L}\.$/u.test(each)))
    yield 'a unit cannot be part of a number';
  const yes = new Set(listOf(trueWords).map((word) => word.toLowerCase()));
  if (listOf(falseWords).some((word) => yes.has(word.toLowerCase()))) yield 'a word is both true and false';
}

const numberTypes: readonly ValueType[] = ['numeric', 'integer', 'bigint', 'double'];

/** The types that each setting applies to. `nullMarker` applies to all. */
const typesOfSettings: Readonly<Partial<Record<keyof ColumnFormat, readonly ValueType[]>>> = {
  timeZone: ['timestamp'],
  precision: ['timestamp'],
  dateFormat: ['date', 'timestamp'],
  firstYear: ['date', 'timestamp'],
  unit: numberTypes,
  percent: numberTypes,
  decimalMark: [...numberTypes, 'date', 'timestamp'],
  trueWords: ['boolean'],
  falseWords: ['boolean'],
};

function settingsIn(format: ColumnFormat): [name: string, types: readonly ValueType[]][] {
  return Object.entries(typesOfSettings).filter(([name]) => format[name as keyof ColumnFormat] !== undefined);
}

/** Says which setting a column of this type cannot use, if there is one. */
export function formatTypeProblem(format: ColumnFormat, type: ValueType): string | undefined {
  const unfit = settingsIn(format).find(([, types]) => !types.includes(type));
  return unfit && `is ${type}, so its format cannot have ${unfit[0]}`;
}

/** The type of column that a format is meant for, unless it fits all. */
export function typeOfFormat(format: ColumnFormat): ValueType | undefined {
  const { dateFormat = '' } = format;
  const hasTime = Object.hasOwn(countedDates, dateFormat)
    ? /^epoch/.test(dateFormat)
    : hasTimeOfDay(dateFormat);
  return hasTime ? 'timestamp' : settingsIn(format)[0]?.[1][0];
}
