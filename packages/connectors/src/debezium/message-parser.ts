import { isUtf8 } from 'node:buffer';
import { cutNesting, parseJson } from '@red/core/internal';
import { fieldValue } from '../json/json-record.js';
import { jsonText } from '../values/json-text.js';
import type { ConnectSchema } from './decode-value.js';
import { type Fields, hasFields, mayBeRounded } from './exact-numbers.js';
import { Refusal } from './refusal.js';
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

/** A schema registry's messages begin with a zero and the four bytes of the schema's number. */
function refuseBinary(first: number | undefined, length: number): void {
  if (first !== 0 || length < 5) return;
  const advice = 'Decode it first, or use the JsonConverter';
  throw new Refusal('UNSUPPORTED_EVENT', 'the event looks like Avro or Protobuf', advice);
}

/** A line of kafka-console-consumer, which prints labels such as `Partition:0`, the key and the value between tabs. */
function consoleMessage(text: string): Fields | undefined {
  const parts = text.split('\t');
  const value = parts.pop() as string;
  if (parts.length === 0 || !/^(?:null$|\{)/.test(value)) return undefined;
  const labelled = (label: string): string | undefined =>
    parts.find((part) => part.startsWith(label))?.slice(label.length);
  const partition = labelled('Partition:');
  return { key: parts.at(-1), value, partition: partition && Number(partition) };
}

const oneALine = "`jq -c '.[]'` writes an array, and `jq -c .` indented events, with one event a line";

function textOf(bytes: Uint8Array): string {
  refuseBinary(bytes[0], bytes.length);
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
function withoutWrappers(item: unknown): unknown {
  const inner = hasFields(item) && contentOf(item) === 'message' ? item.message : item;
  return hasFields(inner) && contentOf(inner) === 'value' ? inner.value : inner;
}

/** 0 for a message that is neither text nor bytes. */
export function sizeOf(message: unknown): number {
  const value = withoutWrappers(message);
  return typeof value === 'string' || value instanceof Uint8Array ? value.length : 0;
}

/** Where a message is in Kafka and how long it is, which is all that may be kept of one that belongs to no known key. */
export function describeMessage(item: unknown): string {
  const value = withoutWrappers(item);
  const {
    topic,
    partition,
    message,
    offset = Object(message).offset,
  } = hasFields(item) ? item : ({} as Fields);
  const isText = typeof value === 'string' || value instanceof Uint8Array;
  return [
    isText ? `${Buffer.byteLength(value)} bytes` : 'a parsed message',
    ...(typeof topic === 'string' && /^[\w.-]{1,249}$/.test(topic) ? [`topic ${topic}`] : []),
    ...(typeof partition === 'number' ? [`partition ${partition}`] : []),
    ...(/^\d{1,20}$/.test(String(offset)) ? [`offset ${offset}`] : []),
  ].join(', ');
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
      if (Array.isArray(item) && item.some(hasFields))
        throw new Refusal('UNSUPPORTED_EVENT', 'the message is a JSON array of events', oneALine);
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
      if (error instanceof Unreadable || error instanceof Refusal) return undefined;
      throw error;
    }
  }

  #parseText(text: string): unknown {
    try {
      return this.#withKnownSchema(text) ?? this.#remembered(text, parseExactly(text));
    } catch {
      refuseBinary(text.charCodeAt(0), text.length);
      const message = consoleMessage(text);
      if (message) return message;
      if (/^[[{]\s*$/.test(text)) throw new Unreadable(`the event is not on one line; ${oneALine}`);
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
