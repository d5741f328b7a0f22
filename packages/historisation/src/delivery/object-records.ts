import { canonicalJson, limits, parseJson, RedError } from '@red/core';

/**
 * Writes objects as JSON and reads them back as fields, so that they take the same way through a load as the lines
 * of a file. The header is every property name seen so far.
 */
export class ObjectRecords {
  readonly header: string[] = [];
  readonly #seen = new Set<string>();

  write(record: unknown, line: number): string {
    if (typeof record !== 'object' || record === null || Array.isArray(record)) {
      throw new RedError('SOURCE_FAILED', `Record ${line} is not an object. History is unchanged.`, {
        details: { line },
      });
    }
    const names = Object.keys(record);
    let plain = !('toJSON' in record);
    for (let index = 0; index < names.length; index++) {
      const name = names[index] as string;
      if (name !== this.header[index] && !this.#seen.has(name)) this.#addName(name, line);
      plain &&= isPlain((record as Record<string, unknown>)[name]);
    }
    const text = plain ? JSON.stringify(record) : `{${Object.entries(record).map(member).join(',')}}`;
    if (text.length > limits.recordBytes)
      throw tooLarge(`Record ${line} is over ${limits.recordBytes} bytes`, line);
    return text;
  }

  /** Adds names that the source has, whether or not a record had them. */
  declare(names: readonly string[]): void {
    for (const name of names) if (!this.#seen.has(name)) this.#addName(name, 1);
  }

  /** A property that the object lacks is `undefined`. */
  fields(text: string): unknown[] {
    const record = parseJson(text) as Record<string, unknown>;
    return this.header.map((name) => (Object.hasOwn(record, name) ? record[name] : undefined));
  }

  #addName(name: string, line: number): void {
    if (this.header.length === limits.columns)
      throw tooLarge(`The records have over ${limits.columns} properties`, line);
    this.#seen.add(name);
    this.header.push(name);
  }
}

function isPlain(value: unknown): boolean {
  return typeof value === 'string' || typeof value === 'boolean' || value === null || Number.isFinite(value);
}

function member([name, value]: [string, unknown]): string {
  return `${JSON.stringify(name)}:${valueText(value)}`;
}

function valueText(value: unknown): string {
  if (value === undefined) return 'null';
  if (isPlain(value)) return JSON.stringify(value);
  if (typeof value !== 'object')
    return JSON.stringify(typeof value === 'function' ? '\0function' : String(value));
  if (value instanceof Date) return JSON.stringify(value.toJSON() ?? 'Invalid Date');
  const json = canonicalJson(value);
  // No column takes a NUL character, so what JSON cannot hold is rejected and never stored as something else.
  return typeof json === 'string' ? json : JSON.stringify(`\0a value that ${json.reason}`);
}

function tooLarge(what: string, line: number): RedError {
  return new RedError('LIMIT_EXCEEDED', `${what}. History is unchanged.`, { details: { line } });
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
  return `{${Object.entries(fieldsByName(header, fields)).map(member).join(',')}}`;
}
