import { valueAsJson } from '@red/core/internal';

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
