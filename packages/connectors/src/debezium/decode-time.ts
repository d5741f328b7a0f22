import { dayText, timestampText, timeText } from '@red/core/internal';
import { type Fields, hasFields, wholeNumber } from './exact-numbers.js';
import { Unreadable } from './unreadable.js';

/** The Postgres driver's `infinity` and `-infinity`. In milliseconds they lack the last three zeros. */
const [latest, earliest] = [9_223_372_036_825_200_000n, -9_223_372_036_832_400_000n];
/** The same for dates, which overflow into the year -5877611. */
const infiniteDays = new Map([
  [-2_147_472_692n, 'infinity'],
  [-2_147_472_691n, '-infinity'],
]);
/** The range of a JavaScript `Date`. */
const maxDays = 100_000_000n;

function checkedDay(days: bigint): number {
  if (days >= maxDays || days <= -maxDays) throw new Unreadable('lies outside the years 1 to 9999');
  return Number(days);
}

/** So that a value is the same text in every `time.precision.mode`. */
function withoutTrailingZeros(time: string): string {
  return time.endsWith('0') && time.includes('.') ? time.replace(/\.?0+$/, '') : time;
}

function date(value: unknown): string {
  const days = wholeNumber(value);
  return infiniteDays.get(days) ?? dayText(checkedDay(days));
}

/** Debezium counts a time without a zone as if it were in UTC. It gets no offset here, so that the load's zone applies. */
function timestamp(decimals: number): (value: unknown) => string {
  const perDay = 86_400n * 10n ** BigInt(decimals);
  const [last, first] = decimals === 3 ? [latest / 1000n, earliest / 1000n] : [latest, earliest];
  return (value) => {
    const count = wholeNumber(value);
    if (count >= last) return 'infinity';
    if (count <= first) return '-infinity';
    checkedDay(count / perDay);
    return withoutTrailingZeros(timestampText(count, decimals));
  };
}

/** A time of day or a duration, such as `09:30:00.25`. MySQL's TIME reaches from -838 to 838 hours. */
function clock(decimals: number): (value: unknown) => string {
  const perHour = 3600n * 10n ** BigInt(decimals);
  return (value) => {
    const count = wholeNumber(value);
    const size = count < 0n ? -count : count;
    const rest = timeText(Number(size % perHour), decimals).slice(2);
    return withoutTrailingZeros(`${count < 0n ? '-' : ''}${String(size / perHour).padStart(2, '0')}${rest}`);
  };
}

/** In the mode `isostring`, a value without a zone ends in Z all the same. */
function withoutZone(value: unknown): string {
  if (typeof value !== 'string') throw new Unreadable('is not the text that its encoding needs');
  return withoutTrailingZeros(value.replace(/Z$/, ''));
}

/** The mode `structured` gives each part of a value a field. */
function structured(...parts: ((fields: Fields) => string)[]): (value: unknown) => string {
  return (value) => {
    if (!hasFields(value)) throw new Unreadable('is not the object that its encoding needs');
    if (value.specialValue) return /^negative/i.test(String(value.specialValue)) ? '-infinity' : 'infinity';
    return parts.map((part) => part(value)).join('');
  };
}

const padded = (value: unknown, width = 2): string => String(wholeNumber(value)).padStart(width, '0');
const datePart = ({ year, month, day }: Fields): string =>
  `${padded(year, 4)}-${padded(month)}-${padded(day)}`;
const timePart = ({ hour, minute, second, nanos }: Fields): string =>
  withoutTrailingZeros(`${padded(hour)}:${padded(minute)}:${padded(second)}.${padded(nanos ?? 0, 9)}`);

function offsetPart({ offsetSeconds }: Fields): string {
  const seconds = wholeNumber(offsetSeconds);
  return seconds === 0n ? 'Z' : `${seconds > 0n ? '+' : ''}${clock(0)(seconds).replace(/:00$/, '')}`;
}

/** As Debezium writes an `Interval`. */
function durationPart({ years, months, days, hours, minutes, seconds, nanos }: Fields): string {
  const count = wholeNumber(seconds) * 1_000_000_000n + wholeNumber(nanos ?? 0);
  const digits = String(count < 0n ? -count : count).padStart(10, '0');
  const rest = withoutTrailingZeros(`${count < 0n ? '-' : ''}${digits.slice(0, -9)}.${digits.slice(-9)}`);
  const [y, mo, d, h, mi] = [years, months, days, hours, minutes].map(wholeNumber);
  return `P${y}Y${mo}M${d}DT${h}H${mi}M${rest}S`;
}

const asItIs = (value: unknown): unknown => value;

/** By the last part of their names. Kafka Connect's own `Date`, `Time` and `Timestamp` count as Debezium's do. */
export const timeDecoders: ReadonlyMap<string, (value: unknown) => unknown> = new Map(
  Object.entries({
    Date: date,
    Time: clock(3),
    MicroTime: clock(6),
    NanoTime: clock(9),
    Timestamp: timestamp(3),
    MicroTimestamp: timestamp(6),
    NanoTimestamp: timestamp(9),
    MicroDuration: clock(6),
    NanoDuration: clock(9),
    IsoDate: withoutZone,
    IsoTime: withoutZone,
    IsoTimestamp: withoutZone,
    ZonedTime: asItIs,
    ZonedTimestamp: asItIs,
    Interval: asItIs,
    Year: asItIs,
    StructuredDate: structured(datePart),
    StructuredTime: structured(timePart),
    StructuredZonedTime: structured(timePart, offsetPart),
    StructuredTimestamp: structured(datePart, () => 'T', timePart),
    StructuredZonedTimestamp: structured(datePart, () => 'T', timePart, offsetPart),
    StructuredDuration: structured(durationPart),
  }),
);
