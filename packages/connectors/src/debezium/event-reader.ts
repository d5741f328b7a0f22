import { dayInZone, timestampText } from '@red/core/internal';
import type { DebeziumOptions } from './debezium-options.js';
import { isKnownConnector, microsecondsOf, type Position, positionOf, timeOf } from './event-position.js';
import { type Change, messageText } from './event-records.js';
import { type Fields, hasFields } from './exact-numbers.js';
import type { Message } from './message-parser.js';
import { Refusal } from './refusal.js';
import { RowReader } from './row-reader.js';
import { type StreamMemory, tableChoice } from './table-choice.js';
import { errorValue, Unreadable } from './unreadable.js';

export interface Truncation {
  readonly truncatedAt: string;
}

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

/** Reads what one envelope says about the chosen table. It throws `Unreadable` or `Refusal`. */
export class EventReader {
  readonly #isChosen: (source: Fields) => boolean;
  readonly #rows: RowReader;

  constructor(
    private readonly options: DebeziumOptions,
    private readonly memory: StreamMemory,
    isLoad: boolean,
  ) {
    this.#isChosen = tableChoice(options.table, memory);
    this.#rows = new RowReader(options, isLoad);
  }

  read(message: Message): Change | Truncation | undefined {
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
      const clock = this.memory.clockOf(source.name);
      return {
        truncatedAt: instantText(clock.dateAfterOthers(positionOf(source)?.order, timeOf(payload, source))),
      };
    }

    const [row, isDeletion] = [this.#rows.read(message), op === 'd'];
    try {
      const [time, sequence] = this.#timeAndSequence(payload, source);
      return { time, sequence, isDeletion, row };
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      // With its row, the reject has a key, by which an erasure finds it.
      const given = messageText({ op, source });
      return { time: errorValue(given, `is not set: ${error.message}`), sequence: '0', isDeletion, row };
    }
  }

  #timeAndSequence(payload: Fields, source: Fields): [string, string] {
    const { op } = payload;
    if (op !== 'r' && op !== 'c' && op !== 'u' && op !== 'd')
      throw new Unreadable("the event's op is none of r, c, u, d, t and m");
    if (this.#rows.changesKey(payload))
      throw new Unreadable("the update changes the key; use the source's primary key as the table's");
    const position = positionOf(source);
    if (!position && op !== 'r') throw new Unreadable("the event's source has no position in the log");
    const time = this.memory.clockOf(source.name).date(position?.order, timeOf(payload, source));
    const { into } = this.options;
    const isDaily = into?.businessTime === 'date';
    return [
      isDaily ? dayInZone(Math.floor(time / 1000), into.timeZone) : instantText(time),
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
