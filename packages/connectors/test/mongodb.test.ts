import { mongodb } from '@red/connectors/mongodb';
import { defineTable, inMemory } from '@red/core';
import { canonicalJson } from '@red/core/internal';
import { historise, read } from '@red/historisation';
import {
  Binary,
  BSON,
  DBRef,
  Decimal128,
  Long,
  MinKey,
  MongoClient,
  ObjectId,
  Timestamp,
  UUID,
} from 'mongodb';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasMongodb, startLocalMongodb } from '../../../test/support/local-mongodb.js';
import { freePort, type Server } from '../../../test/support/local-postgres.js';
import { exactBson, fieldValue } from '../src/mongodb/bson-value.js';
import { failureOf, readSince, rowsOf } from './read-remote.js';

const hex = '65e1a7b0c2d3e4f5a6b7c8d9';
const uuid = '123e4567-e89b-12d3-a456-426614174000';
const kinds = {
  _id: [new ObjectId(hex), hex],
  long: [Long.fromString('-9007199254740993'), '-9007199254740993'],
  decimal: [Decimal128.fromString('12345678901234567890.10'), '12345678901234567890.10'],
  double: [0.1 + 0.2, '0.30000000000000004'],
  date: [new Date('2026-03-01T09:00:00.123Z'), '2026-03-01T09:00:00.123Z'],
  uuid: [new UUID(uuid), uuid],
  bytes: [new Binary(Buffer.from([0, 255])), '\\x00ff'],
  stamp: [new Timestamp({ t: 4294967295, i: 1 }), '18446744069414584321'],
  flag: [false, false],
  reference: [new DBRef('other', new ObjectId(hex)), { $ref: 'other', $id: hex }],
  pattern: [/a/i, { $regularExpression: { pattern: 'a', options: 'i' } }],
  least: [new MinKey(), { $minKey: 1 }],
};
const side = (index) => Object.fromEntries(Object.entries(kinds).map(([name, pair]) => [name, pair[index]]));
const throughBson = (value) => fieldValue(BSON.deserialize(BSON.serialize({ value }), exactBson).value);

test.each(Object.entries(kinds))('the BSON value %s stays exact', (_, [stored, expected]) => {
  expect(throughBson(stored)).toEqual(expected);
});

test('numbers inside a document stay exact JSON numbers', () => {
  const list = [
    kinds.long[0],
    kinds.decimal[0],
    Decimal128.fromString('1E+3'),
    Decimal128.fromString('NaN'),
    1.5,
  ];
  expect(canonicalJson(throughBson({ list }))).toBe(
    '{"list":[-9007199254740993,12345678901234567890.1,1000,"NaN",1.5]}',
  );
});

test('a MongoDB URL must name its database, and no error quotes it', async () => {
  const address = `mongodb://u:s3cret@127.0.0.1:${await freePort()}`;
  expect(() => mongodb(address, { collection: 'a' })).toThrow(/names a database/);
  const error = await failureOf(mongodb(`${address}/a?serverSelectionTimeoutMS=50`, { collection: 'a' }));
  expect(error.details.sourceCode).toBe('MongoServerSelectionError');
});

