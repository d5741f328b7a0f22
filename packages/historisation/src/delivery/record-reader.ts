import {
  codecs,
  encodeField,
  foldName,
  type Misfit,
  millisecondsOfTimestamp,
  nullField,
  readValue,
  type Spelling,
} from '@red/core';
import type { RowLayout } from '../definition/row-layout.js';
import type { StoredColumn } from '../definition/stored-table.js';
import type { LoadPlan } from '../load/load-plan.js';
import type { Claim } from '../timeline/key-history.js';
import type { Interval } from '../timeline/timeline.js';
import type { DeliveryExtract } from './delivery.js';
import { type HeaderMatch, headerMismatch, matchHeader } from './match-header.js';

/** Why a record is rejected. */
export interface Problem extends Misfit {
  readonly column?: string | undefined;
}

/** A record has a claim or a problem. Its key is there whenever it could be read. */
export interface ReadRecord {
  readonly key: string | undefined;
  readonly claim: Claim | undefined;
  readonly problem: Problem | undefined;
}

/** Gives the canonical code for a value of this column, if there is one. */
export type Translate = (column: StoredColumn, value: string) => string | undefined;

const isEmpty: Misfit = { code: 'VALUE_REQUIRED', reason: 'is empty' };
const emptyKey: Misfit = { code: 'EMPTY_KEY', reason: 'is empty, and is part of the key' };
const lacking: Misfit = {
  code: 'MISSING_FIELD',
  reason: 'is missing; give it as null, or mark the column optional',
};

/** Turns the fields of a record into what it claims about its key. */
export class RecordReader {
  readonly #layout: RowLayout;
  readonly #plan: LoadPlan;
  readonly #header: readonly string[];
  readonly #match: HeaderMatch;
  readonly #spelling: Spelling;
  readonly #translate: Translate;
  readonly #inKey: readonly boolean[];
  readonly #covered: Interval;
  readonly #absent: readonly string[];

  constructor(layout: RowLayout, plan: LoadPlan, extract: DeliveryExtract, translate: Translate) {
    const { table, time } = layout;
    this.#layout = layout;
    this.#plan = plan;
    this.#header = extract.header;
    this.#match = matchHeader(table, plan, extract.header);
    this.#spelling = { ...extract.spelling, timeZone: extract.spelling.timeZone ?? table.timeZone };
    this.#translate = translate;
    this.#inKey = table.columns.map(({ name }) => table.key.includes(name));
    this.#covered = plan.fixed?.interval ?? time.covered(plan.date);
    const { expected, columns } = this.#match;
    this.#absent = table.columns.filter((_, i) => expected[i] && columns[i] === -1).map(({ name }) => name);
  }

