import { type ChangeLogLoad, dayInZone, timestampText } from '@red/core/internal';
import type { DebeziumOptions } from './debezium-options.js';
import { isKnownConnector, microsecondsOf, type Position, positionOf, timeOf } from './event-position.js';
import { type Change, messageText } from './event-records.js';
import type { EventTimes } from './event-times.js';
import { type Fields, hasFields } from './exact-numbers.js';
import type { Message } from './message-parser.js';
import { Refusal } from './refusal.js';
import { RowReader } from './row-reader.js';
import { type StreamMemory, tableChoice } from './table-choice.js';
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

const instantText = (time: number): string => `${timestampText(BigInt(time), 6)}Z`;

/**
 * Ranks the events of one key and business date. A snapshot's row is below a change of the same time. Where positions
 * are equal, as in a compressed MySQL transaction, the time of sending decides. A changed key deletes before it adds.
 */
function sequenceOf({ op, ts_us, ts_ms }: Fields, time: number, position: Position | undefined): string {
  const sent = String(microsecondsOf(ts_us, ts_ms)).padStart(16, '0');
  return `${time}.${op === 'r' ? 0 : 1}${position?.digits ?? ''}${sent}${op === 'd' ? 1 : 2}`;
}

/** A snapshot's position is that of the first change after it, at most. */
function orderOf(op: unknown, position: Position | undefined): bigint | undefined {
  return position && 2n * position.order + (op === 'r' ? 0n : 1n);
}

/** Reads what one envelope says about the chosen table. It throws `Unreadable` or `Refusal`. */
export class EventReader {
  readonly #isChosen: (source: Fields) => boolean;
  readonly #rows: RowReader;

  constructor(
    private readonly options: DebeziumOptions,
    memory: StreamMemory,
    private readonly times: EventTimes,
    private readonly load: ChangeLogLoad | undefined,
  ) {
    this.#isChosen = tableChoice(options.table, memory);
    this.#rows = new RowReader(options, load);
  }

  read(message: Message): Change | undefined {
    const { payload } = message;
    if (isAboutNoRow(payload)) return undefined;
    const { op, source } = payload;
    if ('__op' in payload || '__deleted' in payload)
      throw new Refusal('UNSUPPORTED_EVENT', 'the event is flattened', `To load it, ${flattened}`);
    if (op === undefined && !hasFields(source))
      throw new Unreadable(`the event has no op and no source; if it is flattened, ${flattened}`, true);
    if (!hasFields(source)) throw new Unreadable('the event has no source');
    if (!this.#isChosen(source)) return undefined;
    if (!isKnownConnector(source)) throw otherConnector(source);
    if (op === 't') {
      this.#truncate(message, source);
      return undefined;
    }

    const [row, isDeletion, addsRow] = [this.#rows.read(message), op === 'd', op === 'c' || op === 'r'];
    try {
      const [time, sequence] = this.#timeAndSequence(message, source);
      return { time, sequence, isDeletion, addsRow, row };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      // With its row, the reject has a key, by which an erasure finds it.
      const given = messageText({ op, source });
      return {
        time: errorValue(given, `is not set: ${error.message}`),
        sequence: '0',
        isDeletion,
        addsRow,
        row,
      };
    }
  }

  #truncate({ payload, partition }: Message, source: Fields): void {
    const order = orderOf('t', positionOf(source));
    if (order === undefined) throw new Unreadable(noPosition);
    const time = this.times.of(source.name).date(order, timeOf(payload, source), partition, 1);
    const cannotEnd = (why: string): Unreadable =>
      new Unreadable(`the event truncates ${why}; a full delivery ends the rows that are gone`);
    if (this.load?.table.businessTime === 'date')
      throw cannotEnd('the table within a day, which business time in dates cannot show');
    if ([this.options.table].flat().length > 1) throw cannotEnd('one of several merged tables');
    this.load?.truncate(instantText(time));
  }

  #timeAndSequence({ payload, partition }: Message, source: Fields): [string, string] {
    const { op } = payload;
    if (op !== 'r' && op !== 'c' && op !== 'u' && op !== 'd')
      throw new Unreadable("the event's op is none of r, c, u, d, t and m");
    if (this.#rows.changesKey(payload))
      throw new Unreadable("the update changes the key; use the source's primary key as the table's");
    const position = positionOf(source);
    if (!position && op !== 'r') throw new Unreadable(noPosition);
    const time = this.times.of(source.name).date(orderOf(op, position), timeOf(payload, source), partition);
    const table = this.load?.table;
    return [
      table?.businessTime === 'date' ? dayInZone(Math.floor(time / 1000), table.timeZone) : instantText(time),
      sequenceOf(payload, time, position),
    ];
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
