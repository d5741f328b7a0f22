const secondsPerDay = 86_400;
const twoDigits = Array.from({ length: 60 }, (_, number) => String(number).padStart(2, '0'));
const days = new Map<number, string>();

/** The day that many after 1970-01-01. One that a Date cannot hold becomes text that no date column takes. */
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

/** A time of day that is counted in units of 10^-decimals seconds. */
export function timeText(count: number, decimals: number): string {
  const fraction = count % 10 ** decimals;
  const seconds = (count - fraction) / 10 ** decimals;
  const minutes = Math.floor(seconds / 60);
  const clock = `${twoDigits[Math.floor(minutes / 60)]}:${twoDigits[minutes % 60]}:${twoDigits[seconds % 60]}`;
  return fraction === 0 ? clock : `${clock}.${String(fraction).padStart(decimals, '0')}`;
}

export function timestampText(count: bigint, decimals: number): string {
  const perDay = BigInt(secondsPerDay * 10 ** decimals);
  const rest = count % perDay;
  const time = rest < 0n ? rest + perDay : rest;
  return `${dayText(Number((count - time) / perDay))}T${timeText(Number(time), decimals)}`;
}
