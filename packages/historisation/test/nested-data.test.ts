import { json, jsonLines } from '@red/connectors';
import { defineTable, inMemory, transact, within } from '@red/core';
import { dropColumn, historise, read, rejects, replayRejects, reverse, verify } from '@red/historisation';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter, onServer } from '../../../test/support/adapters.js';
import { blocksSomebody } from '../../../test/support/blocks-somebody.js';
import { effort, seed } from './model/stage.js';
import { codeOf, counts, day, file, item, itemWith, load, valuesOf } from './support/deliveries.js';

const lines = (records, options = {}) =>
  jsonLines(Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join('')), options);

describe('a path in `from`', () => {
  const place = defineTable({
    name: 'place',
    key: ['id'],
    columns: {
      id: { type: 'text', from: 'properties.id' },
      lon: { type: 'double', from: 'geometry.coordinates.0' },
      lat: { type: 'double', from: 'geometry.coordinates[1]' },
      note: { type: 'text', from: 'properties.a.b', optional: true },
    },
  });
  const feature = (id, geometry, more = {}) => ({ properties: { ID: id, other: 1, ...more }, geometry });
  const point = { coordinates: [13.4, 52.5] };

  test.each([
    ['objects', (records) => records],
    ['JSON Lines', lines],
    [
      'JSON text',
      (records) =>
        records.map(({ properties, geometry }) => ({ properties: JSON.stringify(properties), geometry })),
    ],
  ])('leads into the objects and lists of %s, and an unchanged record stays so', async (_, source) => {
    const db = inMemory();
    const records = [
      feature('a', point, { 'a.b': 'dot', a: { b: 'no' } }),
      feature('b', null, { a: { b: 'deep' } }),
      feature('c', point),
    ];
    await load(db, 1, source(records), { table: place });
    expect(await read(db, place)).toEqual([
      { id: 'a', lon: 13.4, lat: 52.5, note: 'dot' },
      { id: 'b', lon: null, lat: null, note: 'deep' },
      { id: 'c', lon: 13.4, lat: 52.5, note: null },
    ]);
    expect((await load(db, 2, source(records), { table: place })).counts.unchanged).toBe(3);
  });

  test('rejects a record as it was delivered, which can be fixed, replayed and cleared of a column', async () => {
    const db = inMemory();
    const bad = [
      feature('b', { coordinates: [1] }, { a: { b: 'secret' } }),
      feature('c', 'none'),
      { properties: { id: 'd' } },
    ];
    const run = await load(db, 1, [feature('a', point), ...bad], { table: place, force: true });
    expect(await rejects(db, place)).toMatchObject([
      { line: 2, column: 'lat', code: 'MISSING_FIELD', fields: bad[0] },
      { line: 3, column: 'lon', code: 'INVALID_VALUE' },
      { line: 4, column: 'lon', code: 'MISSING_FIELD' },
    ]);
    await replayRejects(db, place, { run: run.id, fix: (fields) => ({ ...fields, geometry: point }) });
    expect(await read(db, place, { where: { lat: 52.5 } })).toHaveLength(4);
    await dropColumn(db, place, 'note');
    expect(JSON.stringify(await rejects(db, place, { replayed: true }))).not.toContain('secret');
  });

  test.each([
    ['JSON Lines', lines],
    ['JSON', (records) => json(Buffer.from(JSON.stringify(records)))],
  ])('does not guess at "1.234" beside a decimal comma, in %s', async (_, source) => {
    const db = inMemory();
    const records = ['1,5', '1.234', '2'].map((lon, id) => feature(`${id}`, { coordinates: [lon, 0] }));
    await historise(db, place, source(records));
    expect((await read(db, place)).map(({ lon }) => lon)).toEqual([1.5, 2]);
    expect(await rejects(db, place)).toMatchObject([{ column: 'lon', code: 'AMBIGUOUS_VALUE' }]);
  });

  test('is missing if no record has it, and other fields are unknown as ever', async () => {
    const db = inMemory();
    expect(await codeOf(load(db, 1, [feature('a', { coords: [] })], { table: place }))).toBe(
      'MISSING_COLUMN',
    );
    expect(await codeOf(load(db, 1, [{ ...feature('a', point), type: 'Feature' }], { table: place }))).toBe(
      'UNKNOWN_COLUMN',
    );
    await load(db, 1, [feature('a', point, { a: { b: 'kept' } })], { table: place });
    expect(await codeOf(load(db, 2, [feature('a', point)], { table: place, mode: 'delta' }))).toBe(
      'DELIVERY_HELD',
    );
  });

  test('leaves a header with dots as it is, and can name the date of a delta', async () => {
    const db = inMemory();
    const table = itemWith({ second: { type: 'text', from: 'value.1', optional: true } });
    await load(db, 1, file('id,value,value.1\n1,a,b\n'), { table });
    await load(db, 2, file('id,value\n1,a\n'), { table });
    await historise(db, table, [{ id: '1', value: 'c', second: null, meta: { at: day(5) } }], {
      mode: 'delta',
      dateColumn: 'meta.at',
    });
    const rows = await Promise.all([1, 4, 5].map((number) => read(db, table, { on: day(number) })));
    expect(rows.flat().map(({ value, second }) => [value, second])).toEqual([
      ['a', 'b'],
      ['a', null],
      ['c', null],
    ]);
  });
});

