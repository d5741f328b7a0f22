import { type ChangeLogLoad, type Extract, limits, type RecordBatch } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import type { DebeziumOptions } from './debezium-options.js';
import { EventReader } from './event-reader.js';
import { EventRecords } from './event-records.js';
import { EventTimes } from './event-times.js';
import { MessageParser, withoutWrappers } from './message-parser.js';
import type { OpenMessages } from './open-messages.js';
import { Refusal } from './refusal.js';
import type { StreamMemory } from './table-choice.js';
import { Unreadable } from './unreadable.js';

/** One reading of some messages: a record for each change of a row, and for each message that cannot be read. */
export function readEvents(
  input: OpenMessages,
  options: DebeziumOptions,
  memory: StreamMemory,
  load: ChangeLogLoad | undefined,
): Extract {
  const { fileName, timeZone } = options;
  const [parser, records] = [new MessageParser(), new EventRecords(!load)];
  const times = new EventTimes(memory.clocks, load?.memos ?? []);
  const reader = new EventReader(options, memory, times, load);
  let keyFields: string[] | undefined;
  let line: number | undefined;
  let firstBad: { readonly line: number | undefined; readonly error: Unreadable } | undefined;

  function recordOf(message: unknown): string | undefined {
    try {
      const parsed = parser.parse(message);
      const event = parsed && reader.read(parsed);
      if (event && !load) keyFields ??= parser.keyFields(parsed);
      return event && records.write(event);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      firstBad ??= { line, error };
      return records.writeBad(withoutWrappers(message), error.message);
    }
  }

  /** Bad messages among events are rejects. Where there has never been an event, the format is more likely wrong. */
  function finish(): void {
    const hasEvents = records.header.length > 0;
    // A batch of a stream may be one damaged event.
    const mayBeBatch = load && !input.isFile && !firstBad?.error.isOtherFormat;
    if (firstBad && !hasEvents && memory.clocks.size === 0 && !mayBeBatch) {
      line = firstBad.line;
      const advice = 'No event could be read. Each must be the JSON of a Debezium envelope';
      throw new Refusal('UNSUPPORTED_EVENT', firstBad.error.message, advice);
    }
    line = undefined;
    if (load && (hasEvents || firstBad)) records.completeFor(load);
    load?.keepMemo(times.memo());
  }

  async function* batches(): AsyncGenerator<RecordBatch> {
    try {
      for await (const { messages, lines } of input.batches) {
        const kept = { texts: [] as string[], lines: [] as number[] };
        for (let index = 0; index < messages.length; index++) {
          line = lines[index] as number;
          const record = recordOf(messages[index]);
          if (record === undefined) continue;
          if (record.length > limits.recordBytes)
            throw new Refusal(
              'LIMIT_EXCEEDED',
              `the event is over ${limits.recordBytes / 2 ** 20} MiB`,
              'Capture fewer columns',
            );
          kept.texts.push(record);
          kept.lines.push(line);
        }
        if (kept.texts.length === 0) continue;
        const batch = batchOf(kept.texts, kept.lines);
        input.addRecords?.(batch.bytes);
        yield batch;
      }
      finish();
    } catch (error) {
      throw error instanceof Refusal
        ? fileError(error.code, { fileName, line }, error.message, error.advice)
        : error;
    }
  }

  return {
    header: records.header,
    valueFormat: { decimalMark: '.', timeZone },
    dialect: 'debezium',
    detectsCutRecords: true,
    batches: batches(),
    fields: (text) => records.fields(text),
    addsRow: (text) => records.addsRow(text),
    keyFields: () => keyFields,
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
