import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { debezium, inferTable } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { erase } from '@red/gdpr';
import { backfill, historise, read, rejects, replayRejects, verify, versions } from '@red/historisation';
import { findRuns, reverseRun } from '@red/registry';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter, scratchFile } from '../../../test/support/adapters.js';
import {
  base64Of,
  event,
  lines,
  orders,
  positions,
  secondOf,
  start,
  statesOf,
  text,
  withSchema,
} from './debezium-events.js';
import { all } from './load-file.js';

const order = (id, state) => ({ id, state });
const load = (db, events, { into = orders, ...options } = {}, loadOptions = {}) =>
  historise(db, into, debezium(events, options), loadOptions);
const refusal = (code, message) => expect.objectContaining({ code, message: expect.stringMatching(message) });
const life = [
  event('r', order(1, 'new'), 0),
  event('u', order(1, 'paid'), 1),
  event('d', { id: 1, state: '' }, 2),
  null,
  event('c', order(1, 'back'), 3),
];
const lived = ['new [0,1)', 'paid [1,2)', 'back [3,)'];

onEveryAdapter("Debezium's events", (open, adapter) => {
  test('load from a file without any option, which enters once', async () => {
    const db = await open();
    const path = scratchFile(
      'events.jsonl.gz',
      gzipSync(lines(...life.map((each) => each && withSchema(each)))),
    );
    const { counts } = await historise(db, orders, debezium(path));
    expect(counts).toMatchObject({ read: 4, rejected: 0 });
    expect(await statesOf(db, 1)).toEqual(lived);
    await expect(historise(db, orders, debezium(path))).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
  });

  test('that are bad are rejected with their lines, and take no other with them', async () => {
    const db = await open();
    const good = [1, 2, 3, 4, 5, 6, 7, 8].map((n) => event(n === 1 ? 'c' : 'u', order(1, `s${n}`), n));
    const file = lines(
      'null',
      '',
      '{"op":"u","after":{"id":1,"state":"s3cret\0',
      { ...good[0], op: 'x' },
      { ...good[0], after: null },
      event('u', order(1, 'far'), 1e9, 3),
      event('u', order(1, 'lost'), 2, 2, { lsn: null, sequence: null }),
      '[1]',
      event('u', order(1, 'nul\0'), 9),
      ...good,
    );
    const run = await load(db, file);
    const found = await rejects(db, orders);
    expect(found.map(({ line, reason }) => [line, reason])).toEqual(
      [
        /not JSON/,
        /op is none of/,
        /no row in after/,
        /ten minutes ahead/,
        /no position/,
        /not a JSON object/,
        /NUL/,
      ].map((reason, index) => [3 + index, expect.stringMatching(reason)]),
    );
    expect(JSON.stringify(found)).not.toContain('s3cret');
    expect(await statesOf(db, 1)).toHaveLength(8);

    const fix = (fields, { line }) => (line === 9 ? { ...fields, state: 'fixed' } : 'discard');
    await replayRejects(db, orders, { run: run.id, fix });
    expect(await read(db, orders)).toEqual([order(1, 'fixed')]);
  });

  test('end the rows that were before a truncate event, in the transaction of their load', async () => {
    const db = await open();
    await load(db, [event('c', order(1, 'old'), 0)]);
    const events = [
      event('c', order(2, 'early'), 1),
      event('c', order(3, 'just before'), 2, 2),
      event('t', null, 2, 3),
      event('c', order(4, 'just after'), 2, 4),
      event('c', order(1, 'again'), 3, 5),
    ];
    await load(db, events, {}, { dryRun: true });
    await expect(load(db, events, {}, { expectedRows: 9 })).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
    expect(await statesOf(db, 1)).toEqual(['old [0,)']);
    for (const delivered of [events, events, events.slice(2)]) {
      await load(db, delivered);
      expect(await read(db, orders)).toEqual([order(1, 'again'), order(4, 'just after')]);
      expect(await statesOf(db, 1)).toEqual(['old [0,2)', 'again [3,)']);
      expect(await statesOf(db, 2)).toEqual(['early [1,2)']);
    }
    await load(db, [event('c', order(5, 'loaded late'), 1, 0)]);
    expect(await statesOf(db, 5)).toEqual(['loaded late [1,2)']);
  });

  test('keep the order of the log across loads, whichever come again', async () => {
    const db = await open();
    const change = (id, n, second) => event('u', order(id, `s${n}`), second, n, { connector: 'mysql' });
    const log = [change(1, 2, 5), change(1, 3, 4), change(2, 4, 7), change(2, 5, 6), change(1, 6, 8)];
    const loads = [log.slice(0, 1), log.slice(1), log.slice(1), log.slice(3), [change(1, 1, 1)]];
    for (const events of loads) await load(db, events);
    expect(await statesOf(db, 1)).toEqual(['s1 [1,5)', 's3 [5,8)', 's6 [8,)']);
    expect(await statesOf(db, 2)).toEqual(['s5 [7,)']);

    const { id } = await load(db, [change(1, 7, 99)]);
    await reverseRun(db, id);
    await load(db, [change(2, 8, 9)]);
    expect(await statesOf(db, 2)).toEqual(['s5 [7,9)', 's8 [9,)']);
  });

  test('go into a table of dates, in its zone, where a truncate event is rejected', async () => {
    const db = await open();
    const into = defineTable({
      name: 'daily',
      key: ['id'],
      timeZone: 'America/New_York',
      columns: { id: 'integer', state: 'text' },
    });
    await historise(db, into, debezium(lines(event('r', order(1, 'read again'), 9))));
    await historise(db, into, debezium([event('u', order(1, 'paid'), 1), event('t', null, 10)]));
    expect(await versions(db, into, { id: 1 })).toMatchObject([
      { from: '2026-02-28', to: '9999-12-31', row: { state: 'read again' } },
    ]);
    expect(await rejects(db, into)).toMatchObject([
      { reason: expect.stringMatching(/within a day.*full delivery/) },
    ]);
  });

  test('are held for ten bad ones, and not for fewer', async () => {
    const db = await open();
    const bad = (count) => Array.from({ length: count }, () => '{"cut');
    expect((await load(db, bad(1))).counts).toMatchObject({ rejected: 1 });
    await expect(load(db, [life[0], ...bad(10)])).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
    expect((await load(db, [life[0], ...bad(9)])).counts).toMatchObject({ added: 1, rejected: 9 });
  });

  test('with times finer than a microsecond name their fix, which never cuts a key', async () => {
    const db = await open();
    const columns = { at: 'timestamp', seen: 'timestamp' };
    const into = defineTable({ name: 'fine', key: ['at'], businessTime: 'timestamp', columns });
    const [whole, fine] = ['2026-03-01T09:30:00.123456Z', '2026-03-01T09:30:00.1234567Z'];
    const events = [event('c', { at: whole, seen: fine }, 1), event('c', { at: fine, seen: whole }, 2)];
    await load(db, events, { into });
    expect(await rejects(db, into)).toMatchObject([
      { reason: expect.stringMatching(/precision/), record: expect.stringContaining(fine) },
      { reason: expect.stringMatching(/text column/) },
    ]);
    const formats = { at: { precision: 'microseconds' }, seen: { precision: 'microseconds' } };
    expect((await load(db, events, { into, formats })).counts).toMatchObject({ rejected: 1 });
    expect(await read(db, into)).toEqual([{ at: whole, seen: whole }]);
  });

  test('propose a table that loads them', async () => {
    const db = await open();
    const row = (id, state, due) => ({ id, state, due });
    const fields = {
      id: { type: 'int32' },
      state: { type: 'string' },
      due: { name: 'io.debezium.time.Date' },
    };
    const events = [
      event('d', row(9, '', 0), 0),
      event('c', row(1, 'new', 20_513), 1),
      event('u', row(1, '__debezium_unavailable_value', 20_514), 2),
    ].map((each) => withSchema(each, fields));
    const source = debezium(scratchFile('sales.jsonl', lines(...events, '{"cut')));
    const proposal = await inferTable(source);
    expect(proposal).toEqual({
      name: 'sales',
      key: ['id'],
      businessTime: 'timestamp',
      columns: { id: 'integer', state: 'text', due: 'date' },
    });
    await historise(db, defineTable(proposal), source);
    expect(await read(db, defineTable(proposal))).toEqual([row(1, 'new', '2026-03-02')]);
  });

  const columns = { id: 'integer', total: 'numeric', paid: 'timestamp', note: 'text' };
  const change = fc.record({
    id: fc.integer({ min: 1, max: 3 }),
    deletes: fc.constantFrom(false, false, false, true),
    wait: fc.constantFrom(0, 0, 1),
    cents: fc.oneof(fc.bigInt(-300n, 300n), fc.bigInt(-(10n ** 24n), 10n ** 24n)),
    paid: fc.integer({ min: -1e12, max: 4e12 }),
    keepsNote: fc.boolean(),
    loads: fc.array(fc.integer({ min: 0, max: 2 }), { minLength: 1, maxLength: 2 }),
    place: fc.nat(),
  });
  const decimalText = (cents) =>
    `${cents < 0n ? '-' : ''}${String(cents < 0n ? -cents : cents)
      .padStart(3, '0')
      .replace(/..$/, '.$&')}`;
  const decimalModes = [
    [
      'Decimal(2)',
      { type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } },
      base64Of,
    ],
    [
      'VariableScaleDecimal',
      { type: 'struct', name: 'io.debezium.data.VariableScaleDecimal' },
      (cents) => ({ scale: 2, value: base64Of(cents) }),
    ],
    ['plain', { type: 'string' }, decimalText],
  ];
  const timeModes = [
    ['Timestamp', (time) => time],
    ['MicroTimestamp', (time) => time * 1000],
    ['NanoTimestamp', (time) => `#${BigInt(time) * 1_000_000n}`],
    ['ZonedTimestamp', (time) => new Date(time).toISOString()],
    ['IsoTimestamp', (time) => new Date(time).toISOString()],
  ];

  test('give the timeline of the source, in any encoding, order and number of deliveries', async () => {
    const db = await open();
    let tables = 0;
    const property = fc.asyncProperty(
      fc.array(change, { minLength: 1, maxLength: 14, size: 'max' }),
      fc.constantFrom(...Object.keys(positions)),
      fc.constantFrom(...decimalModes),
      fc.constantFrom(...timeModes),
      fc.boolean(),
      async (changes, connector, [decimals, totalSchema, encodeTotal], [times, encodePaid], hasSchema) => {
        const into = defineTable({ name: `t${++tables}`, key: ['id'], businessTime: 'timestamp', columns });
        const schema = {
          id: { type: 'int32' },
          total: totalSchema,
          paid: { name: `io.debezium.time.${times}` },
          note: { type: 'string' },
        };
        const [rows, atSeconds, deliveries] = [new Map(), [], [[], [], []]];
        let second = 0;
        changes.forEach(({ id, deletes, wait, cents, paid, keepsNote, loads, place }, n) => {
          second += wait;
          const old = rows.get(id);
          const op = old ? (deletes ? 'd' : 'u') : second === 0 && n === 0 ? 'r' : 'c';
          const isKept = old && keepsNote;
          const row = {
            id,
            total: decimalText(cents),
            paid: new Date(paid).toISOString(),
            note: isKept ? old.note : `n${n}`,
          };
          if (op === 'd') rows.delete(id);
          else rows.set(id, row);
          atSeconds[second] = new Map(rows);
          const sent = {
            id,
            total: encodeTotal(cents),
            paid: encodePaid(paid),
            note: isKept ? '__debezium_unavailable_value' : row.note,
          };
          for (const [attempt, index] of loads.entries()) {
            // A connector that restarts sends its events again, at a later time.
            const envelope = { ...event(op, sent, second, n, { connector }), ts_ms: start + attempt };
            deliveries[index].push({
              place,
              line: text(hasSchema ? withSchema(envelope, schema) : envelope),
            });
          }
        });

        const options = hasSchema ? {} : { encodings: { total: decimals, paid: times } };
        for (const delivery of deliveries) {
          const events = delivery.toSorted((left, right) => left.place - right.place).map(({ line }) => line);
          expect((await historise(db, into, debezium(events, options))).counts.rejected).toBe(0);
        }
        for (const id of [1, 2, 3]) {
          const stored = await versions(db, into, { id });
          const rowAt = (at) =>
            stored.findLast(
              ({ from, to }) => secondOf(from) <= at && (secondOf(to) === '' || at < secondOf(to)),
            )?.row;
          for (let at = 0; at <= second; at++) expect(rowAt(at)).toEqual(atSeconds[at]?.get(id));
        }
      },
    );
    const effort = Number(process.env.RED_TEST_EFFORT ?? 1);
    await fc.assert(property, {
      seed: Number(process.env.RED_TEST_SEED ?? 1),
      numRuns: effort * (adapter === 'memory' ? 150 : 4),
    });
    if (adapter !== 'memory') expect((await verify(db)).problems).toEqual([]);
  });
});

