import { changeLog } from '@red/connectors/internal';
import { type Convert, surelyFits, withinLimit } from '../source/source-values.js';
import type { RowList } from './row-lists.js';
import { endOf, readRowMessage, type Tuple } from './row-message.js';

/** A record of a load. A field that is `undefined` has not changed. */
export type Fields = Record<string, unknown>;

/** Which value of a tuple fills which field. */
export interface TupleLayout {
  readonly fields: readonly {
    readonly name: string;
    readonly place: number;
    readonly convert: Convert | undefined;
  }[];
  /** The table's columns that the tuple has no value for. They are NULL. */
  readonly blanks: readonly string[];
  readonly key: readonly string[];
}

export interface RowChange {
  /** The row's earlier key, if it is deleted or its key has changed. */
  readonly ended: Fields | undefined;
  /** The row as it is now, unless it is deleted. */
  readonly record: Fields | undefined;
}

/**
 * The changes in each list. `layouts` begins with the one that holds at the start of the batch, and has another for
 * each description in it.
 */
export function* tableChanges(
  lists: Iterable<RowList>,
  layouts: readonly TupleLayout[],
): Generator<RowChange[]> {
  const readers = layouts.map((layout) => new ChangeReader(layout));
  for (const list of lists)
    yield Array.from({ length: list.length }, (_, index) => changeAt(list, index, readers));
}

export function changeAt(list: RowList, index: number, readers: readonly ChangeReader[]): RowChange {
  const [block, start, time, sequence] = [
    list.block(index),
    list.start(index),
    list.time(index),
    list.sequence(index),
  ];
  const reader = readers[list.described(index)] as ChangeReader;
  const end = endOf(block, start);
  const { before, after } = readRowMessage(block, start, end);
  return {
    ended: before && reader.endedKey(before, after, time, sequence - 1),
    record: after && reader.record(after, before, time, sequence, end - start > surelyFits),
  };
}

export function recordsOf(changes: readonly RowChange[]): Fields[] {
  const records: Fields[] = [];
  for (const { ended, record } of changes) {
    if (ended) records.push(ended);
    if (record) records.push(record);
  }
  return records;
}

export class ChangeReader {
  readonly key: TupleLayout['fields'];
  /** Copies of one object share its shape, which makes them quick to fill and to read. */
  readonly #empty: Fields;

  constructor(private readonly layout: TupleLayout) {
    const { fields, blanks, key } = layout;
    this.key = fields.filter(({ name }) => key.includes(name));
    const names = [
      ...fields.map(({ name }) => name),
      ...blanks,
      changeLog.dateColumn,
      changeLog.sequenceColumn,
    ];
    this.#empty = Object.fromEntries(names.map((name) => [name, null]));
  }

  endedKey(before: Tuple, after: Tuple | undefined, time: string, sequence: number): Fields | undefined {
    const isKept =
      after && this.key.every(({ place }) => after[place] === undefined || after[place] === before[place]);
    if (isKept) return undefined;
    const fields: Fields = {};
    for (const { name, place, convert } of this.key) fields[name] = converted(before[place], convert);
    fields[changeLog.deleted.column] = changeLog.deleted.value;
    return dated(fields, time, sequence);
  }

  record(after: Tuple, before: Tuple | undefined, time: string, sequence: number, isLarge: boolean): Fields {
    const fields = { ...this.#empty };
    for (const { name, place, convert } of this.layout.fields) {
      const value = after[place];
      // An old tuple has NULL for the columns that it leaves out, and a TOAST value is never NULL.
      fields[name] = converted(value === undefined ? (before?.[place] ?? undefined) : value, convert);
    }
    return dated(isLarge ? fieldsWithinLimit(fields) : fields, time, sequence);
  }
}

function converted(value: unknown, convert: Convert | undefined): unknown {
  return convert && typeof value === 'string' ? convert(value) : value;
}

function dated(fields: Fields, time: string, sequence: number): Fields {
  fields[changeLog.dateColumn] = time;
  fields[changeLog.sequenceColumn] = String(sequence);
  return fields;
}

export function fieldsWithinLimit(fields: Fields): Fields {
  const values = withinLimit(Object.values(fields));
  return Object.fromEntries(Object.keys(fields).map((name, place) => [name, values[place]]));
}
