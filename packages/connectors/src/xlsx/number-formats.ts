import { serialText, timeText } from '@red/core/internal';

/** Converts a cell's number by its format: 46082 as a date is `2026-03-01`, and 7 under `000` is `007`. */
export type NumberFormat = (value: number) => string | number;

const dayMilliseconds = 86_400_000;
const within = (id: number, from: number, to: number): boolean => id >= from && id <= to;

/** Formats below 164 are built in, and a workbook gives only their number. */
function builtInCode(id: number): string {
  if (id === 46 || id === 79) return '[h]';
  if (within(id, 18, 21) || within(id, 32, 33) || within(id, 45, 47) || within(id, 75, 76)) return 'h';
  return within(id, 14, 22) || within(id, 27, 36) || within(id, 50, 58) || within(id, 71, 81) ? 'd' : '';
}

/** Undefined where the format changes only how the number looks. */
export function numberFormat(
  id: number,
  code: string | undefined,
  from1904: boolean,
): NumberFormat | undefined {
  // Remove literal text, colours, conditions and locales from the format.
  const symbols = (code ?? builtInCode(id)).replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|General/gi, '');
  if (/^0{2,}$/.test(code ?? '')) {
    return (value) =>
      Number.isSafeInteger(value) && value >= 0 ? String(value).padStart(symbols.length, '0') : value;
  }
  if (symbols.includes('[')) return (value) => (value < 0 ? value : duration(value));
  if (!/[ymdhs]/i.test(symbols)) return undefined;
  const showsDay = /[yd]|mmm/i.test(symbols);
  return (value) => (!showsDay && value >= 0 && value < 1 ? duration(value) : serialText(value, from1904));
}

function duration(days: number): string {
  const milliseconds = Math.round(days * dayMilliseconds);
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0');
  return hours + timeText(milliseconds % 3_600_000, 3).slice(2);
}
