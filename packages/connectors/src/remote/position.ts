/** A value of a cursor column, rounded down to a whole number or to whole seconds since 1970. */
export interface Position {
  readonly kind: 'number' | 'instant' | 'local time' | 'date';
  readonly at: bigint;
}

const decimal = /^(-?\d{1,100})(?:\.(\d+))?$/;
const withExponent = /^-?\d(?:\.\d+)?e[+-]?\d\d?$/i;
const isoTime = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const withoutPosition = /^(?:-?infinity|nan|invalid date|[+-]?\d{5,}-\d\d-\d\d.*|.* BC)$/i;

/** Null for a value without a position, such as NULL, `infinity` or a zero date. Undefined for a wrong type. */
export function positionOf(value: unknown): Position | null | undefined {
  if (value === null || value === undefined) return null;
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  const text = String(value);

  const time = isoTime.exec(text);
  if (time) {
    const [, day, clock, offset] = time;
    const zone = offset?.length === 3 ? `${offset}:00` : (offset ?? 'Z');
    const milliseconds = Date.parse(`${day}T${clock ?? '00:00'}${zone}`);
    if (Number.isNaN(milliseconds)) return null;
    return { kind: offset ? 'instant' : clock ? 'local time' : 'date', at: BigInt(milliseconds / 1000) };
  }

  const [, whole, fraction = ''] = decimal.exec(text) ?? [];
  if (whole) {
    const roundedUp = whole.startsWith('-') && /[1-9]/.test(fraction);
    return { kind: 'number', at: BigInt(whole) - BigInt(roundedUp) };
  }
  if (withExponent.test(text)) return { kind: 'number', at: BigInt(Math.floor(Number(text))) };
  return withoutPosition.test(text) ? null : undefined;
}

const isoLength = { instant: 19, 'local time': 19, date: 10 };

/** Digits or ISO 8601, which `positionOf` reads back. */
export function positionText({ kind, at }: Position): string {
  if (kind === 'number') return String(at);
  const iso = new Date(Number(at) * 1000).toISOString().slice(0, isoLength[kind]);
  return kind === 'instant' ? `${iso}Z` : iso;
}
