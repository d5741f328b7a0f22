import type { ValueType } from '@red/core';
import {
  codecs,
  decodeField,
  encodeField,
  nullField,
  orderHintOf,
  type ValueFormat,
} from '@red/core/internal';
import { convertExactly, convertValue, isNumberType } from '../../model/table/convert-value.js';
import { reshapeRow } from '../../model/table/reshape-row.js';
import type { RetypedColumn } from '../../model/table/retyped-columns.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { KeyHistory, Version } from '../../model/timeline/key-history.js';
import { mergeNeighbours } from '../../model/timeline/merge-neighbours.js';
import { type Origin, UnfitValues } from './unfit-values.js';

export interface Retyping {
  readonly previous: StoredTable;
  readonly next: StoredTable;
  readonly origins: readonly number[];
  readonly columns: readonly RetypedColumn[];
}

/** Gives the way in which a run's source wrote the values of each retyped column. */
export type FormatsOfRun = (run: number) => readonly ValueFormat[];

export interface ConvertedKey {
  /** Set if it differs from the stored one in more than the types. Its rows have the new definition's columns. */
  readonly history: KeyHistory | undefined;
  /** Set if the encoded key differs. */
  readonly key: string | undefined;
  readonly origin: Origin | undefined;
}

/**
 * Where a source declared no format, `1.234` is read as a fraction and `03.04.2026` with the day first. A value such as
 * `1,5` or `03.25.2026` in the same column calls that into question.
 */
interface Doubts {
  isInQuestion: boolean;
  /** The number of values that were read in the usual way. */
  open: number;
  firstOpen?: Origin;
}

const oneGroup = /^\D*[1-9]\d{0,2}\.\d{3}\D*$/;

/** Converts the history of one key after another to the new types, and counts what does not fit. */
export class HistoryConverter {
  readonly unfit: UnfitValues = new UnfitValues();
  /** The columns among `watched` in which different values may become equal. */
  readonly inexact: Set<RetypedColumn> = new Set();
  readonly #before: RowLayout;
  readonly #after: RowLayout;
  readonly #keyColumn: RetypedColumn | undefined;
  readonly #doubts: Doubts[];
  readonly #keepsShape: boolean;
  /** True if different texts can be one value, so that versions can become equal although no text changes. */
  readonly #comparesByValue: boolean;
  /** The unfit values of the current key. A value counts once, however many versions have it. */
  readonly #counted = new Set<string>();

  constructor(
    private readonly retyping: Retyping,
    private readonly watched: ReadonlySet<RetypedColumn>,
  ) {
    const { previous, next, origins, columns } = retyping;
    this.#before = new RowLayout(previous);
    this.#after = new RowLayout(next);
    this.#keyColumn = columns.find(({ inKey }) => inKey);
    this.#doubts = columns.map(() => ({ isInQuestion: false, open: 0 }));
    this.#comparesByValue = columns.some(({ to }) => codecs[to].identity);
    this.#keepsShape =
      previous.columns.length === next.columns.length &&
      origins.every((origin, position) => origin === position) &&
      !previous.columns.some(({ type }, at) => type === 'date' && next.columns[at]?.type === 'timestamp');
  }