describe('the input', () => {
  const texts = life.map((each) => each && text(each));
  const bytes = texts.map((each) => each && Buffer.from(each));
  async function* slowly(items) {
    yield* items;
  }
  const file = lines(...life);
  test.each(
    Object.entries({
      'parsed envelopes': () => life,
      'JSON text': () => slowly(texts),
      bytes: () => slowly(bytes),
      'messages of node-rdkafka': () =>
        Readable.from(bytes.map((value, offset) => ({ key: Buffer.from('{"id":1}'), value, offset }))),
      'messages of kafkajs': () =>
        bytes.map((value) => ({ topic: 't', partition: 0, message: { key: null, value } })),
      'a dump of kcat': () => lines(...texts.map((payload) => ({ topic: 't', key: '{"id":1}', payload }))),
      'lines of kafka-console-consumer': () =>
        lines(...texts.map((value) => `Partition:0\t{"id":1}\t${value}`)),
      'wrappers with a null schema': () => life.map((payload) => ({ schema: null, payload })),
      'a stream of bytes': () => createReadStream(scratchFile('e.jsonl', file), { highWaterMark: 7 }),
      'a web stream': () => new Response(file).body,
    }),
  )('may be %s', async (_, input) => {
    const db = inMemory();
    expect((await load(db, input())).counts).toMatchObject({ read: 4, rejected: 0 });
    expect(await statesOf(db, 1)).toEqual(lived);
  });

  test('may have messages that are about no row', async () => {
    const { source } = life[0];
    const others = [
      { ts_ms: start },
      { schema: { type: 'struct', fields: [{ field: 'ts_ms' }] }, payload: { ts_ms: start } },
      { status: 'BEGIN', id: '7:100', event_count: null, data_collections: null },
      { status: 'END', id: '7:100', event_count: 1, data_collections: [] },
      { source, databaseName: 'sales', ddl: 'alter table orders add x int', tableChanges: [] },
      { op: 'm', source: { ...source, table: '' }, message: { prefix: 'p', content: 'AQ==' } },
      Buffer.alloc(0),
    ];
    expect((await load(inMemory(), others)).counts).toMatchObject({ read: 0 });
    expect((await load(inMemory(), [...others, life[0]])).counts).toMatchObject({ read: 1, added: 1 });
  });

  test.each([
    ['flattened', { id: 1, state: 's3cret' }, /ExtractNewRecordState/],
    ['flattened with added fields', { id: 1, state: 's3cret', __deleted: 'false' }, /ExtractNewRecordState/],
    ['of MongoDB', event('c', '{"_id":"s3cret"}', 0, 0, { connector: 'mongodb' }), /MongoDB.*mongodb\(\)/],
    [
      'of another connector',
      event('c', order(1, 's3cret'), 0, 0, { connector: 'vitess' }),
      /"vitess" is not known/,
    ],
    [
      'a CloudEvent',
      { specversion: '1.0', source: '/debezium', data: { after: 's3cret' } },
      /CloudEventsConverter/,
    ],
    ['an array', text([event('c', order(1, 's3cret'), 0)]), /array.*jq -c/],
    ['Avro', Buffer.from('\0\0\0\0\x01s3cret'), /Avro/],
  ])('is refused if it is %s', async (_, message, cause) => {
    const db = inMemory();
    await load(db, [life[0]]);
    const error = await load(db, [life[1], message], {}, { force: true }).catch((thrown) => thrown);
    expect(error).toEqual(refusal('UNSUPPORTED_EVENT', cause));
    expect(error.message).not.toContain('s3cret');
  });

  test.each([{ hello: 's3cret' }, {}])('may have the stray object %j, which is a reject', async (stray) => {
    const db = inMemory();
    expect((await load(db, [life[0], stray, ...life.slice(1)])).counts).toMatchObject({
      read: 5,
      rejected: 1,
    });
    expect(await statesOf(db, 1)).toEqual(lived);
    expect((await load(db, [stray])).counts).toMatchObject({ read: 1, rejected: 1 });
  });

  test('is refused if nothing in it is an event', async () => {
    const pretty = Buffer.from(JSON.stringify(life[0], null, 2));
    await expect(historise(inMemory(), orders, debezium(pretty))).rejects.toEqual(
      refusal('UNSUPPORTED_EVENT', /line 1.*one line.*jq -c/),
    );
  });

  test('gives a program one object for each event', async () => {
    expect(await all(debezium(life.slice(1, 4)))).toEqual([
      { ...order(1, 'paid'), 'red.time': '2026-03-01T00:00:01Z', 'red.sequence': expect.any(String) },
      {
        ...order(1, ''),
        'red.time': '2026-03-01T00:00:02Z',
        'red.sequence': expect.any(String),
        'red.deleted': true,
      },
    ]);
  });

  test.each([
    { encodings: { a: 'Decimal' } },
    { encodings: { a: 'Days' } },
    { placeholder: 'hex:1' },
    { placeholder: 1 },
    { nullMarker: '' },
  ])('has its options checked: %j', (options) =>
    expect(() => debezium([], options)).toThrow(refusal('INVALID_OPTIONS', /debezium/)),
  );
});

