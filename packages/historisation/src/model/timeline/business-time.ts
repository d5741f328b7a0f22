import { RedError, type Table } from '@red/core';
import {
  advise,
  codecs,
  dayInZone,
  type ParseError,
  readValue,
  timestampOfMilliseconds,
  type ValueFormat,
} from '@red/core/internal';
import { nextMicrosecond } from './next-microsecond.js';
import type { Interval } from './timeline.js';

/** The technical end of everything that is still believed. */
export const stillKnown = '9999-12-31 00:00:00+00';

/** A technical time before every run. */
export const neverKnown = '0001-01-01 00:00:00+00';

/** The zone that decides what today is, for reads, views, loads and jobs alike. */
export function zoneOfToday(table: Table & { readonly calendarZone?: string | undefined }): string {
  return table.calendarZone ?? table.timeZone;
}

/** A table's business time axis. A *moment* on it is the stored text of a date or a timestamp. */
export class BusinessTime {
  readonly beginning: string;
  readonly openEnd: string;
  readonly always: Interval;

  constructor(private readonly table: Table) {
    const time = table.businessTime === 'date' ? '' : ' 00:00:00+00';
    this.beginning = `0001-01-01${time}`;
    this.openEnd = `9999-12-31${time}`;
    this.always = { from: this.beginning, to: this.openEnd };
  }

  now(): string {
    return this.table.businessTime === 'date'
      ? dayInZone(Date.now(), zoneOfToday(this.table))
      : timestampOfMilliseconds(Date.now());
  }

  /** The next day, or the next microsecond. */
  next(moment: string): string {
    return this.table.businessTime === 'date' ? nextDay(moment) : nextMicrosecond(moment);
  }

  /** What a statement made for this date covers, unless its row brings its own validity. */
  covered(date: string): Interval {
    return { from: date, to: this.table.events ? this.next(date) : this.openEnd };
  }

  /** The business time for which a full delivery of this date states every key. */
  scope(date: string): Interval {
    return this.table.validity ? this.always : this.covered(date);
  }

  /** Where the versions show the implied statements of a full delivery for this date. */
  readBackInterval(date: string): Interval {
    return this.table.validity ? this.always : { from: date, to: this.next(date) };
  }

  /** Reads a value as a moment. Any time on the last day of 9999 is the open end, in whatever format or zone. */
  read(value: unknown, valueFormat: ValueFormat = {}): string | null | ParseError {
    if (typeof value === 'string' && value.trimStart().startsWith('9999-12-31')) return this.openEnd;
    const timeZone = valueFormat.timeZone ?? this.table.timeZone;
    const moment = readValue(this.table.businessTime, value, { ...valueFormat, timeZone });
    return typeof moment === 'string' && moment >= '9999-12-30 ' ? this.openEnd : moment;
  }

  /** The first moment after an inclusive end. A day without a time is included whole. */
  readInclusiveEnd(value: unknown, valueFormat: ValueFormat): string | null | ParseError {
    const end = this.read(value, valueFormat);
    if (typeof end !== 'string' || end === this.openEnd) return end;
    const dayOf = (given: unknown): string | null | ParseError =>
      typeof given === 'string' && !given.includes(':') ? readValue('date', given, plain) : null;
    const { readDeclared, ...plain } = valueFormat;
    const day = readDeclared ? readDeclared(value, dayOf) : dayOf(value);
    return typeof day === 'string' ? this.read(nextDay(day), plain) : this.next(end);
  }

  /** A moment that a caller gave as an option. */
  option(name: string, value: string | Date, mayBeOpen: boolean = false): string {
    const moment = this.read(value);
    if (typeof moment === 'string' && (mayBeOpen || moment < this.openEnd)) return moment;
    const reason = typeof moment === 'string' ? 'is the open end' : (moment?.reason ?? 'is empty');
    const example = this.table.businessTime === 'date' ? '2026-03-01' : '2026-03-01T09:30:00Z';
    throw new RedError(
      'INVALID_OPTIONS',
      advise`${{ kind: 'fixTime', name, problem: reason }}. Nothing was changed. Write it like '${example}'.`,
    );
  }

  /** A moment in the form that callers get: a date, or an ISO timestamp. */
  show(moment: string): string {
    return codecs[this.table.businessTime].toValue(moment) as string;
  }
}

function nextDay(day: string): string {
  return new Date(Date.parse(day) + 86_400_000).toISOString().slice(0, 10);
}
