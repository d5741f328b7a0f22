import { PassThrough } from 'node:stream';
import { debezium, debeziumBatches } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise, historiseAll, rejects } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { event, orders, statesOf, text, withSchema } from './debezium-events.js';
import { all } from './load-file.js';

const change = (n, second = n) => text(withSchema(event('u', { id: 1, state: `s${n}` }, second, n)));

/** A topic of one partition, whose consumers start at the committed offset and never end. */
function topicOf(values) {
  const topic = {
    committed: 0,
    async *consume() {
      for (let offset = topic.committed; offset < values.length; offset++)
        yield { topic: 'orders', partition: 0, offset, key: null, value: Buffer.from(values[offset]) };
      await new Promise(() => {});
    },
  };
  return topic;
}

async function* streamOf(items) {
  yield* items;
}

onEveryAdapter('following a consumer', (open) => {
  test('loses nothing when a load fails or the loop is stopped', async () => {
    const db = await open();
    const topic = topicOf([1, 2, 3, 4, 5].map((n) => change(n)));
    async function follow(afterLoad, onProgress?) {
      const stop = new AbortController();
      for await (const batch of debeziumBatches(topic.consume(), {
        maxEvents: 2,
        maxWaitMs: 1,
        signal: stop.signal,
      })) {
        await historise(db, orders, debezium(batch), { onProgress });
        afterLoad();
        topic.committed = Number(batch.offsets[0].offset);
        if (topic.committed === 5) stop.abort();
      }
    }
    const failFrom = (offset) => () => {
      if (topic.committed >= offset) throw new Error('crash');
    };
    await expect(follow(() => {}, failFrom(2))).rejects.toMatchObject({ code: 'CANCELLED' });
    await expect(follow(failFrom(2))).rejects.toThrow('crash');
    expect(topic.committed).toBe(2);
    await follow(() => {});
    expect(await statesOf(db, 1)).toEqual(['s1 [1,2)', 's2 [2,3)', 's3 [3,4)', 's4 [4,5)', 's5 [5,)']);
  });
});

test('a batch ends at its number of events or of bytes', async () => {
  const sizes = async (options) =>
    (await all(debeziumBatches(streamOf(['aa', 'b', 'c', 'ddd', 'e']), options))).map(
      ({ messages }) => messages.length,
    );
  expect(await sizes({ maxEvents: 2, maxWaitMs: 60_000 })).toEqual([2, 2, 1]);
  expect(await sizes({ maxBytes: 2, maxWaitMs: 60_000 })).toEqual([1, 2, 1, 1]);
});

test('a batch ends after its time, and the message that was awaited opens the next', async () => {
  const stream = new PassThrough({ objectMode: true });
  stream.write('a');
  const seen = [];
  for await (const { messages } of debeziumBatches(stream, { maxWaitMs: 1 }))
    if (seen.push(messages) === 1) stream.end('b');
  expect(seen).toEqual([['a'], ['b']]);
});

test('a signal ends the wait, after a batch with what was taken', async () => {
  const stop = new AbortController();
  async function* idle() {
    yield 'a';
    stop.abort();
    await new Promise(() => {});
  }
  expect(await all(debeziumBatches(idle(), { signal: stop.signal, maxWaitMs: 600_000 }))).toMatchObject([
    { messages: ['a'] },
  ]);
});

test('a stream that fails gives its last messages first, and a loop that is left closes the stream', async () => {
  let closed = 0;
  async function* failing() {
    try {
      yield* ['a', 'b'];
      throw new Error('broker');
    } finally {
      closed++;
    }
  }
  const seen = [];
  await expect(async () => {
    for await (const batch of debeziumBatches(failing())) seen.push(...batch);
  }).rejects.toThrow('broker');
  for await (const _ of debeziumBatches(failing(), { maxEvents: 1 })) break;
  expect([seen, closed]).toEqual([['a', 'b'], 2]);
});

test('the offsets are those after the last message of each partition', async () => {
  const message = (topic, partition, offset) => ({ topic, partition, message: { offset, value: null } });
  const messages = [
    message('a', 0, '1'),
    message('a', 1, '9007199254740993'),
    message('b', 0, '7'),
    message('a', 0, '2'),
  ];
  expect((await all(debeziumBatches(streamOf(messages))))[0].offsets).toEqual([
    { topic: 'a', partition: 0, offset: '3' },
    { topic: 'a', partition: 1, offset: '9007199254740994' },
    { topic: 'b', partition: 0, offset: '8' },
  ]);
});

test('the batches of a stream are judged as one file: its clock, its bad events and its table', async () => {
  const db = inMemory();
  const other = text(withSchema(event('c', { id: 1, state: 'other' }, 9, 9, { table: 'returns' })));
  await expect(async () => {
    for await (const batch of debeziumBatches(streamOf([change(1, 5), '{"cut', change(2, 4), other]), {
      maxEvents: 1,
    }))
      await historise(db, orders, debezium(batch));
  }).rejects.toThrow(/two tables/);
  expect(await statesOf(db, 1)).toEqual(['s1 [5,5)', 's2 [5,)']);
  expect(await rejects(db, orders)).toMatchObject([{ reason: expect.stringMatching(/not JSON/) }]);
});

test('one batch feeds several tables in one transaction', async () => {
  const db = inMemory();
  const tables = [
    orders,
    defineTable({
      name: 'returns',
      key: ['id'],
      businessTime: 'timestamp',
      columns: { id: 'integer', state: 'text' },
    }),
  ];
  const returned = text(withSchema(event('c', { id: 1, state: 'back' }, 2, 2, { table: 'returns' })));
  for await (const batch of debeziumBatches(streamOf([change(1), returned, change(3)]), { maxEvents: 2 }))
    await historiseAll(
      db,
      tables.map((table) => ({ table, source: debezium(batch, { table: table.name }) })),
    );
  expect(await Promise.all(tables.map((table) => statesOf(db, 1, table)))).toEqual([
    ['s1 [1,3)', 's3 [3,)'],
    ['back [2,)'],
  ]);
});