test("an erased person's bad events are removed, and later ones are not stored", async () => {
  const into = defineTable({
    name: 'people',
    key: ['id'],
    businessTime: 'timestamp',
    columns: { id: 'integer', state: { type: 'text', personal: true } },
  });
  const db = inMemory();
  const bad = event('u', order(1, 'Ann Lovell'), 2, 2, { lsn: null, sequence: null });
  await load(
    db,
    [event('c', order(1, 'Ann Lovell'), 1), bad, text(bad).slice(0, -9)],
    { into },
    { force: true },
  );
  expect(await rejects(db, into)).toHaveLength(2);
  await erase(db, into, { id: 1 });
  await load(db, [bad], { into }, { force: true });
  expect(JSON.stringify(await rejects(db, into))).not.toContain('Lovell');
});

test('a truncation enters once with its file, and leaves the columns that the file adds', async () => {
  const db = inMemory();
  const events = [event('c', { ...order(1, 'new'), note: 'x' }, 1), event('t', null, 2)];
  const files = [{ source: debezium(scratchFile('t.jsonl', lines(...events))), businessDate: '2026-03-01' }];
  for (const _ of [1, 2])
    expect(await backfill(db, orders, files, { unknownColumns: 'add' })).toHaveLength(1);
  expect(await findRuns(db, { kind: 'load', status: 'done' })).toHaveLength(2);
  expect(await statesOf(db, 1)).toEqual(['new [1,2)']);
});

