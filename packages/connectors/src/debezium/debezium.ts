import type { TextSource } from '@red/core';
import { type ChangeLog, checkInput } from '@red/core/internal';
import { type FileInput, inputFile } from '../files/file-input.js';
import type { JsonRow } from '../json/json-record.js';
import { changeLog } from '../values/change-log.js';
import { memoryOf } from './debezium-batches.js';
import { type DebeziumOptions, debeziumOptionsSchema } from './debezium-options.js';
import { isMessages, openFile, openIterable } from './open-messages.js';
import { readEvents } from './read-events.js';

/** A file with one event a line, or events as JSON text, bytes, parsed envelopes or Kafka messages. */
export type DebeziumInput = FileInput | Iterable<unknown> | AsyncIterable<unknown>;

/**
 * Reads the change events of one table, as Debezium writes them. Nothing is opened until it is read.
 *
 * @example await historise(db, orders, debezium('orders.jsonl'));
 */
export function debezium(
  input: DebeziumInput,
  options: DebeziumOptions = {},
): TextSource & AsyncIterable<JsonRow> & { readonly changeLog: ChangeLog } {
  const given = checkInput(debeziumOptionsSchema, options, 'The options of debezium()');
  const from = isMessages(input)
    ? { messages: input }
    : { file: { ...given, ...inputFile(input, given.fileName) } };
  const fileName = from.file?.fileName ?? given.fileName;
  const filePart = given.table === undefined ? undefined : `table ${JSON.stringify(given.table)}`;

  const open: TextSource['open'] = async (signal, expected) => {
    const messages = from.file ? openFile(from.file, signal) : openIterable(from.messages, signal);
    return readEvents(messages, { ...given, fileName }, memoryOf(input, filePart), expected?.load);
  };

  return {
    fileName,
    filePart,
    changeLog,
    // The header is complete only after the last event.
    repeatable: false,
    open,
    async *[Symbol.asyncIterator](): AsyncGenerator<JsonRow> {
      const { batches, header, fields } = await open();
      for await (const { bytes, starts, ends } of batches) {
        for (const [index, start] of starts.entries()) {
          const values = fields(bytes.toString('utf8', start, ends[index]));
          const entries = header.map((name, place) => [name, values[place]]);
          yield Object.fromEntries(entries.filter(([, value]) => value !== undefined));
        }
      }
    },
  };
}
