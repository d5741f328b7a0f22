import { isDate } from '../across-realms.js';
import { canonicalJson } from './json.js';
import { dateText } from './time-text.js';

/** A delivered value as JSON. */
export function valueAsJson(value: unknown): string {
  if (value === undefined || value === null) return 'null';
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'boolean' || Number.isFinite(value)) return String(value);
  if (typeof value === 'bigint') return `"${value}"`;
  if (typeof value !== 'object')
    return JSON.stringify(typeof value === 'function' ? '\0function' : String(value));
  if (isDate(value)) return dateAsJson(value);
  const json = canonicalJson(value);
  // No column takes a NUL character, so what JSON cannot hold is rejected and never stored as something else.
  return typeof json === 'string' ? json : JSON.stringify(`\0a value that ${json.reason}`);
}

/** A subclass may print itself in its own way. */
function dateAsJson(date: Date): string {
  const time = date.constructor === Date ? date.getTime() : Number.NaN;
  return Number.isNaN(time) ? JSON.stringify(date.toJSON() ?? 'Invalid Date') : `"${dateText(time)}"`;
}
