import type { ValueType } from '@red/core';
import { dayInZone, millisecondsOfTimestamp, readValue } from '@red/core/internal';

const wider: Readonly<Partial<Record<ValueType, readonly ValueType[]>>> = {
  integer: ['bigint', 'numeric', 'double', 'text'],
  bigint: ['numeric', 'text'],
  numeric: ['text'],
  date: ['timestamp', 'text'],
  uuid: ['text'],
};

/** Whether every value keeps its meaning. In a key it must keep its encoding too, or it would get a new `bsk`. */
export function canWiden(from: ValueType, to: ValueType, inKey: boolean): boolean {
  if (inKey && (from === 'numeric' || to === 'timestamp' || to === 'double')) return false;
  return wider[from]?.includes(to) ?? false;
}

/** A date becomes the start of that day in the table's zone. All other stored texts stay as they are. */
export function widenValue(stored: string, from: ValueType, to: ValueType, timeZone: string): string {
  if (from !== 'date' || to !== 'timestamp') return stored;
  const midnight = readValue(to, stored, { timeZone });
  // Some zones skip midnight when summer time begins.
  return (typeof midnight === 'string' ? midnight : readValue(to, `${stored} 01:00`, { timeZone })) as string;
}

/** The value that `widenValue` turns into this one, if there is any. */
export function narrowValue(
  stored: string,
  from: ValueType,
  to: ValueType,
  timeZone: string,
): string | undefined {
  const isDay = from === 'timestamp' && to === 'date';
  const given = isDay ? dayInZone(millisecondsOfTimestamp(stored), timeZone) : stored;
  const value = readValue(to, given, { timeZone });
  return typeof value === 'string' && widenValue(value, to, from, timeZone) === stored ? value : undefined;
}