describe('events of several tables', () => {
  const mixed = [
    event('c', order(1, 'public'), 1),
    event('c', order(2, 'archive'), 2, 2, { schema: 'archive' }),
    event('c', { id: 3, name: 'Ann' }, 3, 3, { table: 'customers' }),
    event('t', null, 4, 4, { table: 'customers' }),
  ];

  test.each([undefined, 'orders'])('are not mixed under the name %s', async (table) => {
    await expect(load(inMemory(), mixed, { table })).rejects.toEqual(
      refusal('UNSUPPORTED_EVENT', /line 2.*public\.orders.*archive\.orders/),
    );
  });

  test.each([
    ['PUBLIC.orders', ['public']],
    ['sales.archive.orders', ['archive']],
    ['shop.public.orders', ['public']],
    [
      ['public.orders', 'archive.orders'],
      ['public', 'archive'],
    ],
  ])('are chosen by %j', async (table, states) => {
    const db = inMemory();
    await load(db, mixed, { table });
    expect((await read(db, orders)).map(({ state }) => state)).toEqual(states);
  });

  test('are named if a file has none of a table that has never matched', async () => {
    const db = inMemory();
    await load(db, mixed, { table: 'public.orders' });
    await expect(load(db, lines(...mixed), { table: 'order' })).rejects.toEqual(
      refusal('UNSUPPORTED_EVENT', /"order".*public\.orders.*public\.customers/),
    );
    expect((await load(db, lines(mixed[2]), { table: 'public.orders' })).counts.read).toBe(0);
  });

  test('leave nothing of a person in the rejects of any table, however they are damaged', async () => {
    const db = inMemory();
    const columns = { id: 'integer', email: { type: 'text', personal: true } };
    const into = defineTable({ name: 'people', key: ['id'], businessTime: 'timestamp', columns });
    const ann = event('c', { id: 7, email: 'ann@example.org' }, 1, 1, { table: 'people' });
    const cut = { topic: 'shop', partition: 2, offset: 41, value: text(ann).slice(0, -20) };
    const events = [cut, { ...ann, source: undefined }, { schema: {}, payload: ann }];
    await load(db, events, { into, table: 'people' });
    await load(db, events, { table: 'orders' });
    const all = [...(await rejects(db, into)), ...(await rejects(db, orders))];
    expect(all).toHaveLength(5);
    expect(JSON.stringify(all)).not.toContain('ann@');
    expect(all[0].record).toContain(`${cut.value.length} bytes, topic shop, partition 2, offset 41`);
    expect(all.map(({ record }) => record.includes('"id":7'))).toEqual([false, true, false, false, false]);
    await erase(db, into, { id: 7 });
    await load(db, [events[1]], { into, table: 'people' });
    expect((await rejects(db, into)).map(({ record }) => record).join()).not.toContain('"id"');
  });

  test('that are merged are not all ended when one is truncated', async () => {
    const db = inMemory();
    await load(db, [...mixed, event('t', null, 5)], { table: ['public.orders', 'archive.orders'] });
    expect(await read(db, orders)).toHaveLength(2);
    expect(await rejects(db, orders)).toMatchObject([{ reason: expect.stringMatching(/merged tables/) }]);
  });

  test('of one file enter once for each table', async () => {
    const [db, path] = [inMemory(), scratchFile('all.jsonl', lines(...mixed))];
    for (const table of ['public.orders', 'archive.orders']) await load(db, path, { table });
    expect(await read(db, orders)).toHaveLength(2);
  });
});

