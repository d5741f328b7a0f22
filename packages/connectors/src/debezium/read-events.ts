import { type ChangeLogLoad, type Extract, limits, type RecordBatch } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { columnFor } from './column-decoders.js';
import { ColumnTypes } from './column-types.js';
import { businessTimeOf, dateEvents } from './date-events.js';
import type { DebeziumOptions } from './debezium-options.js';
import { EventReader, type Undated } from './event-reader.js';
import { type Change, EventRecords } from './event-records.js';
import { digestOf, EventTimes, type TimesMemo } from './event-times.js';
import { describeMessage, type Message, MessageParser, sizeOf } from './message-parser.js';
import type { OpenMessages } from './open-messages.js';
import { Refusal } from './refusal.js';
import { type StreamMemory, tableChoice } from './table-choice.js';
import { Unreadable } from './unreadable.js';

/** What a run leaves for later loads. `choice` is a digest of the option `table`, once that has matched an event. */
interface Memo {
  readonly servers?: TimesMemo;
  readonly choice?: string | undefined;
}

interface BadMessage {
  readonly reason: string;
  readonly key: Change['row'];
}

/** A message that waits for the others with which it is dated. */
interface Waiting {
  readonly line: number;
  readonly message: unknown;
  readonly event: Undated | Change | BadMessage;
}

/** These are dated together. They are the default limits of a batch. */
const [maxWaiting, maxWaitingBytes] = [10_000, 64 * 2 ** 20];

const lateTruncate =
  'the event truncates the table between changes that were loaded with one time; a full delivery ends the rows that are gone';

