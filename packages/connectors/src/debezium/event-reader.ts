import type { ChangeLogLoad } from '@red/core/internal';
import { columnFor } from './column-decoders.js';
import type { Timing } from './date-events.js';
import type { DebeziumOptions } from './debezium-options.js';
import {
  isKnownConnector,
  microsecondsOf,
  type Position,
  positionOf,
  timeOf,
  transactionOf,
} from './event-position.js';
import { type Change, messageText } from './event-records.js';
import type { EventTimes } from './event-times.js';
import { type Fields, hasFields } from './exact-numbers.js';
import type { Message } from './message-parser.js';
import { Refusal } from './refusal.js';
import { RowReader } from './row-reader.js';
import type { TableChoice } from './table-choice.js';
import { errorValue, Unreadable } from './unreadable.js';

const noPosition = "the event's source has no position in the log";
const flattened = "remove the connector's ExtractNewRecordState transformation, which drops the envelope";

/** A heartbeat, the begin or end of a transaction, a change of the schema, or a message of an application. */
function isAboutNoRow(payload: Fields): boolean {
  if ('op' in payload) return payload.op === 'm' && hasFields(payload.message);
  if ('source' in payload) return 'ddl' in payload || 'tableChanges' in payload;
  if (payload.status === 'BEGIN' || payload.status === 'END') return 'event_count' in payload;
  return 'ts_ms' in payload && Object.keys(payload).every((name) => /^ts_[mun]s$/.test(name));
}

/**
 * Ranks the events of one key that have one time in the log. A snapshot's row is below a change of the same time. Where positions
 * are equal, as in a compressed MySQL transaction, the time of sending decides. A changed key deletes before it adds.
 */
function sequenceOf({ op, ts_us, ts_ms }: Fields, position: Position | undefined): string {
  const sent = String(microsecondsOf(ts_us, ts_ms)).padStart(16, '0');
  return `${op === 'r' ? 0 : 1}${position?.digits ?? ''}${sent}${op === 'd' ? 1 : 2}`;
}

/** A snapshot's position is that of the first change after it, at most. */
function orderOf(op: unknown, position: Position | undefined): bigint | undefined {
  return position && 2n * position.order + (op === 'r' ? 0n : 1n);
}

/** An event that `dateEvents` has yet to date. A truncate event has no `change`. */
export interface Undated {
  readonly timing: Timing;
  readonly change?: Omit<Change, 'time'>;
}

/** Reads what one envelope says about the chosen table. It throws `Unreadable` or `Refusal`. */
export class EventReader {
  readonly #rows: RowReader;

  constructor(
    private readonly options: DebeziumOptions,
    private readonly tables: TableChoice,
    private readonly times: EventTimes,
    private readonly load: ChangeLogLoad | undefined,
  ) {
    this.#rows = new RowReader(options, load);
  }

  /** Gives a finished change only for an event that cannot be dated. */
  read(message: Message): Undated | Change | undefined {
    const { payload } = message;
    if (isAboutNoRow(payload)) return undefined;
    const { op, source } = payload;
    refuseOtherFormat(payload, this.load);
    if (!hasFields(source)) throw new Unreadable('the event has no source');
    if (!this.tables.isChosen(source)) return undefined;
    if (!isKnownConnector(source)) throw otherConnector(source);
    if (op === 't') return this.#truncate(message, source);

    const [row, isDeletion, addsRow] = [this.#rows.read(message), op === 'd', op === 'c' || op === 'r'];
    try {
      if (op !== 'r' && op !== 'c' && op !== 'u' && op !== 'd')
        throw new Unreadable("the event's op is none of r, c, u, d, t and m");
      if (this.#rows.changesKey(payload))
        throw new Unreadable("the update changes the key; use the source's primary key as the table's");
      const position = positionOf(source);
      const timing = this.#timing(message, source, position, this.#rows.keyText(row));
      return { timing, change: { sequence: sequenceOf(payload, position), isDeletion, addsRow, row } };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      // With its row, the reject has a key, by which an erasure finds it.
      const time = errorValue(messageText({ op, source }), `is not set: ${error.message}`);
      return { time, sequence: '0', isDeletion, addsRow, row };
    }
  }

  /** The key of an event that cannot be read. Without a source, the row must look like one of the table. */
  keyOf(message: Message): Change['row'] {
    return this.#rows.keyOf(message, !hasFields(message.payload.source));
  }

  #truncate(message: Message, source: Fields): Undated {
    const cannotEnd = (why: string): Unreadable =>
      new Unreadable(`the event truncates ${why}; a full delivery ends the rows that are gone`);
    if (this.load?.table.businessTime === 'date')
      throw cannotEnd('the table within a day, which business time in dates cannot show');
    if ([this.options.table].flat().length > 1) throw cannotEnd('one of several merged tables');
    return { timing: this.#timing(message, source, positionOf(source), undefined) };
  }

  #timing(
    { payload, partition }: Message,
    source: Fields,
    position: Position | undefined,
    key: string | undefined,
  ): Timing {
    const isSnapshot = payload.op === 'r';
    if (!position && !isSnapshot) throw new Unreadable(noPosition);
    return {
      own: timeOf(payload, source),
      server: this.times.of(source.name),
      order: orderOf(payload.op, position),
      isSnapshot,
      partition,
      transaction: position && !isSnapshot ? transactionOf(source, position) : 'snapshot',
      key,
    };
  }
}

/** Without a table, or under a transform, any field may be a column. */
function mayBeRow(payload: Fields, load: ChangeLogLoad | undefined): boolean {
  return !load || load.isTransformed || Object.keys(payload).some((field) => columnFor(load.table, field));
}

/** All the other messages are likely to have that format too, so none may be acknowledged. */
function refuseOtherFormat(payload: Fields, load: ChangeLogLoad | undefined): void {
  if ('specversion' in payload) {
    const advice = 'Set value.converter to the JsonConverter in place of the CloudEventsConverter';
    throw new Refusal('UNSUPPORTED_EVENT', 'the message is a CloudEvent', advice);
  }
  const hasEnvelope = 'op' in payload || [payload.source, payload.after, payload.before].some(hasFields);
  if ('__op' in payload || '__deleted' in payload || (!hasEnvelope && mayBeRow(payload, load)))
    throw new Refusal(
      'UNSUPPORTED_EVENT',
      'the message is flattened, or is no event',
      `To load it, ${flattened}`,
    );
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