describe('a transform', () => {
  const table = itemWith({ value: 'integer' });
  const source = () => file('ids,value\na,1\n,2\nb c,3\nd e,x\nf,y\n');
  function* transform({ ids, value }) {
    for (const id of ids?.split(' ') ?? []) yield { id, value };
  }

  test('can drop a record or yield several, which are counted, rejected and replayed one by one', async () => {
    const db = inMemory();
    const run = await load(db, 1, source(), { table, transform, expectedRows: 5 });
    expect(run).toMatchObject({
      counts: counts({ read: 6, added: 3, rejected: 3 }),
      transformed: { read: 5, dropped: 1 },
    });
    expect(await rejects(db, table)).toMatchObject([
      { line: 6, fields: { ids: 'f', value: 'y' } },
      { fields: { id: 'd' }, origin: { line: 5, index: 0 } },
      {
        fields: { id: 'e' },
        origin: { line: 5, index: 1 },
        reason: expect.stringContaining('record 2 from line 5'),
      },
    ]);
    await replayRejects(db, table, { run: run.id, transform, fix: (fields) => ({ ...fields, value: '9' }) });
    expect(await valuesOf(db, { table })).toEqual({ a: 1, b: 3, c: 3, d: 9, e: 9, f: 9 });
    await expect(load(db, 2, source(), { table, transform, expectedRows: 6 })).rejects.toThrow(
      'has 5 records where 6',
    );
  });

  test('drops with null, but fails if it returns nothing', async () => {
    const db = inMemory();
    await load(
      db,
      1,
      { 1: 'a', 2: 'b' },
      { transform: async (record) => (record.id === '1' ? null : [record]) },
    );
    await expect(load(db, 2, { 1: 'a' }, { transform() {} })).rejects.toThrow('returned nothing for line 1');
    await expect(load(db, 2, { 1: 'a' }, { transform: () => null })).rejects.toThrow(
      'empty after the transform',
    );
    expect(await valuesOf(db)).toEqual({ 2: 'b' });
  });
});

const order = defineTable({ name: 'purchase', key: ['id'], columns: { id: 'text', total: 'integer' } });
const line = defineTable({
  name: 'line',
  key: ['purchase', 'sku'],
  columns: {
    purchase: { type: 'text', references: 'purchase' },
    sku: { type: 'text', from: 'product.sku' },
    place: 'integer',
  },
});
const children = [{ table: line, from: 'lines', position: 'place' }];
const orderOf = (id, skus, total = 1) => ({
  id,
  total,
  lines: [...skus].map((sku) => ({ product: { sku } })),
});
const loadOrders = (db, number, source, options = {}) =>
  load(db, number, source, { table: order, children, ...options });
const linesOn = async (db, number) =>
  (await read(db, line, { on: day(number) }))
    .map(({ purchase, sku, place }) => `${purchase}${sku}${place}`)
    .join(' ');