describe('the order of changes', () => {
  async function statesAfter(...loads) {
    const db = inMemory();
    for (const events of loads) await load(db, events);
    return statesOf(db, 1);
  }

  test.each(Object.keys(positions))(
    'of %s is that of the log, where the clock went back',
    async (connector) => {
      const [first, second] = [
        event('c', order(1, 'new'), 5, 1, { connector }),
        event('u', order(1, 'paid'), 4, 2, { connector }),
      ];
      const third = event('u', order(1, 'sent'), 6, 3, { connector });
      // For these two, both changes are in one transaction.
      const committed = ['sqlserver', 'oracle'].includes(connector) ? [] : ['new [5,5)'];
      expect(await statesAfter([first, second])).toEqual([...committed, 'paid [5,)']);
      expect(await statesAfter([first, second, third, first, second])).toEqual([
        ...committed,
        'paid [5,6)',
        'sent [6,)',
      ]);
    },
  );

  test('puts a snapshot below a change that follows it, even with an earlier time or LSN', async () => {
    const snapshot = event('r', order(1, 'new'), 5, 10, { sequence: '[null,"1070"]' });
    expect(await statesAfter([snapshot, event('u', order(1, 'paid'), 4, 11)])).toEqual([
      'new [5,5)',
      'paid [5,)',
    ]);
    expect(await statesAfter([event('u', order(1, 'paid'), 5, 9)], [snapshot])).toEqual(['paid [5,)']);
  });

  test('puts an incremental snapshot, which may have no position, between the changes around it', async () => {
    const mysql = { connector: 'mysql' };
    const snapshot = event('r', order(1, 'read'), 9, 0, {
      ...mysql,
      snapshot: 'incremental',
      file: '',
      pos: 0,
    });
    const earlier = event('u', order(1, 'new'), 1, 1, mysql);
    expect(await statesAfter([earlier, snapshot])).toEqual(['new [1,9)', 'read [9,)']);
    expect(await statesAfter([earlier, snapshot, event('u', order(1, 'paid'), 2, 2, mysql)])).toEqual([
      'new [1,9)',
      'read [9,9)',
      'paid [9,)',
    ]);
  });

  test('keeps the commit time of Postgres transactions that interleave', async () => {
    const early = event('c', order(1, 'early'), 1, 0, { lsn: 110, sequence: '["90","110"]' });
    const late = event('c', order(2, 'late'), 2, 0, { lsn: 100, sequence: '["150","100"]' });
    expect(await statesAfter([late, early])).toEqual(['early [1,)']);
  });

  test('tells LSNs past 2^53 apart', async () => {
    const at = (state, lsn) => text(event('u', order(1, state), 1, 0, { lsn, sequence: undefined }));
    expect(
      await statesAfter([at('second', '#9007199254740993')], [at('first', '#9007199254740992')]),
    ).toEqual(['second [1,)']);
  });

  test('is that of sending, where positions are equal', async () => {
    const at = (op, state, ts_us) => ({ ...event(op, order(1, state), 1, 1, { connector: 'mysql' }), ts_us });
    expect(await statesAfter([at('u', 'second', 2), at('c', 'first', 1)])).toEqual(['second [1,)']);
    expect(await statesAfter([at('c', 'moved', 1), at('d', 'old', 1)])).toEqual(['moved [1,)']);
  });

  test("goes by microseconds, and by Oracle's commit", async () => {
    const db = inMemory();
    await load(db, [event('c', order(1, 'a'), 1, 1, { ts_us: start * 1000 + 1_000_007 })]);
    expect((await versions(db, orders, { id: 1 }))[0].from).toBe('2026-03-01T00:00:01.000007Z');
    expect(
      await statesAfter([
        event('c', order(1, 'a'), 1, 1, { connector: 'oracle', commit_ts_ms: start + 3000 }),
      ]),
    ).toEqual(['a [3,)']);
  });

  test('puts a change after a snapshot of earlier loads, whose parts keep their times in any order', async () => {
    const row = (id, second) => event('r', order(id, 'read'), second, 10);
    const change = event('u', order(1, 'paid'), 2, 11);
    expect(await statesAfter([row(2, 9)], [row(1, 5)], [change], [row(1, 5)])).toEqual([
      'read [5,9)',
      'paid [9,)',
    ]);
  });

  test('holds for a row without a position, in a load of its own or when it comes again', async () => {
    const change = (n, second) => event('u', order(1, `s${n}`), second, n, { connector: 'mysql' });
    const row = event('r', order(1, 'read'), 9, 0, { connector: 'mysql', file: '', pos: 0 });
    const other = event('c', order(2, 'new'), 20, 4, { connector: 'mysql' });
    expect(await statesAfter([change(1, 1)], [row], [change(2, 2)], [change(3, 15), other], [row])).toEqual([
      's1 [1,9)',
      'read [9,9)',
      's2 [9,15)',
      's3 [15,)',
    ]);
    expect(await statesAfter([other], [row, change(2, 2)])).toEqual(['read [9,9)', 's2 [9,)']);
  });

  test('holds across loads for a partition that lags, and for each server by itself', async () => {
    const on = (partition, value) => ({ topic: 't', partition, key: null, value });
    const first = [on(0, event('u', order(1, 'a'), 5, 1)), on(1, event('u', order(2, 'ahead'), 60, 50))];
    expect(await statesAfter(first, [on(0, event('u', order(1, 'b'), 4, 2))])).toEqual(['a [5,5)', 'b [5,)']);
    expect(await statesAfter(first.slice(1), [event('u', order(1, 'a'), 5, 99, { name: 'other' })])).toEqual([
      'a [5,)',
    ]);
  });

  test('is the same in one load as in many, of which any may come again', async () => {
    const change = fc.record({
      id: fc.integer({ min: 1, max: 2 }),
      op: fc.constantFrom('u', 'u', 'u', 'u', 'd', 't'),
      early: fc.nat(4),
      endsLoad: fc.boolean(),
      goesBack: fc.nat(6),
    });
    const property = fc.asyncProperty(fc.array(change, { maxLength: 14, size: 'max' }), async (changes) => {
      const log = changes.map(({ id, op, early }, n) =>
        event(op, order(id, `s${n}`), 9 + n - early, n, { connector: 'mariadb' }),
      );
      const [once, often] = [inMemory(), inMemory()];
      await load(once, log);
      let from = 0;
      for (const [n, { endsLoad, goesBack }] of changes.entries()) {
        if (!endsLoad) continue;
        await load(often, log.slice(from, n + 1));
        from = Math.max(0, n + 1 - goesBack);
      }
      await load(often, log.slice(from));
      for (const id of [1, 2]) expect(await statesOf(often, id)).toEqual(await statesOf(once, id));
    });
    await fc.assert(property, {
      seed: Number(process.env.RED_TEST_SEED ?? 1),
      numRuns: 60 * Number(process.env.RED_TEST_EFFORT ?? 1),
    });
  });
});

