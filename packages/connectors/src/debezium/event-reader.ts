import { dayInZone, timestampText } from '@red/core/internal';
import { ColumnDecoders, columnFor } from './column-decoders.js';
import type { DebeziumOptions } from './debezium-options.js';
import type { Decoder } from './decode-value.js';
import { isKnownConnector, microsecondsOf, type Position, positionOf, timeOf } from './event-position.js';
import { type Change, isReservedField, messageText } from './event-records.js';
import { type Fields, hasFields } from './exact-numbers.js';
import type { Message } from './message-parser.js';
import { placeholderTest } from './placeholder.js';
import { Refusal } from './refusal.js';
import { type StreamMemory, tableChoice } from './table-choice.js';
import { errorValue, Unreadable } from './unreadable.js';

export interface Truncation {
  readonly truncatedAt: string;
}

const flattened = "remove the connector's ExtractNewRecordState transformation, which drops the envelope";
const unavailableInNewRow =
  'is unavailable in an event that adds its row; in Postgres set REPLICA IDENTITY FULL, or let Debezium reselect the column';

/** A heartbeat, the begin or end of a transaction, a change of the schema, or a message of an application. */
function isAboutNoRow(payload: Fields): boolean {
  if ('op' in payload) return payload.op === 'm' && hasFields(payload.message);
  if ('source' in payload) return 'ddl' in payload || 'tableChanges' in payload;
  if (payload.status === 'BEGIN' || payload.status === 'END') return 'event_count' in payload;
  return 'ts_ms' in payload && Object.keys(payload).every((name) => /^ts_[mun]s$/.test(name));
}

const instantText = (time: number): string => `${timestampText(BigInt(time), 6)}Z`;

/**
 * Ranks the events of one key and business date. A snapshot's row is below a change of the same time. Where positions
 * are equal, as in a compressed MySQL transaction, the time of sending decides. A changed key deletes before it adds.
 */
function sequenceOf({ op, ts_us, ts_ms }: Fields, time: number, position: Position | undefined): string {
  const sent = String(microsecondsOf(ts_us, ts_ms)).padStart(16, '0');
  return `${time}.${op === 'r' ? 0 : 1}${position?.digits ?? ''}${sent}${op === 'd' ? 1 : 2}`;
}

/** Reads what one envelope says about the chosen table. It throws `Unreadable` or `Refusal`. */
export class EventReader {
  readonly #isChosen: (source: Fields) => boolean;
  readonly #isPlaceholder: (value: unknown) => boolean;
  readonly #decoders: ColumnDecoders;
  readonly #inKey = new Map<string, boolean>();

  constructor(
    private readonly options: DebeziumOptions,
    private readonly memory: StreamMemory,
    isLoad: boolean,
  ) {
    this.#isChosen = tableChoice(options.table, memory);
    this.#isPlaceholder = placeholderTest(options.placeholder);
    this.#decoders = new ColumnDecoders(options, isLoad);
  }

  read({ payload, schema }: Message): Change | Truncation | undefined {
    if (isAboutNoRow(payload)) return undefined;
    const { op, source } = payload;
    if ('__op' in payload || '__deleted' in payload)
      throw new Refusal('UNSUPPORTED_EVENT', 'the event is flattened', `To load it, ${flattened}`);
    if (op === undefined && !hasFields(source))
      throw new Unreadable(`the event has no op and no source; if it is flattened, ${flattened}`, true);
    if (!hasFields(source)) throw new Unreadable('the event has no source');
    if (!this.#isChosen(source)) return undefined;
    if (!isKnownConnector(source)) throw otherConnector(source);
    if (op !== 'r' && op !== 'c' && op !== 'u' && op !== 'd' && op !== 't')
      throw new Unreadable("the event's op is none of r, c, u, d, t and m");

    const position = positionOf(source);
    const clock = this.memory.clockOf(source.name);
    if (op === 't')
      return { truncatedAt: instantText(clock.dateAfterOthers(position?.order, timeOf(payload, source))) };
    if (!position && op !== 'r') throw new Unreadable("the event's source has no position in the log");
    const row = this.#row(payload, this.#decoders.of(schema));
    const time = clock.date(position?.order, timeOf(payload, source));
    const { into } = this.options;
    return {
      time:
        into?.businessTime === 'date' ? dayInZone(Math.floor(time / 1000), into.timeZone) : instantText(time),
      sequence: sequenceOf(payload, time, position),
      isDeletion: op === 'd',
      row,
    };
  }

  #row({ op, before, after }: Fields, decoderFor: (field: string) => Decoder): Change['row'] {
    const image = op === 'd' ? before : after;
    if (!hasFields(image)) throw new Unreadable(`the event has no row in ${op === 'd' ? 'before' : 'after'}`);
    const earlier = op === 'u' && hasFields(before) ? before : undefined;
    const row: [string, unknown][] = [];
    for (const field of Object.keys(image)) {
      if (isReservedField(field)) throw new Unreadable(`the row has a column named ${field}`);
      // Beside the key, a deletion may have stand-ins such as 0.
      if (op === 'd' && this.options.into && !this.#isInKey(field)) continue;
      let value = image[field];
      if (
        earlier &&
        this.#isInKey(field) &&
        isFilled(earlier[field]) &&
        messageText(earlier[field]) !== messageText(value)
      )
        throw new Unreadable("the update changes the key; use the source's primary key as the table's");
      if (this.#isPlaceholder(value)) {
        value = earlier?.[field];
        if (!isFilled(value) || this.#isPlaceholder(value)) {
          row.push([
            field,
            op === 'c' || op === 'r' ? errorValue('unavailable', unavailableInNewRow) : undefined,
          ]);
          continue;
        }
      }
      row.push([field, decoded(value, decoderFor(field))]);
    }
    return row;
  }

  #isInKey(field: string): boolean {
    const { into } = this.options;
    if (!into) return false;
    if (!this.#inKey.has(field))
      this.#inKey.set(field, into.key.includes(columnFor(into, field)?.name as string));
    return this.#inKey.get(field) as boolean;
  }
}

/** Where `before` lacks a value, it has null or an empty one. An unavailable value is long, so it is never one of those. */
function isFilled(value: unknown): boolean {
  if (value === undefined || value === null || value === '' || value === '{}') return false;
  return !(Array.isArray(value) || hasFields(value)) || Object.keys(value).length > 0;
}

function decoded(value: unknown, decode: Decoder): unknown {
  if (value === null || value === undefined) return null;
  try {
    return decode(value);
  } catch (error) {
    if (error instanceof Unreadable) return errorValue(messageText(value), error.message);
    throw error;
  }
}

function otherConnector({ connector }: Fields): Refusal {
  return connector === 'mongodb'
    ? new Refusal(
        'UNSUPPORTED_EVENT',
        'it is an event of MongoDB, which has no rows',
        'Read the collection with mongodb()',
      )
    : new Refusal(
        'UNSUPPORTED_EVENT',
        `the order of the events of the connector ${JSON.stringify(String(connector).slice(0, 40))} is not known`,
        'Those of Postgres, MySQL, MariaDB, SQL Server, Oracle and Db2 can be loaded',
      );
}