onEveryAdapter('a list that feeds a child table', (open) => {
  test('is read once, and is dry-run, skipped, replaced and reversed with its parent', async () => {
    const db = await open();
    async function* stream() {
      yield* [orderOf('A', 'xy'), orderOf('B', 'z')];
    }
    const first = await loadOrders(db, 1, stream());
    expect(first.children.line).toMatchObject({ knownAt: first.knownAt, counts: { added: 3 } });
    const named = (skus) => lines([orderOf('A', skus), orderOf('B', 'z')], { fileName: 'orders.jsonl' });
    const dry = await loadOrders(db, 2, named('y'), { dryRun: true });
    expect(dry.children.line.counts).toEqual(counts({ read: 2, changed: 1, unchanged: 1, deleted: 1 }));

    await loadOrders(db, 2, named('y'));
    expect(await loadOrders(db, 2, named('y'), { ifLoaded: 'skip' })).toMatchObject({
      children: { line: { status: 'skipped' } },
    });
    const replaced = await loadOrders(db, 2, named('w'), { ifLoaded: 'reverse' });
    expect(await linesOn(db, 2)).toBe('Aw0 Bz0');
    expect((await reverse(db, replaced.id)).reversed).toEqual([replaced.children.line.id, replaced.id]);
    expect(await linesOn(db, 2)).toBe('Ax0 Ay1 Bz0');
    expect(await verify(db)).toMatchObject({ ok: true });
  });

  test.each(['full', 'delta'])(
    'keeps the children of a rejected parent in a %s, until its replay',
    async (mode) => {
      const db = await open();
      await loadOrders(db, 1, [orderOf('A', 'xy'), orderOf('B', 'z'), orderOf('C', 'v')]);
      const run = await loadOrders(db, 2, [orderOf('A', 'xwu', 'bad'), orderOf('B', ''), orderOf('C', 'v')], {
        mode,
      });
      expect(await linesOn(db, 2)).toBe('Ax0 Ay1 Cv0');
      expect(run.children.line.counts).toEqual(counts({ read: 4, rejected: 3, unchanged: 1, deleted: 1 }));
      expect(await rejects(db, order)).toMatchObject([{ fields: { id: 'A', lines: [] } }]);
      expect((await rejects(db, line))[1]).toMatchObject({
        code: 'PARENT_REJECTED',
        origin: { line: 1, index: 1 },
      });

      await replayRejects(db, order, { run: run.id, fix: (fields) => ({ ...fields, total: 2 }) });
      expect(await linesOn(db, 2)).toBe('Au2 Aw1 Ax0 Cv0');
      expect(await rejects(db, line)).toEqual([]);
      await reverse(db, run.id, { cascade: true, purge: true });
      expect(await linesOn(db, 2)).toBe('Ax0 Ay1 Bz0 Cv0');
      expect(await verify(db)).toMatchObject({ ok: true });
    },
  );

  test('follows the dates and deletions of a change feed, also when it comes late', async () => {
    const db = await open();
    const options = { mode: 'delta', dateColumn: 'at', deleted: { column: 'gone', value: true } };
    const at = (number, record) => ({ ...record, at: day(number) });
    await loadOrders(
      db,
      9,
      [at(4, orderOf('A', 'y')), at(3, orderOf('A', 'xy')), at(6, { id: 'A', gone: true })],
      options,
    );
    await loadOrders(db, 9, [at(1, orderOf('A', 'w'))], options);
    const days = await Promise.all([1, 3, 4, 6].map((number) => linesOn(db, number)));
    expect(days).toEqual(['Aw0', 'Ax0 Ay1', 'Ay0', '']);
    expect(await verify(db)).toMatchObject({ ok: true });
  });
});

onServer('a late full delivery with a list', (open) => {
  test('is refused if a later delta commits while it waits, and ends its child at that delta when loaded again', async () => {
    const db = await open();
    await loadOrders(db, 1, [orderOf('A', 'x')]);
    const loadLate = () => loadOrders(db, 2, [orderOf('A', 'xy')]);
    const [refused] = await transact(db, async (tx) => {
      await loadOrders(within(db, tx), 3, [orderOf('A', 'x')], { mode: 'delta' });
      const waiting = codeOf(loadLate());
      await blocksSomebody(tx);
      return [waiting];
    });
    expect(await refused).toBe('TRANSACTION_CONFLICT');
    await loadLate();
    expect([await linesOn(db, 2), await linesOn(db, 3)]).toEqual(['Ax0 Ay1', 'Ax0']);
  });
});

