const dayMilliseconds = 86_400_000;
const offsetFormats = new Map<string, Intl.DateTimeFormat>();
const dailyOffsets = new Map<string, Map<number, number>>();

/**
 * Node also takes Java's abbreviations, and gives them meanings that few expect: BST is Bangladesh, and AST Alaska. Of
 * the names with three letters, only these are in the time zone database.
 */
const shortNames = 'CET EET EST GMT HST MET MST PRC ROC ROK UCT UTC WET'.split(' ');

export function isTimeZone(zone: string): boolean {
  if (zone === 'UTC') return true;
  if (/^[a-z]{3}$/i.test(zone) && !shortNames.includes(zone.toUpperCase())) return false;
  if (/^SystemV\//i.test(zone)) return false;
  try {
    // Postgres reads a bare offset with the opposite sign, so only names are accepted.
    return /^[a-z]/i.test(new Intl.DateTimeFormat('en', { timeZone: zone }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}

function offsetAt(zone: string, instant: number): number {
  if (zone === 'UTC') return 0;
  const format =
    offsetFormats.get(zone) ??
    new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
  offsetFormats.set(zone, format);
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(format.format(instant)) ?? [];
  return ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * (sign === '-' ? -1000 : 1000);
}

/** Asking the zone database takes microseconds, and a file names the same days again and again. */
function offsetOnDay(zone: string, day: number): number {
  const offsets = dailyOffsets.get(zone) ?? new Map<number, number>();
  let offset = offsets.get(day);
  if (offset === undefined) {
    if (offsets.size > 100_000) offsets.clear();
    offset = offsetAt(zone, day * dayMilliseconds);
    dailyOffsets.set(zone, offsets.set(day, offset));
  }
  return offset;
}

/**
 * The instant at which the zone's clocks show `wallClock` (given as if it were UTC). A time that the clocks show
 * twice is the earlier instant; one that they skip has none.
 */
export function instantOfWallClock(wallClock: number, zone: string): number | undefined {
  const day = Math.floor(wallClock / dayMilliseconds);
  const before = offsetOnDay(zone, day - 1);
  const after = offsetOnDay(zone, day + 2);
  if (before === after) return wallClock - before;
  return [wallClock - Math.max(before, after), wallClock - Math.min(before, after)].find(
    (instant) => instant + offsetAt(zone, instant) === wallClock,
  );
}

/** The calendar day in a zone at an instant. */
export function dayInZone(instant: number, zone: string): string {
  return new Date(instant + offsetAt(zone, instant)).toISOString().slice(0, 10);
}
