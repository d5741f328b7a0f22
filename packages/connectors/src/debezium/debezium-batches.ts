import { checkInput, invalidOptions, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { hasFields } from './exact-numbers.js';
import { sizeOf } from './message-parser.js';
import { StreamMemory } from './table-choice.js';

/** The options of `debeziumBatches`. A batch ends at the first limit that it reaches. */
export interface DebeziumBatchOptions {
  /** 10,000 unless set. */
  readonly maxEvents?: number | undefined;
  /** Counts the messages that are text or bytes. 64 MiB unless set. */
  readonly maxBytes?: number | undefined;
  /** The time from the batch's first message. 1,000 unless set. */
  readonly maxWaitMs?: number | undefined;
  /** Ends the loop, after a last batch with the messages that were taken already. */
  readonly signal?: AbortSignal | undefined;
}

/** Messages to load together, by passing the batch to `debezium`. Acknowledge them when the load has succeeded. */
export interface DebeziumBatch<Message> extends Iterable<Message> {
  readonly messages: readonly Message[];
  /** What to commit to Kafka: for each partition, the offset after its last message. */
  readonly offsets: { topic: string; partition: number; offset: string }[];
}

const optionsSchema = z.strictObject({
  maxEvents: z.int().min(1).default(10_000),
  maxBytes: z
    .number()
    .positive()
    .default(64 * 2 ** 20),
  maxWaitMs: z.int32().min(0).default(1_000),
  signal: signalOption,
});

/** The key under which a batch has the memories of its stream, one for each choice of tables. */
const memories = Symbol.for('red.debezium.memories');
type Memories = Map<string | undefined, StreamMemory>;

/** The memory that this input shares with the other batches of its stream, or else a new one. */
export function memoryOf(input: unknown, tables: string | undefined): StreamMemory {
  const known: Memories = Object(input)[memories] ?? new Map();
  if (!known.has(tables)) known.set(tables, new StreamMemory());
  return known.get(tables) as StreamMemory;
}

/**
 * Cuts an endless stream of events, such as a Kafka consumer, into batches that a load can read to their end.
 *
 * @example for await (const batch of debeziumBatches(stream, { signal })) await historise(db, orders, debezium(batch));
 */
export function debeziumBatches<Message>(
  stream: AsyncIterable<Message>,
  options: DebeziumBatchOptions = {},
): AsyncIterable<DebeziumBatch<Message>> {
  const limits = checkInput(optionsSchema, options, 'The options of debeziumBatches()');
  if (!(Symbol.asyncIterator in Object(stream)))
    throw invalidOptions('debeziumBatches() takes an async iterable');
  return batchesOf(stream, limits);
}

type Answer<Message> = IteratorResult<Message> | { readonly error: unknown };

async function* batchesOf<Message>(
  stream: AsyncIterable<Message>,
  { maxEvents, maxBytes, maxWaitMs, signal }: z.output<typeof optionsSchema>,
): AsyncGenerator<DebeziumBatch<Message>> {
  const iterator = stream[Symbol.asyncIterator]();
  const shared: Memories = new Map();
  /** A request that outlasts its batch belongs to the next one. It never rejects, since nobody may be waiting for it. */
  let pending: Promise<Answer<Message>> | undefined;
  let end: { readonly error?: unknown } | undefined;

  async function collect(): Promise<Message[]> {
    const messages: Message[] = [];
    let [bytes, isDue] = [0, false];
    let timer: NodeJS.Timeout | undefined;
    let wake: ((result: undefined) => void) | undefined;
    const stop = (): void => {
      isDue = true;
      wake?.(undefined);
    };
    signal?.addEventListener('abort', stop);
    while (!isDue && !end && messages.length < maxEvents && bytes < maxBytes) {
      const next = await new Promise<Answer<Message> | undefined>((resolve) => {
        wake = resolve;
        pending ??= (async () => iterator.next())().catch((error: unknown) => ({ error }));
        pending.then(resolve);
      });
      if (!next) break;
      pending = undefined;
      if ('error' in next) end = next;
      else if (next.done) end = {};
      else {
        messages.push(next.value);
        bytes += sizeOf(next.value);
        timer ??= setTimeout(stop, maxWaitMs);
      }
    }
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
    return messages;
  }

  try {
    while (!end && !signal?.aborted) {
      const messages = await collect();
      if (messages.length === 0) continue;
      const batch = { messages, offsets: offsetsOf(messages), [Symbol.iterator]: () => messages.values() };
      yield Object.assign(batch, { [memories]: shared });
    }
    if (end && 'error' in end) throw end.error;
  } finally {
    // A generator returns only after its pending request, which an idle consumer may never answer.
    if (pending) Promise.resolve(iterator.return?.()).catch(() => {});
    else if (!end) await iterator.return?.();
  }
}

function offsetsOf(messages: readonly unknown[]): DebeziumBatch<unknown>['offsets'] {
  const offsets = new Map<string, DebeziumBatch<unknown>['offsets'][number]>();
  for (const item of messages) {
    if (!hasFields(item)) continue;
    const { topic, partition } = item;
    const { offset } = hasFields(item.message) ? item.message : item;
    if (typeof topic === 'string' && typeof partition === 'number' && /^\d+$/.test(String(offset)))
      offsets.set(`${partition} ${topic}`, { topic, partition, offset: String(BigInt(String(offset)) + 1n) });
  }
  return [...offsets.values()];
}
