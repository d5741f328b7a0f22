import { isUtf8 } from 'node:buffer';
import { cutNesting, parseJson } from '@red/core/internal';
import { fieldValue } from '../json/json-record.js';
import { jsonText } from '../values/json-text.js';
import type { ConnectSchema } from './decode-value.js';
import { type Fields, hasFields, mayBeRounded } from './exact-numbers.js';
import { Unreadable } from './unreadable.js';

/** What a message holds, with the schema that came with it. */
export interface Message {
  readonly payload: Fields;
  readonly schema: ConnectSchema | undefined;
  /** Set for a Kafka message. The key is as it came. */
  readonly partition: number | undefined;
  readonly key: unknown;
}

const maxSchemas = 64;
const maxWrappers = 5;
/** A fraction or an exponent that a double may round. Whole numbers are checked after parsing. */
const longFraction = /[:,[]\s*-?(?:(?=[\d.]{17})\d+\.|[\d.]+[eE][+-]?\d{3})/;

/** Each event has `ts_ns` twice, past 2^53 and not needed. Within a row it is a column like any other. */
function hasRounded(value: unknown, isInRow: boolean = false): boolean {
  if (typeof value !== 'object' || value === null) return mayBeRounded(value);
  for (const name in value) {
    if (name === 'ts_ns' && !isInRow) continue;
    if (hasRounded((value as Fields)[name], isInRow || name === 'after' || name === 'before')) return true;
  }
  return false;
}

function withBigInts(value: unknown): unknown {
  if (!Array.isArray(value) && !hasFields(value)) return fieldValue(value, undefined);
  for (const name of Object.keys(value)) (value as Fields)[name] = withBigInts((value as Fields)[name]);
  return value;
}

/** Keeps all digits. The exact parser is ten times as slow, so it reads only the events that need it. */
function parseExactly(text: string): unknown {
  const quick: unknown = JSON.parse(cutNesting(text));
  return hasRounded(quick) || longFraction.test(text) ? withBigInts(parseJson(text)) : quick;
}

function textOf(bytes: Uint8Array): string {
  if (bytes[0] === 0)
    throw new Unreadable(
      'the event looks like Avro or Protobuf; decode it first, or use the JsonConverter',
      true,
    );
  if (!isUtf8(bytes)) throw new Unreadable('the event is not UTF-8 text');
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
}

/** The property that holds the content, if this is a Kafka message or the JSON converter's wrapper. */
function contentOf(item: Fields): 'message' | 'payload' | 'value' | undefined {
  if ('op' in item && 'source' in item) return undefined;
  const isAlone = Object.keys(item).length === 1;
  if ('message' in item && 'topic' in item) return 'message';
  if ('payload' in item && ('schema' in item || 'topic' in item || isAlone)) return 'payload';
  return 'value' in item && ('key' in item || 'offset' in item || isAlone) ? 'value' : undefined;
}

/** The value of a Kafka message. Anything else is returned as it is. */
export function withoutWrappers(item: unknown): unknown {
  const inner = hasFields(item) && contentOf(item) === 'message' ? item.message : item;
  return hasFields(inner) && contentOf(inner) === 'value' ? inner.value : inner;
}

/** Finds the content of JSON text, bytes, a parsed object or a Kafka message. */
export class MessageParser {
  /** A schema is most of an event's text, and rarely changes. These are the beginnings of events, up to their payload. */
  readonly #schemas: { readonly start: string; readonly schema: unknown }[] = [];

  /** Undefined for a tombstone. */
  parse(given: unknown): Message | undefined {
    let [item, schema, key]: unknown[] = [given];
    let partition: number | undefined;
    for (let wrappers = 0; wrappers < maxWrappers; wrappers++) {
      if (item instanceof Uint8Array) item = textOf(item);
      if (typeof item === 'string') item = item === '' ? null : this.#parseText(item);
      if (item === null || item === undefined) return undefined;
      if (typeof item === 'string') continue;
      if (!hasFields(item)) break;
      const content = contentOf(item);
      if (!content) return { payload: item, schema: hasFields(schema) ? schema : undefined, partition, key };
      if (typeof item.partition === 'number') partition = item.partition;
      key ??= item.key;
      schema = item.schema;
      item = item[content];
    }
    throw new Unreadable('the event is not a JSON object');
  }

  /** The names in a Kafka message's key, if that is a JSON object. */
  keyFields({ key }: Message): string[] | undefined {
    try {
      const fields = this.parse(key)?.payload;
      // Debezium's topic routing adds a field for the table.
      return fields && Object.keys(fields).filter((name) => !name.startsWith('__dbz__'));
    } catch (error) {
      if (error instanceof Unreadable) return undefined;
      throw error;
    }
  }

  #parseText(text: string): unknown {
    try {
      return this.#withKnownSchema(text) ?? this.#remembered(text, parseExactly(text));
    } catch {
      throw new Unreadable('the event is not JSON, or not on one line');
    }
  }

  #withKnownSchema(text: string): Fields | undefined {
    const known = this.#schemas.find(({ start }) => text.slice(0, start.length) === start);
    if (!known || !text.endsWith('}')) return undefined;
    try {
      return { schema: known.schema, payload: parseExactly(text.slice(known.start.length, -1)) };
    } catch {
      // More properties may follow the payload.
      return undefined;
    }
  }

  #remembered(text: string, parsed: unknown): unknown {
    if (!text.startsWith('{"schema":{')) return parsed;
    const { schema } = parsed as Fields;
    const start = `{"schema":${jsonText(schema)},"payload":`;
    if (text.startsWith(start) && this.#schemas.unshift({ start, schema }) > maxSchemas) this.#schemas.pop();
    return parsed;
  }
}
