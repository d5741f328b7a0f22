const secondsPerDay = 86_400;
const twoDigits = Array.from({ length: 60 }, (_, number) => String(number).padStart(2, '0'));
const unitsPerSecond = Array.from({ length: 10 }, (_, decimals) => 10 ** decimals);
const unitsPerDay = unitsPerSecond.map((units) => BigInt(secondsPerDay * units));
const days = new Map<number, string>();

/** A number of days since 1970-01-01 as an ISO date. Past the range of a Date, it gives text that a load rejects. */
export function dayText(day: number): string {
  let text = days.get(day);
  if (text === undefined) {
    // Formatting a Date is slow, and a file names the same days again and again.
    if (days.size > 50_000) days.clear();
    text = new Date(day * secondsPerDay * 1000).toJSON()?.slice(0, -14) ?? `day ${day}`;
    days.set(day, text);
  }
  return text;
}

/** A time of day as text. `count` is in milliseconds if `decimals` is 3, in microseconds if it is 6, and so on. */
export function timeText(count: number, decimals: number): string {
  const perSecond = unitsPerSecond[decimals] as number;
  const seconds = Math.trunc(count / perSecond);
  const fraction = count - seconds * perSecond;
  const minutes = Math.floor(seconds / 60);
  const clock = `${twoDigits[Math.floor(minutes / 60)]}:${twoDigits[minutes % 60]}:${twoDigits[seconds % 60]}`;
  return fraction === 0 ? clock : `${clock}.${String(fraction).padStart(decimals, '0')}`;
}

export function timestampText(count: bigint, decimals: number): string {
  const perDay = unitsPerDay[decimals] as bigint;
  const rest = count % perDay;
  const time = rest < 0n ? rest + perDay : rest;
  return `${dayText(Number((count - time) / perDay))}T${timeText(Number(time), decimals)}`;
}

/** What `toISOString` gives for a valid Date with this time, several times as fast. */
export function dateText(milliseconds: number): string {
  const day = Math.floor(milliseconds / (secondsPerDay * 1000));
  const time = timeText(milliseconds - day * secondsPerDay * 1000, 3);
  return `${dayText(day)}T${time}${time.length === 8 ? '.000Z' : 'Z'}`;
}

/** A spreadsheet's day number as a date or a time, without a zone. Spreadsheets keep time to the millisecond. */
export function serialText(serial: number, from1904: boolean): string {
  const dayMilliseconds = secondsPerDay * 1000;
  const milliseconds = Math.round(serial * dayMilliseconds);
  const day = Math.floor(milliseconds / dayMilliseconds);
  const time = milliseconds - day * dayMilliseconds;
  const date = from1904 ? dayText(day - 24_107) : dayOf1900(day);
  return time === 0 ? date : `${date}T${timeText(time, 3)}`;
}

/** Excel counts two days that do not exist, which a load rejects. Negative days come from other programs. */
function dayOf1900(day: number): string {
  if (day === 0) return '1900-01-00';
  if (day === 60) return '1900-02-29';
  return dayText(day - (day > 0 && day < 60 ? 25_568 : 25_569));
}