  read(fields: readonly unknown[], line: number): ReadRecord {
    const { columns } = this.#layout.table;
    const deletes = this.#isDeleteMarker(fields);
    let problem: Problem | undefined;
    if (fields.length !== this.#header.length) {
      const reason = `has too ${fields.length < this.#header.length ? 'few' : 'many'} fields`;
      problem = {
        code: 'FIELD_COUNT',
        reason: this.#plan.transform ? 'has too few or too many fields' : reason,
      };
    } else if (!deletes && this.#absent.length > 0) {
      throw headerMismatch(this.#plan, this.#absent, [], true);
    }

    const values = new Array<string>(columns.length);
    let keyIsRead = true;
    for (let position = 0; position < columns.length; position++) {
      const inKey = this.#inKey[position];
      const value =
        inKey || !(deletes || problem?.code === 'FIELD_COUNT') ? this.#value(position, fields) : nullField;
      if (typeof value === 'string') {
        values[position] = value;
      } else {
        problem ??= { ...value, column: columns[position]?.name };
        if (inKey) keyIsRead = false;
      }
    }

    const key = keyIsRead ? this.#layout.keyOf(values) : undefined;
    const claim = problem ?? this.#claim(fields, deletes ? undefined : values.join('\t'), line);
    return 'code' in claim ? { key, claim: undefined, problem: claim } : { key, claim, problem: undefined };
  }

  /** The encoded field of a column. */
  #value(position: number, fields: readonly unknown[]): string | Misfit {
    const column = this.#layout.table.columns[position] as StoredColumn;
    const place = this.#match.columns[position] as number;
    const given = place < 0 ? undefined : fields[place];
    let value = readValue(column.type, given, this.#spelling);
    if (value === null) {
      if (this.#inKey[position] && !column.nullable) return emptyKey;
      if (given === undefined && this.#match.expected[position]) return lacking;
      return column.required && this.#match.expected[position] ? isEmpty : nullField;
    }
    if (typeof value !== 'string') return value;
    if (this.#inKey[position] && value.trim() === '' && !column.nullable) return emptyKey;

    if (column.codes) {
      if (value === '') return column.required ? isEmpty : nullField;
      value = this.#translate(column, value) ?? null;
      if (value === null)
        return { code: 'UNMATCHED_CODE', reason: `matches no code of the category "${column.codes}"` };
    }
    const verdict = column.check?.safeParse(codecs[column.type].toValue(value));
    // The schema's own message may quote the value.
    if (verdict?.error)
      return { code: 'CHECK_FAILED', reason: `fails its check (${verdict.error.issues[0]?.code})` };
    return column.type === 'text' || column.type === 'json' ? encodeField(value) : value;
  }

  #isDeleteMarker(fields: readonly unknown[]): boolean {
    const { deleted, fixed } = this.#plan;
    if (!deleted) return fixed?.removes ?? false;
    const given = fields[this.#match.deleted] ?? '';
    return deleted.value.some((marker) =>
      typeof marker === 'boolean'
        ? readValue('boolean', given, this.#spelling) === (marker ? 't' : 'f')
        : foldName(String(given)) === foldName(String(marker)),
    );
  }

  #claim(fields: readonly unknown[], row: string | undefined, line: number): Claim | Problem {
    const { time } = this.#layout;
    const match = this.#match;
    let date = this.#plan.mode === 'correction' ? time.openEnd : this.#plan.date;
    let { from, to } = this.#covered;
    let sequence: string | undefined;

    if (match.date >= 0) {
      const own = this.#start(fields, match.date);
      if (typeof own !== 'string') return own;
      if (this.#plan.mode === 'full' && own !== date) {
        return this.#at(match.date, { code: 'WRONG_DATE', reason: 'is not the date of this full delivery' });
      }
      date = own;
      ({ from, to } = time.covered(own));
    }
    if (match.validFrom >= 0) {
      const validity = this.#validity(fields);
      if ('code' in validity) return validity;
      ({ from, to } = validity);
    }
    if (match.sequence >= 0) {
      const given = readSequence(fields[match.sequence], this.#spelling);
      if (typeof given !== 'string') return this.#at(match.sequence, given ?? isEmpty);
      sequence = given;
    }
    return { kind: row === undefined ? 'absent' : 'row', from, to, date, sequence, row, line };
  }

  #start(fields: readonly unknown[], place: number): string | Problem {
    const { time } = this.#layout;
    const moment = time.read(fields[place], this.#spelling);
    if (moment === time.openEnd) return this.#at(place, { code: 'INVALID_VALUE', reason: 'is the open end' });
    return typeof moment === 'string' ? moment : this.#at(place, moment ?? isEmpty);
  }

  #validity(fields: readonly unknown[]): Interval | Problem {
    const { time, table } = this.#layout;
    const { validFrom, validTo } = this.#match;
    const from = this.#start(fields, validFrom);
    if (typeof from !== 'string') return from;
    const end = fields[validTo];
    const inclusive = table.validity?.end === 'inclusive';
    const to =
      (inclusive ? time.readInclusiveEnd(end, this.#spelling) : time.read(end, this.#spelling)) ??
      time.openEnd;
    if (typeof to !== 'string') return this.#at(validTo, to);
    return from < to
      ? { from, to }
      : this.#at(validTo, { code: 'EMPTY_INTERVAL', reason: 'is not after the start' });
  }

  #at(place: number, misfit: Misfit): Problem {
    return { ...misfit, column: this.#header[place] };
  }
}

/** A number, or a timestamp as its microseconds. */
function readSequence(given: unknown, spelling: Spelling): string | null | Misfit {
  const number = readValue('numeric', given, spelling);
  if (number === null || typeof number === 'string') return number;
  const instant = readValue('timestamp', given, spelling);
  if (typeof instant !== 'string') return number;
  const microseconds = BigInt(instant.slice(20, -3).padEnd(6, '0').slice(3));
  return String(BigInt(millisecondsOfTimestamp(instant)) * 1000n + microseconds);
}
