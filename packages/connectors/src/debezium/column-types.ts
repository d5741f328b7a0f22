import type { ValueType } from '@red/core';
import { foldName } from '@red/core/internal';
import type { DebeziumOptions } from './debezium-options.js';
import { type ConnectSchema, logicalName } from './decode-value.js';
import { hasFields } from './exact-numbers.js';
import type { Message } from './message-parser.js';

const ofPlainType = new Map<unknown, ValueType>([
  ...['int8', 'int16', 'int32'].map((name) => [name, 'integer'] as const),
  ['int64', 'bigint'],
  ...['float', 'float32', 'float64', 'double'].map((name) => [name, 'double'] as const),
  ['boolean', 'boolean'],
  ...['array', 'map', 'struct'].map((name) => [name, 'json'] as const),
]);

function ofEncoding(name: string): ValueType | undefined {
  if (name === 'Json' || name.endsWith('[]')) return 'json';
  if (name === 'Uuid') return 'uuid';
  if (name === 'Year') return 'integer';
  if (name.includes('Decimal')) return 'numeric';
  if (name.endsWith('Date')) return 'date';
  if (name.endsWith('Timestamp')) return 'timestamp';
  if (/^(?:Geometry|Geography|Point)$/.test(name)) return 'geometry';
  return /Time$|Duration$|^(?:Interval|Bits|bytes)/.test(name) ? 'text' : undefined;
}

/** The types that events declare for their fields, by their schemas or by `encodings`. */
export class ColumnTypes {
  readonly #types = new Map<string, ValueType>();
  readonly #schemas = new WeakSet<ConnectSchema>();

  constructor(private readonly encodings: NonNullable<DebeziumOptions['encodings']> = {}) {}

  /** Takes an event whose row has been read. */
  add({ schema, payload: { after } }: Message): void {
    if (schema) this.#addSchema(schema);
    else if (hasFields(after)) {
      // JSON tells text from numbers, so `"01067"` is no number.
      for (const [field, value] of Object.entries(after))
        if (typeof value === 'string' && !this.#types.has(field) && !this.#encoded(field))
          this.#types.set(field, 'text');
    }
  }

  of(field: string): ValueType | undefined {
    return this.#types.get(field) ?? this.#encoded(field);
  }

  #encoded(field: string): ValueType | undefined {
    const entry = Object.entries(this.encodings).find(([name]) => foldName(name) === foldName(field));
    return entry && ofEncoding(entry[1]);
  }

  /** Where schemas differ, the later one counts, but it does not make a whole number narrower. */
  #addSchema(schema: ConnectSchema): void {
    if (this.#schemas.has(schema)) return;
    this.#schemas.add(schema);
    const row = schema.fields?.find(({ field }) => field === 'after' || field === 'before');
    for (const { field = '', name, type } of row?.fields ?? []) {
      const declared = ofEncoding(logicalName(name) ?? '') ?? ofPlainType.get(type) ?? 'text';
      if (declared !== 'integer' || this.#types.get(field) !== 'bigint') this.#types.set(field, declared);
    }
  }
}
