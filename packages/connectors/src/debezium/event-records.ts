import { type ChangeLogLoad, canonicalJson, foldName, limits, parseJson } from '@red/core/internal';
import { changeLog } from '../values/change-log.js';
import { jsonText } from '../values/json-text.js';
import { columnFor } from './column-decoders.js';
import { type Fields, isLossless } from './exact-numbers.js';
import { Refusal } from './refusal.js';
import { errorValue } from './unreadable.js';

const controlFields = [changeLog.dateColumn, changeLog.sequenceColumn, changeLog.deleted.column];
/** The property that lists the fields whose values Debezium could not give. */
const unavailable = 'red.unavailable';
/** Marks an insert or a snapshot's row, but not in the records of a load. */
const adds = 'red.adds';
/** With its key, the only properties in the record of an event that cannot be read. */
const [badEvent, badEventReason] = ['red.event', 'red.reason'];

/** One decoded event. */
export interface Change {
  /** An error value if the event cannot be placed in time. */
  readonly time: string | object;
  readonly sequence: string;
  readonly isDeletion: boolean;
  readonly addsRow: boolean;
  /** The value of an unavailable field is undefined. */
  readonly row: readonly (readonly [field: string, value: unknown])[];
}

function valueText(value: unknown): string {
  if (typeof value === 'bigint' || isLossless(value)) return `"${value}"`;
  if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  const json = canonicalJson(value);
  return typeof json === 'string' ? json : JSON.stringify(errorValue('an object or an array', json.reason));
}

/** Writes each event as one line of JSON, which staging and rejects keep, and splits such a line into fields. */
export class EventRecords {
  /** Empty until there is an event. */
  readonly header: string[] = [];
  readonly #memberStarts = new Map<string, string>();
  /** For each field, its name in the header. A column that the source renames keeps the name that came first. */
  readonly #names = new Map<string, string>();
  hasRows: boolean = false;

  constructor(private readonly load: ChangeLogLoad | undefined) {}

  write({ time, sequence, isDeletion, addsRow, row }: Change): string {
    if (this.header.length === 0) this.declare(controlFields);
    this.hasRows ||= !isDeletion;
    let [members, lacking] = ['', ''];
    for (const [given, value] of row) {
      const field = this.#nameOf(given, row);
      const start = this.#memberStarts.get(field) ?? this.#add(field);
      if (value === undefined) lacking += `,${JSON.stringify(field)}`;
      else members += `${start}${valueText(value)},`;
    }
    if (isDeletion) members += `"${changeLog.deleted.column}":true,`;
    else if (lacking !== '') members += `"${unavailable}":[${lacking.slice(1)}],`;
    if (addsRow && !this.load) members += `"${adds}":true,`;
    return `{${members}"${changeLog.dateColumn}":${valueText(time)},"${changeLog.sequenceColumn}":"${sequence}"}`;
  }

  /** The record of a message that cannot be read. It has none of the content, which an erasure might not find. */
  writeBad(description: string, reason: string, key: Change['row']): string {
    if (key.length > 0) this.declare(controlFields);
    const members = key.map(([given, value]) => {
      const field = this.#nameOf(given, key);
      return `${this.#memberStarts.get(field) ?? this.#add(field)}${valueText(value)},`;
    });
    return `{${members.join('')}${JSON.stringify({ [badEvent]: description, [badEventReason]: reason }).slice(1)}`;
  }

  /** Whether an event had this field, under any of its names. */
  hasField(name: string): boolean {
    return [...this.#names.keys()].some((field) => foldName(field) === foldName(name));
  }

  declare(fields: readonly string[]): void {
    for (const field of fields) if (!this.#memberStarts.has(field)) this.#add(field);
  }

  /**
   * A load needs a row's every column to add its key. So an optional column that no event has is NULL, and any other is
   * refused. Without any row, the header needs only the key.
   */
  completeFor({ table, isTransformed }: ChangeLogLoad): void {
    this.declare(controlFields);
    const present = new Set(this.header.map((field) => columnFor(table, field)));
    const lacking = table.columns.filter((column) => !present.has(column) && !column.retired);
    if (!this.hasRows)
      this.declare(lacking.map(({ name }) => name).filter((name) => table.key.includes(name)));
    // Which columns a domain brings depends on the load's options.
    if (!this.hasRows || isTransformed || table.domains.some(({ columns }) => columns)) return;
    const needed = lacking.filter(({ optional }) => !optional).map(({ name }) => JSON.stringify(name));
    if (needed.length > 0) {
      const advice = 'Give its name in the source with `from`, or mark the column optional or retired';
      throw new Refusal('MISSING_COLUMN', `the events lack ${needed.join(', ')}`, advice);
    }
    this.declare(lacking.map(({ name }) => name));
  }

  /** An event has all columns that its table had then, so one that it lacks is NULL. An unavailable one is undefined. */
  fields(text: string): unknown[] {
    const record = parseJson(text) as Fields;
    if (Object.hasOwn(record, badEventReason)) {
      const reason = `cannot be read: ${record[badEventReason]}`;
      return this.header.map((field, place) =>
        Object.hasOwn(record, field)
          ? record[field]
          : errorValue(place === 0 ? String(record[badEvent]) : '', reason),
      );
    }
    const isDeletion = record[changeLog.deleted.column] === true;
    const lacking = record[unavailable] as readonly string[] | undefined;
    return this.header.map((field) => {
      if (Object.hasOwn(record, field)) return record[field];
      return isDeletion || lacking?.includes(field) || field === changeLog.deleted.column ? undefined : null;
    });
  }

  addsRow(text: string): boolean {
    return (parseJson(text) as Fields)[adds] === true;
  }

  /** Two names of one column in one row stay two, so that the load refuses them. */
  #nameOf(field: string, row: Change['row']): string {
    let name = this.#names.get(field);
    if (name === undefined) {
      const table = this.load?.isTransformed === false ? this.load.table : undefined;
      const column = table && columnFor(table, field);
      name = (column && this.header.find((other) => columnFor(table, other) === column)) ?? field;
      this.#names.set(field, name);
    }
    if (name === field) return field;
    return row.some(([other]) => other !== field && (this.#names.get(other) ?? other) === name)
      ? field
      : name;
  }

  #add(field: string): string {
    if (this.header.length >= limits.columns + controlFields.length)
      throw new Refusal(
        'LIMIT_EXCEEDED',
        `the events have more than ${limits.columns} fields`,
        'Capture fewer',
      );
    const start = `${JSON.stringify(field)}:`;
    this.#memberStarts.set(field, start);
    this.header.push(field);
    return start;
  }
}

export function isReservedField(field: string): boolean {
  return (
    field.startsWith('red.') &&
    [...controlFields, unavailable, adds, badEvent, badEventReason].includes(field)
  );
}

/** Bytes are written as text, and not as numbers, so that an erasure finds a person's name in them. */
export function messageText(message: unknown): string {
  if (typeof message === 'string') return message;
  if (message instanceof Uint8Array) return Buffer.from(message).toString();
  try {
    return jsonText(message) ?? String(message);
  } catch {
    return 'an object that JSON cannot express';
  }
}