describe('the key of a proposed table', () => {
  const line = (id, place, state = 'new') => ({ id, state, place });
  const keyOf = async (events) => (await inferTable(debezium(events))).key;
  const added = [event('r', line(1, 1), 1), event('c', line(2, 1), 2)];

  test.each([
    '{"id":1,"place":1}',
    Buffer.from(
      '{"schema":{"type":"struct"},"payload":{"id":1,"place":1,"__dbz__physicalTableIdentifier":"a"}}',
    ),
    { id: 1, place: 1 },
  ])("is that of a Kafka message's key: %#", async (key) => {
    expect(await keyOf(added.map((value) => ({ key, value })))).toEqual(['id', 'place']);
  });

  test('is what a deletion has, unless that is the whole row', async () => {
    expect(await keyOf([...added, event('d', line(2, 1, ''), 3)])).toEqual(['id', 'place']);
    expect(await keyOf([...added, event('d', line(2, 1), 3)])).toEqual(['id']);
  });

  test('tells the added rows apart, although they change, come back and come twice', async () => {
    const later = [
      event('u', line(1, 1, 'paid'), 3),
      event('d', line(2, 1), 4),
      event('c', line(2, 5, 'back'), 5),
    ];
    const events = [...added, ...later, added[0]].map((value) => ({ key: Buffer.from('\0avro'), value }));
    expect(await keyOf(events)).toEqual(['id']);
    expect(await keyOf([...added, event('c', line(1, 1, 'other'), 3)])).toEqual(['id', 'state']);
  });

  test('is not guessed from updates alone', async () => {
    await expect(keyOf([event('u', line(1, 1), 1)])).rejects.toMatchObject({ code: 'CANNOT_INFER' });
  });
});

