import type { ChangeLog } from '@red/core/internal';
import { timeText } from '../model/position.js';
import { sizes } from '../model/sizes.js';
import { type Convert, surelyFits, withinLimit } from '../source/source-values.js';
import type { Batch } from './change-buffer.js';
import { forEachEntry, kinds, oidAt, timeAt } from './entries.js';
import { keyRanks, readRowMessage, type Tuple } from './row-message.js';
import type { TableSurvey } from './survey-batch.js';

export const changeLog: ChangeLog = {
  dateColumn: 'red.time',
  sequenceColumn: 'red.sequence',
  deleted: { column: 'red.deleted', value: 'true' },
};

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

/** An insert, update or delete, while it is still bytes. */
interface RowEntry {
  readonly block: Buffer;
  readonly start: number;
  readonly end: number;
  readonly reader: ChangeReader;
  readonly time: string;
  /** That of its row. The end of an earlier key has the number before it. */
  readonly sequence: number;
  /** Set if it stands for only one side of a changed key. */
  readonly only: keyof RowChange | undefined;
}

/**
 * One table's changes in a batch, block by block, from its last TRUNCATE on. `layouts` begins with the one that holds
 * at the start of the batch, and has another for each description in the survey.
 */
export function* tableChanges(
  batch: Batch,
  oid: number,
  survey: TableSurvey,
  layouts: readonly TupleLayout[],
): Generator<RowChange[]> {
  for (const entries of rowEntries(batch, oid, survey, layouts)) yield entries.map(changeOf);
}

/**
 * The same with all changes of a key together, so that a load can write each list at once. Whole numbers come in rising
 * order, which mostly is that of history's pages. It holds the whole batch in memory.
 */
export function* changesByKey(
  batch: Batch,
  oid: number,
  survey: TableSurvey,
  layouts: readonly TupleLayout[],
): Generator<RowChange[]> {
  const entries: RowEntry[] = [];
  const ranks: number[] = [];
  function add(entry: RowEntry, rank: number): void {
    entries.push(entry);
    ranks.push(rank);
  }
  for (const ofBlock of rowEntries(batch, oid, survey, layouts)) {
    for (const entry of ofBlock) {
      const [first, last] = keyRanks(entry.block, entry.start, entry.end, entry.reader.isInKey);
      if (first !== last) add({ ...entry, only: 'ended' }, first);
      add(first === last ? entry : { ...entry, only: 'record' }, last);
    }
  }

  // Rank and position make one number, since numbers sort many times faster.
  const { length } = entries;
  const maxRank = Math.floor(Number.MAX_SAFE_INTEGER / length) - 1;
  const places = new Float64Array(ranks).map((rank, at) => (rank % maxRank) * length + at).sort();
  let [changes, bytes, lastRank]: [RowChange[], number, number | undefined] = [[], 0, undefined];
  for (const place of places) {
    const [entry, rank] = [entries[place % length] as RowEntry, ranks[place % length]];
    if (bytes >= sizes.blockBytes && rank !== lastRank) {
      yield changes;
      [changes, bytes] = [[], 0];
    }
    changes.push(changeOf(entry));
    bytes += entry.end - entry.start;
    lastRank = rank;
  }
  yield changes;
}

export function recordsOf(changes: readonly RowChange[]): Fields[] {
  const records: Fields[] = [];
  for (const { ended, record } of changes) {
    if (ended) records.push(ended);
    if (record) records.push(record);
  }
  return records;
}

/** Every field that a record may have. */
export function headerOf(layouts: readonly TupleLayout[]): string[] {
  return [...new Set(layouts.flatMap(namesOfRow)), changeLog.deleted.column];
}

function namesOfRow({ fields, blanks }: TupleLayout): string[] {
  return [...fields.map(({ name }) => name), ...blanks, changeLog.dateColumn, changeLog.sequenceColumn];
}

function* rowEntries(
  batch: Batch,
  oid: number,
  survey: TableSurvey,
  layouts: readonly TupleLayout[],
): Generator<RowEntry[]> {
  const readers = layouts.map((layout) => new ChangeReader(layout));
  let [described, truncates, sequence] = [0, survey.truncates, 0];
  let [moment, momentOfText, time] = [0, 0, ''];
  for (const place of survey.blocks) {
    const block = batch.block(place.index);
    const entries: RowEntry[] = [];
    moment = place.time;
    forEachEntry(block, (kind, start, end) => {
      if (kind === kinds.begin) moment = timeAt(block, start);
      else if (oidAt(block, start) !== oid) return;
      else if (kind === kinds.columns) described++;
      else if (kind === kinds.truncate) truncates--;
      else if (truncates === 0) {
        if (moment !== momentOfText) [momentOfText, time, sequence] = [moment, timeText(moment), 0];
        sequence += 2;
        const reader = readers[described] as ChangeReader;
        entries.push({ block, start, end, reader, time, sequence, only: undefined });
      }
    });
    yield entries;
  }
}

function changeOf({ block, start, end, reader, time, sequence, only }: RowEntry): RowChange {
  const { before, after } = readRowMessage(block, start, end);
  return {
    ended: before && only !== 'record' ? reader.endedKey(before, after, time, sequence - 1) : undefined,
    record:
      after && only !== 'ended'
        ? reader.record(after, before, time, sequence, end - start > surelyFits)
        : undefined,
  };
}

class ChangeReader {
  /** By the place in a tuple. */
  readonly isInKey: boolean[] = [];
  readonly #key: TupleLayout['fields'];
  /** Copies of one object share its shape, which makes them quick to fill and to read. */
  readonly #empty: Fields;

  constructor(private readonly layout: TupleLayout) {
    const { fields, key } = layout;
    this.#key = fields.filter(({ name }) => key.includes(name));
    for (const { place } of this.#key) this.isInKey[place] = true;
    this.#empty = Object.fromEntries(namesOfRow(layout).map((name) => [name, null]));
  }

  endedKey(before: Tuple, after: Tuple | undefined, time: string, sequence: number): Fields | undefined {
    const isKept =
      after && this.#key.every(({ place }) => after[place] === undefined || after[place] === before[place]);
    if (isKept) return undefined;
    const fields: Fields = {};
    for (const { name, place, convert } of this.#key) fields[name] = converted(before[place], convert);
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