describe.skipIf(!hasMongodb)('a MongoDB source (MongoDB server)', () => {
  let server: Server;
  let client: MongoClient;
  let url: string;
  const fill = (name, documents) => client.db().collection(name).insertMany(documents);
  const at = (time) => new Date(`2026-03-01T${time}Z`);

  beforeAll(async () => {
    server = await startLocalMongodb();
    url = `${server.url}/shop`;
    client = await MongoClient.connect(url, { useBigInt64: true, promoteBuffers: true });
  });
  afterAll(async () => {
    await client?.close();
    await server?.stop();
  });

  test("gives exact values whatever the client's options, and null for what a document lacks", async () => {
    await fill('kinds', [side(0), { _id: 2 }]);
    const nulls = Object.fromEntries(Object.keys(kinds).map((name) => [name, null]));
    for (const target of [url, client.db()])
      expect(await rowsOf(mongodb(target, { collection: 'kinds' }))).toEqual([
        side(1),
        { ...nulls, _id: '2' },
      ]);
  });

  test('loads filtered documents by their paths', async () => {
    await fill('people', [
      { _id: 1, address: { city: 'Oslo' }, items: [{ n: 1 }, { n: 2 }] },
      { _id: 2 },
      { _id: 3, hidden: true },
    ]);
    const db = inMemory();
    const columns = {
      id: { type: 'integer', from: ['_id'] },
      address: 'json',
      city: { type: 'text', from: ['address.city'] },
      counts: { type: 'json', from: ['items.n'] },
    };
    const person = defineTable({ name: 'person', key: ['id'], columns });
    const fields = ['_id', 'address', 'address.city', 'items.n'];
    await historise(db, person, mongodb(url, { collection: 'people', filter: { hidden: null }, fields }));
    expect(await read(db, person)).toMatchObject([
      { id: 1, address: { city: 'Oslo' }, city: 'Oslo', counts: [1, 2] },
      { id: 2, address: null, city: null, counts: null },
    ]);
  });

  test('finds a late document, and those without a stamp, and keeps the fields of older ones', async () => {
    await fill('orders', [
      { _id: 'a', at: at('08:00'), rare: 1 },
      { _id: 'b', at: at('10:00') },
      { _id: 'c' },
    ]);
    await client.db().collection('orders').createIndex({ at: 1 });
    const source = mongodb(url, { collection: 'orders', cursor: 'at' });
    const { cursor } = await readSince(source);
    await fill('orders', [
      { _id: 'd', at: at('09:59') },
      { _id: 'e', at: null },
    ]);
    expect(await readSince(source, cursor, '_id')).toEqual({
      ids: ['b', 'c', 'd', 'e'],
      cursor: '2026-03-01T10:00:00Z',
    });
    expect(await rowsOf(source.since(cursor))).toContainEqual({ _id: 'c', at: null, rare: null });
  });

  test('an ObjectId or a 64-bit number can be the cursor', async () => {
    await fill(
      'log',
      ['08:00', '09:00', '10:00'].map((time, index) => ({
        _id: ObjectId.createFromTime(at(time) / 1000),
        id: time,
        n: 9007199254740992n + BigInt(index),
      })),
    );
    const by = (column) => mongodb(url, { collection: 'log', cursor: { column, overlap: 0 } });
    const ids = ['09:00', '10:00'];
    expect(await readSince(by('_id'), '2026-03-01T09:00:00Z')).toEqual({
      ids,
      cursor: '2026-03-01T10:00:00Z',
    });
    expect(await readSince(by('n'), '9007199254740993')).toEqual({ ids, cursor: '9007199254740994' });
  });

  test('reads many batches, and closes its cursor when it is left early or cancelled', async () => {
    await fill(
      'many',
      Array.from({ length: 2500 }, (_, _id) => ({ _id })),
    );
    expect(await rowsOf(mongodb(url, { collection: 'many' }))).toHaveLength(2500);
    for await (const _ of mongodb(client.db(), { collection: 'many' })) break;

    const stop = new AbortController();
    const rows = mongodb(client.db(), { collection: 'many', signal: stop.signal })[Symbol.asyncIterator]();
    await rows.next();
    stop.abort();
    expect((await failureOf(rows)).code).toBe('CANCELLED');
    const open = async () => Number((await client.db().admin().serverStatus()).metrics.cursor.open.total);
    await expect.poll(open, { timeout: 20_000 }).toBe(0);
  });

  test('reads a view in the order of its collection, not of an index', async () => {
    await fill(
      'ranked',
      [3, 1, 2].map((rank, _id) => ({ _id, rank })),
    );
    await client.db().collection('ranked').createIndex({ rank: 1 });
    await client
      .db()
      .createCollection('best', { viewOn: 'ranked', pipeline: [{ $match: { rank: { $gt: 0 } } }] });
    expect((await rowsOf(mongodb(url, { collection: 'best' }))).map(({ rank }) => rank)).toEqual([
      '3',
      '1',
      '2',
    ]);
  });

  test('a field that no document has is refused, unless it is optional', async () => {
    await fill('places', [{ _id: 1, address: { city: 'Oslo' } }]);
    const options = { collection: 'places', fields: ['_id', 'address.ctiy'] };
    expect((await failureOf(mongodb(url, options))).details.fields).toEqual(['address.ctiy']);
    expect(await rowsOf(mongodb(url, { ...options, optionalFields: ['address.ctiy'] }))).toEqual([
      { _id: '1', 'address.ctiy': null },
    ]);
  });

  test('a misspelt collection is not an empty one, and errors quote no document', async () => {
    expect((await failureOf(mongodb(url, { collection: 'no_such' }))).message).toMatch(/not in shop/);
    await fill('words', [{ word: 's3cret' }]);
    const source = mongodb(url, { collection: 'words', filter: { $expr: { $toInt: '$word' } } });
    expect((await failureOf(source)).details.sourceCode).toBe('ConversionFailure');
  });
});