/** One reading of some messages: a record for each change of a row, and for each message that cannot be read. */
export function readEvents(
  input: OpenMessages,
  options: DebeziumOptions,
  memory: StreamMemory,
  load: ChangeLogLoad | undefined,
): Extract {
  const { fileName, timeZone } = options;
  const [parser, records, types] = [
    new MessageParser(),
    new EventRecords(load),
    new ColumnTypes(options.encodings),
  ];
  const memos = (load?.memos ?? []).map((memo) => JSON.parse(memo) as Memo);
  const times = new EventTimes(
    memory.clocks,
    memos.map(({ servers }) => servers ?? {}),
  );
  const tables = tableChoice(options.table, memory);
  const reader = new EventReader(options, tables, times, load);
  let keyFields: string[] | undefined;
  let line: number | undefined;
  let firstBad: { readonly line: number | undefined; readonly reason: string } | undefined;

  function eventOf(message: unknown): Waiting['event'] | undefined {
    let parsed: Message | undefined;
    try {
      parsed = parser.parse(message);
      const event = parsed && reader.read(parsed);
      if (parsed && event && !load && parsed.payload.op !== 't') {
        keyFields ??= parser.keyFields(parsed);
        types.add(parsed);
      }
      return event;
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      return { reason: error.message, key: parsed ? reader.keyOf(parsed) : [] };
    }
  }

  function recordOf({ message, event }: Omit<Waiting, 'line'>): string | undefined {
    if ('reason' in event) {
      firstBad ??= { line, reason: event.reason };
      return records.writeBad(describeMessage(message), event.reason, event.key);
    }
    if (!('timing' in event)) return records.write(event);
    const { ranked } = event.timing;
    if (ranked?.time === undefined) return recordOf({ message, event: { reason: lateTruncate, key: [] } });
    const time = businessTimeOf(ranked.time, load);
    if (!event.change) return void load?.truncate(time);
    const { sequence, isDeletion, addsRow, row } = event.change;
    return records.write({ time, sequence: `${ranked.base}.${sequence}`, isDeletion, addsRow, row });
  }

  function* batchesOf(waiting: readonly Waiting[]): Generator<RecordBatch> {
    dateEvents(
      waiting.flatMap(({ event }) => ('timing' in event ? event.timing : [])),
      load,
    );
    const kept = { texts: [] as string[], lines: [] as number[] };
    for (const each of waiting) {
      line = each.line;
      const record = recordOf(each);
      if (record === undefined) continue;
      if (record.length > limits.recordBytes) {
        const problem = `the event is over ${limits.recordBytes / 2 ** 20} MiB`;
        throw new Refusal('LIMIT_EXCEEDED', problem, 'Capture fewer columns');
      }
      kept.texts.push(record);
      kept.lines.push(line);
    }
    if (kept.texts.length === 0) return;
    const batch = batchOf(kept.texts, kept.lines);
    input.addRecords?.(batch.bytes);
    yield batch;
  }

  /** A file may lack a quiet table's events. But a name that has never matched is more likely misspelt. */
  function checkedChoice(): string | undefined {
    const choice = digestOf(JSON.stringify([options.table].flat()));
    if ([...tables.seen.values()].includes(true) || memos.some((memo) => memo.choice === choice))
      return choice;
    if (!input.isFile || tables.seen.size === 0) return undefined;
    const names = [...tables.seen.keys()].slice(0, 20).map((name) => JSON.stringify(name.slice(0, 200)));
    throw new Refusal(
      'UNSUPPORTED_EVENT',
      `no event is of the table ${JSON.stringify(options.table)}; they are of ${names.join(', ')}`,
      'Check the table option, which is --source-table in `red load`',
    );
  }

  function checkEncodings(): void {
    const isKnown = (name: string): boolean =>
      records.hasField(name) || !!(load && columnFor(load.table, name));
    const unknown = records.hasRows && Object.keys(options.encodings ?? {}).find((name) => !isKnown(name));
    if (!unknown) return;
    const problem = `the encodings option names ${JSON.stringify(unknown)}, which is no field of the events and no column`;
    throw new Refusal('INVALID_OPTIONS', problem, 'Correct the name, or leave it out');
  }

  function finish(): void {
    // A batch of a stream may be one damaged event. In a file without any event, the format is more likely wrong.
    if (firstBad && tables.seen.size === 0 && records.header.length === 0 && (input.isFile || !load)) {
      line = firstBad.line;
      const advice = 'No event could be read. Each must be the JSON of a Debezium envelope';
      throw new Refusal('UNSUPPORTED_EVENT', firstBad.reason, advice);
    }
    line = undefined;
    const choice = checkedChoice();
    checkEncodings();
    if (load && (records.header.length > 0 || firstBad)) records.completeFor(load);
    load?.keepMemo(JSON.stringify({ servers: times.memo(), choice } satisfies Memo));
  }

  async function* batches(): AsyncGenerator<RecordBatch> {
    try {
      let [waiting, bytes]: [Waiting[], number] = [[], 0];
      for await (const { messages, lines } of input.batches) {
        for (const [index, message] of messages.entries()) {
          line = lines[index] as number;
          const event = eventOf(message);
          if (!event) continue;
          bytes += sizeOf(message);
          if (waiting.push({ line, message, event }) < maxWaiting && bytes < maxWaitingBytes) continue;
          yield* batchesOf(waiting);
          [waiting, bytes] = [[], 0];
        }
      }
      yield* batchesOf(waiting);
      finish();
    } catch (error) {
      throw error instanceof Refusal
        ? fileError(error.code, { fileName, line }, error.message, error.advice)
        : error;
    }
  }

  return {
    header: records.header,
    valueFormat: { decimalMark: '.', hasTypedNumbers: true, timeZone, formats: options.formats },
    dialect: 'debezium',
    detectsCutRecords: true,
    batches: batches(),
    fields: (text) => records.fields(text),
    addsRow: (text) => records.addsRow(text),
    keyFields: () => keyFields,
    typeOf: (field) => types.of(field),
    checksum: input.checksum,
    close: input.close,
  };
}

function batchOf(texts: readonly string[], lines: readonly number[]): RecordBatch {
  const bytes = Buffer.from(`${texts.join('\n')}\n`);
  const [starts, ends]: [number[], number[]] = [[], []];
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(0x0a, start);
    starts.push(start);
    ends.push(end);
    start = end + 1;
  }
  return { bytes, starts, ends, lines };
}
