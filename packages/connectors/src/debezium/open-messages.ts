import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { type Extract, throwIfCancelled } from '@red/core/internal';
import type { FileInput } from '../files/file-input.js';
import { type ContentFile, openContent } from '../files/open-content.js';
import { recordBatches } from '../files/record-batches.js';
import { findLines } from '../json/find-lines.js';

export type Messages = Iterable<unknown> | AsyncIterable<unknown>;

/** Some messages, each with its line in a file or else its number from 1. */
interface NumberedMessages {
  readonly messages: readonly unknown[];
  readonly lines: readonly number[];
}

export interface OpenMessages extends Pick<Extract, 'checksum' | 'close'> {
  readonly batches: AsyncIterable<NumberedMessages>;
  readonly isFile?: true;
  /** Gets the records that are made of the messages. */
  addRecords?(bytes: Buffer): void;
}

const messagesPerBatch = 500;

/** A stream of bytes is a file's content, cut at any place. Each item of any other iterable is one message. */
export function isMessages(input: FileInput | Messages): input is Messages {
  if (typeof input !== 'object' || input === null || input instanceof Uint8Array) return false;
  if (input instanceof Readable) return input.readableObjectMode;
  return !(input instanceof ReadableStream) && (Symbol.iterator in input || Symbol.asyncIterator in input);
}

export function openFile(file: ContentFile, signal: AbortSignal | undefined): OpenMessages {
  const content = openContent(file, signal);
  async function* batches(): AsyncGenerator<NumberedMessages> {
    const found = recordBatches(content, file.fileName, (...chunk) => findLines(...chunk, file.fileName));
    for await (const { bytes, starts, ends, lines } of found)
      yield { messages: starts.map((start, at) => bytes.toString('utf8', start, ends[at])), lines };
  }
  return { batches: batches(), isFile: true, checksum: content.checksum, close: content.close };
}

export function openIterable(input: Messages, signal: AbortSignal | undefined): OpenMessages {
  const hash = createHash('sha256');
  async function* batches(): AsyncGenerator<NumberedMessages> {
    let batch = { messages: [] as unknown[], lines: [] as number[] };
    let line = 0;
    for await (const message of input) {
      throwIfCancelled(signal);
      batch.messages.push(message);
      if (batch.lines.push(++line) < messagesPerBatch) continue;
      yield batch;
      batch = { messages: [], lines: [] };
    }
    yield batch;
  }
  return {
    batches: batches(),
    addRecords: (bytes) => void hash.update(bytes),
    checksum: () => hash.copy().digest('hex'),
    close: async () => {},
  };
}