describe('a list that feeds a child table', () => {
  test('must be there and be a list, unless it is optional or the record is partial', async () => {
    const db = inMemory();
    const delta = (records, options) =>
      loadOrders(db, 2, records, { mode: 'delta', force: true, ...options });
    await loadOrders(db, 1, [orderOf('A', 'x'), orderOf('B', 'y'), orderOf('C', 'z')]);
    await delta([
      { id: 'A', total: 1 },
      { id: 'B', total: 1, lines: 7 },
      { id: 'C', total: 1, lines: null },
    ]);
    expect(await rejects(db, order)).toMatchObject([
      { code: 'MISSING_FIELD', column: 'lines' },
      { code: 'INVALID_VALUE' },
    ]);
    await delta([{ id: 'A', total: 5 }], { partial: true });
    expect(await linesOn(db, 2)).toBe('Ax0 By0');
    await delta([{ id: 'A', total: 1 }], { children: [{ ...children[0], optional: true }] });
    expect(await linesOn(db, 2)).toBe('By0');
  });

  test('may have plain values, come from a transform, and lose a child to another parent', async () => {
    const db = inMemory();
    const tag = defineTable({
      name: 'tag',
      key: ['tag'],
      columns: { tag: { type: 'text', from: 'value' }, of: { type: 'text', references: 'item' } },
    });
    const options = {
      mode: 'delta',
      children: [{ table: tag, from: 'data.tags' }],
      transform: (record) => ({ ...record, data: { tags: record.value.split(' ') } }),
    };
    await load(db, 1, { 1: 'red blue' }, options);
    await load(db, 2, { 2: 'blue' }, options);
    await load(db, 3, { 1: 'green' }, options);
    expect(await read(db, tag)).toEqual([
      { tag: 'blue', of: '2' },
      { tag: 'green', of: '1' },
    ]);
  });

  test('needs a reference to the parent, and ends no child for an item without a key', async () => {
    const db = inMemory();
    await expect(loadOrders(db, 1, [], { children: [{ table: item, from: 'lines' }] })).rejects.toThrow(
      'needs a reference',
    );
    const items = ['A', 'B'].map((purchase) => ({ purchase, sku: purchase, product: undefined }));
    await loadOrders(db, 1, [{ id: 'A', total: 1, lines: items }], { unknownColumns: 'ignore' });
    expect(await linesOn(db, 1)).toBe('AA0');
    expect(await rejects(db, line)).toMatchObject([{ column: 'purchase' }]);
    await loadOrders(db, 2, [orderOf('A', ['x', ''])], { mode: 'delta' });
    expect(await linesOn(db, 2)).toBe('AA0 Ax0');
  });

  test("reads a parent's date as the parent does, though the records with items do not show its order", async () => {
    const db = inMemory();
    const records = [
      { ...orderOf('A', 'x'), on: '03.02.2020' },
      { ...orderOf('B', ''), on: '02.25.2020' },
    ];
    await loadOrders(db, 4, records, { mode: 'delta', dateColumn: 'on' });
    expect([await linesOn(db, 1), await linesOn(db, 2)]).toEqual(['', 'Ax0']);
  });

  test('shows on each day the items of the last delivery of each parent, in any order of loading', async () => {
    const delivery = fc.record({
      orders: fc.dictionary(fc.constantFrom('A', 'B'), fc.shuffledSubarray([...'xyz'])),
      date: fc.integer({ min: 1, max: 4 }),
      mode: fc.constantFrom('full', 'delta', 'delta'),
    });
    async function check(deliveries) {
      const db = inMemory();
      for (const { orders, date, mode } of deliveries) {
        const records = Object.entries(orders).map(([id, skus]) => orderOf(id, skus));
        await loadOrders(db, date, records, { mode, force: true });
      }
      for (const number of [1, 2, 3, 4]) {
        const applying = deliveries.filter(({ date }) => date <= number).toSorted((a, b) => a.date - b.date);
        const state = applying.reduce(
          (known, { orders, mode }) => ({ ...(mode === 'delta' && known), ...orders }),
          {},
        );
        const expected = Object.entries(state).flatMap(([id, skus]) =>
          skus.map((sku, place) => `${id}${sku}${place}`),
        );
        expect(await linesOn(db, number)).toBe(expected.sort().join(' '));
      }
    }
    await fc.assert(fc.asyncProperty(fc.array(delivery, { maxLength: 5, size: 'max' }), check), {
      seed,
      numRuns: 80 * effort,
    });
  });
});
