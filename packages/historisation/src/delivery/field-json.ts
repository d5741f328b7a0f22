import { canonicalJson, dateText, isDate } from '@red/core/internal';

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

/** A record's fields by name. Surplus fields, and those under a repeated name, go by their number: `#4`. */
export function fieldsByName(header: readonly string[], fields: readonly unknown[]): Record<string, unknown> {
  const seen = new Set<string>();
  const entries = fields.map((value, index): [string, unknown] => {
    const name = header[index];
    return [name === undefined || seen.size === seen.add(name).size ? `#${index + 1}` : name, value];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function fieldsAsJson(header: readonly string[], fields: readonly unknown[]): string {
  const members = Object.entries(fieldsByName(header, fields)).map(
    ([name, value]) => `${JSON.stringify(name)}:${valueAsJson(value)}`,
  );
  return `{${members.join(',')}}`;
}