  convert({ versions, storedStatements }: KeyHistory, formatsOf: FormatsOfRun): ConvertedKey {
    if (this.#counted.size > 0) this.#counted.clear();
    let isChanged = false;
    let first: (Origin & { readonly row: string; readonly key: string | undefined }) | undefined;
    const convert = (row: string, run: number, line: number | undefined): string => {
      const origin = { run, line };
      const converted = this.#convertRow(row, origin, formatsOf(run));
      isChanged ||= converted !== undefined;
      const result = converted ?? this.#reshape(row);
      const key = this.#keyColumn && this.#after.keyOf(result.split('\t'));
      first ??= { run, line, row, key };
      if (key !== first.key)
        this.#count(
          this.#keyColumn as RetypedColumn,
          '',
          'is one key that its sources wrote in different formats',
          origin,
        );
      return result;
    };
    const converted = versions.map((each) => ({
      ...each,
      row: convert(each.row, each.statedRun, each.statedLine),
    }));
    const statements = storedStatements.map((each) =>
      each.row === undefined ? each : { ...each, row: convert(each.row, each.openedRun, each.line) },
    );
    const mayMerge = converted.length > 1 && (isChanged || this.#comparesByValue);
    const merged = mayMerge ? mergeNeighbours(converted, this.#after.mergeable) : converted;
    const isMerged = mayMerge && timesOf(merged) !== timesOf(converted);
    const hasNewKey = first?.key !== undefined && first.key !== this.#before.keyOf(first.row.split('\t'));
    return {
      history:
        isChanged || isMerged
          ? { versions: isMerged ? merged : converted, storedStatements: statements }
          : undefined,
      key: hasNewKey ? first?.key : undefined,
      origin: first && { run: first.run, line: first.line },
    };
  }

  /** Call it after the last key. */
  finish(): void {
    for (const [index, { isInQuestion, open, firstOpen }] of this.#doubts.entries()) {
      const column = this.retyping.columns[index] as RetypedColumn;
      const reason = isNumberType(column.to)
        ? 'could have a decimal mark or a thousands separator'
        : 'could have the day or the month first';
      if (isInQuestion && open > 0) this.unfit.add(column, reason, firstOpen, open);
    }
  }

  #reshape(row: string): string {
    const { previous, next, origins } = this.retyping;
    return this.#keepsShape ? row : reshapeRow(row, previous, next, origins);
  }

  /** Gives nothing if each value has the same text in its new type. */
  #convertRow(row: string, origin: Origin, formats: readonly ValueFormat[]): string | undefined {
    const fields = row.split('\t');
    const { columns } = this.retyping;
    let converted: string[] | undefined;
    for (let index = 0; index < columns.length; index++) {
      const retyped = columns[index] as RetypedColumn;
      const field = fields[retyped.origin] as string;
      const result =
        field === nullField ? field : this.#convertField(index, field, formats[index] as ValueFormat, origin);
      if (result === field) continue;
      converted ??= this.#keepsShape ? fields : this.#reshape(row).split('\t');
      converted[retyped.position] = result;
    }
    return converted?.join('\t');
  }

  #convertField(index: number, field: string, valueFormat: ValueFormat, origin: Origin): string {
    const retyped = this.retyping.columns[index] as RetypedColumn;
    const { column, inKey, from, to } = retyped;
    const stored = decodeField(field) as string;
    const value = convertValue(stored, retyped, valueFormat);
    if (value !== null && typeof value !== 'string') return this.#count(retyped, field, value.reason, origin);
    if (value === null)
      return column.required || (inKey && !column.nullable)
        ? this.#count(retyped, field, 'is empty, and the column needs a value', origin)
        : nullField;
    if (this.watched.has(retyped) && convertExactly(stored, retyped, valueFormat) === undefined)
      this.inexact.add(retyped);
    const doubt = from === 'text' ? doubtIn(stored, to, valueFormat) : undefined;
    const doubts = this.#doubts[index] as Doubts;
    if (doubt === 'questions') doubts.isInQuestion = true;
    if (doubt === 'open') {
      doubts.open++;
      doubts.firstOpen ??= origin;
    }
    return encodeField(value);
  }

  #count(retyped: RetypedColumn, field: string, reason: string, origin: Origin): string {
    if (this.#counted.size < this.#counted.add(`${retyped.position}\t${field}`).size)
      this.unfit.add(retyped, reason, origin);
    return field;
  }
}

function doubtIn(text: string, type: ValueType, format: ValueFormat): 'open' | 'questions' | undefined {
  if (isNumberType(type) && format.decimalMark === undefined) {
    if (text.lastIndexOf(',') > text.lastIndexOf('.') && /,(?!\d{3}(?!\d))/.test(text)) return 'questions';
    return oneGroup.test(text) ? 'open' : undefined;
  }
  if ((type !== 'date' && type !== 'timestamp') || /^[DM]/i.test(format.dateFormat ?? '')) return undefined;
  const hint = orderHintOf(text);
  return hint === 'month' ? 'questions' : hint === 'dots' ? 'open' : undefined;
}

function timesOf(versions: readonly Version[]): string {
  return versions
    .map(({ from, to, knownFrom, knownTo }) => `${from} ${to} ${knownFrom} ${knownTo}`)
    .sort()
    .join();
}
