import type { Column, Table } from '@red/core';
import { type ChangeLogLoad, foldName } from '@red/core/internal';
import type { DebeziumOptions } from './debezium-options.js';
import {
  type ConnectSchema,
  type Decoder,
  declaredDecoder,
  fieldDecoders,
  geometry,
  isBase64,
  plain,
  variableScaleDecimal,
} from './decode-value.js';
import { hasFields, isNumber } from './exact-numbers.js';
import { Refusal } from './refusal.js';
import { Unreadable } from './unreadable.js';

/** The column of a definition that a source's field fills. */
export function columnFor({ columns, domains }: Table, field: string): Column | undefined {
  const isField = (name: string | undefined): boolean =>
    name !== undefined && foldName(name) === foldName(field);
  const aliased = [...domains.flatMap((domain) => domain.columns ?? []), ...columns].find(({ from }) =>
    from.some(isField),
  );
  return (
    columns.find(({ name }) => (aliased ? name === aliased.name : isField(name))) ??
    columns.find(({ renamedFrom }) => isField(renamedFrom))
  );
}

/** Without a schema, a value is taken only where it cannot be an encoding of another. A new column has no `type`. */
function undeclaredDecoder(field: string, type: Column['type'] | undefined): Decoder {
  function refuse(doubt: string, examples: string): never {
    const [first] = examples.split(/,? /);
    throw new Refusal(
      'AMBIGUOUS_VALUE',
      `the event has no schema, and ${JSON.stringify(field)} ${doubt}`,
      `Declare it in the encodings option, as ${examples}, or turn on the converter's schemas.enable. ` +
        `In \`red load\` that is --encodings '${field}=${first}'`,
    );
  }
  const unlessNumber =
    (doubt: string, examples: string, decode: Decoder = plain): Decoder =>
    (value) =>
      isNumber(value) ? refuse(`is a number, which ${doubt}`, examples) : decode(value);

  if (type === undefined) {
    return unlessNumber('may be a time', 'MicroTimestamp, Timestamp, Date or plain', (value) =>
      typeof value === 'string' && value !== '' && isBase64(value)
        ? refuse('may be base64', 'Decimal(2) with its scale, bytes or plain')
        : value,
    );
  }
  if (type === 'date' || type === 'timestamp') {
    return unlessNumber(
      'may count days or parts of a second',
      'Date, Timestamp, MicroTimestamp or NanoTimestamp',
      // An `IsoDate` ends in Z.
      (value) => (typeof value === 'string' && /^[\d-]{10}Z$/.test(value) ? value.slice(0, -1) : value),
    );
  }
  if (type === 'text') return unlessNumber('may be a time', 'Time, MicroTime, Date or plain');
  if (type === 'geometry') return (value) => (hasFields(value) && 'wkb' in value ? geometry(value) : value);
  if (!['integer', 'bigint', 'numeric', 'double'].includes(type)) return plain;
  return (value) => {
    if (hasFields(value) && 'scale' in value) return variableScaleDecimal(value);
    if (typeof value !== 'string' || value === '' || value === 'Infinity' || !isBase64(value)) return value;
    return refuse(
      'may be a decimal in base64',
      'Decimal(2) with its scale, or as plain for decimal.handling.mode=string',
    );
  };
}

type DecoderFor = (field: string) => Decoder;

/** Chooses how each field of a row is decoded: by the event's schema, or else by what the options say. */
export class ColumnDecoders {
  readonly #ofSchemas = new WeakMap<ConnectSchema, DecoderFor>();
  readonly #ofFields = new Map<string, Decoder>();

  /** `load` is unset for a reader that stores nothing, which may see values as they are. */
  constructor(
    private readonly options: DebeziumOptions,
    private readonly load: ChangeLogLoad | undefined,
  ) {}

  of(schema: ConnectSchema | undefined): DecoderFor {
    if (!schema) return this.#withoutSchema;
    let decoders = this.#ofSchemas.get(schema);
    if (!decoders) {
      decoders = rowDecoders(schema);
      this.#ofSchemas.set(schema, decoders);
    }
    return decoders;
  }

  readonly #withoutSchema: DecoderFor = (field) => {
    let decoder = this.#ofFields.get(field);
    if (!decoder) {
      decoder = this.#declared(field) ?? this.#undeclared(field);
      this.#ofFields.set(field, decoder);
    }
    return decoder;
  };

  #declared(field: string): Decoder | undefined {
    const entry = Object.entries(this.options.encodings ?? {}).find(
      ([name]) => foldName(name) === foldName(field),
    );
    return entry && declaredDecoder(entry[1]);
  }

  #undeclared(field: string): Decoder {
    const column = this.load && columnFor(this.load.table, field);
    const isAdded = this.load?.addsColumns && !this.load.isTransformed;
    return column || isAdded ? undeclaredDecoder(field, column?.type) : plain;
  }
}

function rowDecoders(envelope: ConnectSchema): DecoderFor {
  try {
    const row = envelope.fields?.find(({ field }) => field === 'after' || field === 'before');
    if (row?.fields) return fieldDecoders(row.fields);
  } catch {
    // The schema is part of the input, and may have any shape.
  }
  throw new Unreadable("the event's schema does not describe a row");
}