describe('the shape of rows', () => {
  test('a changed key ends one row and adds another, and an update that hides one is rejected', async () => {
    const db = inMemory();
    const hidden = event('u', order(3, 'new'), 3, 3, { before: order(2, 'new') });
    await load(db, [
      event('c', order(1, 'new'), 1),
      event('d', order(1, 'new'), 2),
      null,
      event('c', order(2, 'new'), 2),
      hidden,
    ]);
    expect([await statesOf(db, 1), await statesOf(db, 2)]).toEqual([['new [1,2)'], ['new [2,)']]);
    expect(await rejects(db, orders)).toMatchObject([
      { line: 5, reason: expect.stringMatching(/changes the key/) },
    ]);
  });

  test('a transform may make the columns, and the key of a deletion', async () => {
    const db = inMemory();
    const transform = ({ no, status, ...control }) => ({ ...control, id: no, state: status });
    const events = [event('c', { no: 1, status: 'new' }, 1), event('d', { no: 1, status: '' }, 2), '{"cut'];
    for (const each of events) await load(db, [each], {}, { transform });
    expect(await statesOf(db, 1)).toEqual(['new [1,2)']);
    expect(await rejects(db, orders)).toHaveLength(1);
  });

  test.each([{ from: ['status', 'state'] }, { renamedFrom: 'status' }])(
    'a column is renamed within a load: %j',
    async (names) => {
      const columns = { id: 'integer', state: { type: 'text', ...names } };
      const [db, into] = [
        inMemory(),
        defineTable({ name: 'orders', key: ['id'], businessTime: 'timestamp', columns }),
      ];
      await load(db, [event('c', { id: 1, status: 'new' }, 1), event('u', order(1, 'paid'), 2)], { into });
      expect(await statesOf(db, 1, into)).toEqual(['new [1,2)', 'paid [2,)']);
      await expect(
        load(db, [event('u', { id: 1, status: 'a', state: 'b' }, 3)], { into }),
      ).rejects.toMatchObject({ code: 'DUPLICATE_COLUMN' });
    },
  );

  test('without a schema, a new column needs its encoding, under the right name', async () => {
    const adding = (paid, encodings?) =>
      load(
        inMemory(),
        [event('c', { ...order(1, 'new'), paid }, 1)],
        { encodings },
        { unknownColumns: 'add' },
      );
    for (const paid of [1_772_357_400_000, 'BOI='])
      await expect(adding(paid)).rejects.toEqual(refusal('AMBIGUOUS_VALUE', /--encodings 'paid=\w+/));
    await expect(adding('yes', { payed: 'plain' })).rejects.toEqual(refusal('INVALID_OPTIONS', /"payed"/));
    expect((await adding('BOI=', { paid: 'Decimal(2)' })).counts.added).toBe(1);
  });

  test('a proposal has the types that the schema or the encodings declare, and keeps text as text', async () => {
    const row = { id: 1, zip: '10111', size: 2, doc: '{}', paid: null, total: null, at: null };
    const schema = {
      id: { type: 'int64' },
      at: { type: 'struct', name: 'io.debezium.data.geometry.Point' },
      zip: { type: 'string' },
      size: { type: 'double' },
      doc: { type: 'string', name: 'io.debezium.data.Json' },
      paid: { type: 'int64', name: 'io.debezium.time.MicroTimestamp' },
      total: { type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } },
    };
    const typesOf = async (message, options?) =>
      Object.values((await inferTable(debezium([message], options))).columns).join(' ');
    expect(await typesOf(withSchema(event('c', row, 1), schema))).toBe(
      'bigint text double json timestamp numeric geometry',
    );
    const encodings = { paid: 'MicroTimestamp', total: 'Decimal(2)' };
    expect(await typesOf(event('c', row, 1), { encodings })).toBe(
      'integer text integer text timestamp numeric text',
    );
  });

  test('a column that the source adds is NULL before', async () => {
    const db = inMemory();
    const events = [event('c', order(1, 'new'), 1), event('c', { ...order(2, 'new'), note: 'x' }, 2)];
    await load(db, events, {}, { unknownColumns: 'add' });
    expect(await read(db, orders)).toMatchObject([{ id: 1 }, { id: 2 }]);
  });

  test('a column that no event has is NULL if it is optional, and else is refused', async () => {
    const withNote = (note) =>
      defineTable({
        name: 'o',
        key: ['id'],
        businessTime: 'timestamp',
        columns: { id: { type: 'integer', from: 'No' }, note },
      });
    const [db, into, events] = [
      inMemory(),
      withNote({ type: 'text', optional: true }),
      [event('c', { NO: 1 }, 1)],
    ];
    await expect(load(db, events, { into: withNote('text') })).rejects.toEqual(
      refusal('MISSING_COLUMN', /lack "note"/),
    );
    await load(db, events, { into });
    expect(await read(db, into)).toEqual([{ id: 1, note: null }]);
    await load(db, [event('d', { NO: 1 }, 2)], { into });
    expect(await read(db, into)).toEqual([]);
  });
});
