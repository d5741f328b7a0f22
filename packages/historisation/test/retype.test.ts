import { defineTable, inMemory } from '@red/core';
import {
  applyTable,
  knownNow,
  missingReferences,
  put,
  read,
  rejects,
  retypeColumns,
  reverse,
  storedTables,
  update,
  verify,
  versions,
} from '@red/historisation';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { effort, seed } from './model/stage.js';
import {
  codeOf,
  counts,
  day,
  failure,
  file,
  item,
  itemWith,
  load,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';

const names = ['id', 'amount', 'since', 'seen', 'active'];
const types = { id: 'integer', amount: 'numeric', since: 'date', seen: 'timestamp', active: 'boolean' };
const accountWith = (columns, settings = {}) =>
  defineTable({ name: 'account', key: ['id'], columns, ...settings });
const asText = Object.fromEntries(names.map((name) => [name, 'text']));
const accounts = (...lines) =>
  file(`${names.join(';')}\n${lines.join('\n')}\n`, { dateFormat: 'DD/MM/YYYY' });
const surrogateKeys = async (db, table, id) => (await versions(db, table, { id })).map(({ bsk }) => bsk);

onEveryAdapter('a retyped column', (open) => {
  test('is read as its files wrote it, in all history, and the next load changes nothing', async () => {
    const db = await open();
    const [before, after] = [accountWith(asText, { indexes: [{ search: ['amount'] }] }), accountWith(types)];
    const second = () => accounts('1;1,50;03/04/2020;2020-03-01 10:00;yes', '+2;1.234,0;;;N');
    await load(db, 1, accounts('1;1,5;03/04/2020;2020-03-01 10:00;Y', '+2;7,25;;;N'), { table: before });
    const earlier = await knownNow(db);
    const run = await load(db, 2, second(), { table: before });
    const keys = await surrogateKeys(db, before, '+2');

    await applyTable(db, after);
    const first = {
      id: 1,
      amount: '1.5',
      since: '2020-04-03',
      seen: '2020-03-01T10:00:00.000Z',
      active: true,
    };
    const other = { id: 2, since: null, seen: null, active: false };
    expect(await read(db, after)).toEqual([first, { ...other, amount: '1234.0' }]);
    expect(await read(db, after, { knownAt: earlier })).toEqual([first, { ...other, amount: '7.25' }]);
    expect(await versions(db, after, { id: 1 })).toHaveLength(1);
    expect(await surrogateKeys(db, after, 2)).toEqual(keys);
    expect((await load(db, 3, second(), { table: after })).counts).toEqual(counts({ read: 2, unchanged: 2 }));
    await reverse(db, run.id, { purge: true });
    expect((await read(db, after, { on: day(2) }))[1].amount).toBe('7.25');
    expect(await verify(db)).toMatchObject({ ok: true });
  });

  test('is refused with counts of what does not fit, also in the past, and nothing changes', async () => {
    const db = await open();
    await load(db, 1, { 7: 'secret', '+7': '007', 8: '1.5', 9: '+1' });
    await load(db, 2, { 7: '1', '+7': '007', 8: '2', 9: '+1' });
    const error = await failure(retypeColumns(db, 'item', { id: 'integer', value: 'integer' }));
    expect(error.code).toBe('INCOMPATIBLE_CHANGE');
    expect(error.details.columns).toMatchObject([
      { column: 'id', values: 1, reasons: [{ reason: 'would become the same key as another' }] },
      { column: 'value', values: 3 },
    ]);
    expect(error.message).toContain('in "value", 3 stored values do not fit integer');
    expect(error.message).not.toContain('secret');
    expect(await storedTables(db)).toMatchObject([{ version: 1 }]);
    expect(await valuesOf(db)).toEqual({ 7: '1', '+7': '007', 8: '2', 9: '+1' });
  });

  test('takes the references to a key along, and drops leading zeros only when told', async () => {
    const db = await open();
    const part = defineTable({
      name: 'part',
      key: ['of', 'no'],
      columns: { of: { type: 'text', references: 'item' }, no: 'text' },
    });
    await load(db, 1, { '007': 'a', 8: 'b' });
    await load(
      db,
      1,
      [
        { of: '007', no: 'x' },
        { of: '9', no: 'y' },
      ],
      { table: part },
    );
    const retype = (options) => retypeColumns(db, item, { id: 'bigint' }, options);
    await expect(retype()).rejects.toThrow(/leading zeros.*dropLeadingZeros/);
    const changes = [
      { table: 'item', column: 'id', from: 'text', to: 'bigint' },
      { table: 'part', column: 'of', from: 'text', to: 'bigint' },
    ];
    expect(await retype({ dropLeadingZeros: true, dryRun: true })).toEqual(changes);
    expect(await valuesOf(db)).toEqual({ '007': 'a', 8: 'b' });
    expect(await retype({ dropLeadingZeros: true })).toEqual(changes);

    const [table, child] = await storedTables(db);
    expect((await load(db, 2, { '007': 'a', 8: 'b' }, { table })).counts.unchanged).toBe(2);
    expect(await missingReferences(db, child)).toMatchObject([{ row: { of: '9' } }]);
    expect(await codeOf(load(db, 3, { '007': 'a', 8: 'b' }))).toBe('DEFINITION_OUTDATED');
    expect(await verify(db)).toMatchObject({ ok: true });
  });

  test('converts edits and partial statements, beside other changes, and earlier definitions go on', async () => {
    const db = await open();
    const before = itemWith({ note: 'text', at: 'date' });
    await put(db, before, { id: 'a', value: 'no', note: 'n', at: day(1) }, { from: day(1) });
    const edit = await update(db, before, { id: 'a' }, { set: { value: 'YES' }, from: day(3) });
    await update(db, before, { id: 'a' }, { set: { note: 'm' }, from: day(5) });
    const columns = {
      id: 'text',
      flag: { type: 'boolean', renamedFrom: 'value' },
      note: 'text',
      at: 'timestamp',
    };
    const after = defineTable({ name: 'item', key: ['id'], columns });
    await applyTable(db, after);
    expect(await timelineOf(db, 'a', { table: before })).toBe('false[1,3) true[3,5) true[5,)');
    await reverse(db, edit.id);
    expect(await read(db, after)).toEqual([
      { id: 'a', flag: false, note: 'm', at: `${day(1)}T00:00:00.000Z` },
    ]);

    const records = ['y', 'perhaps'].map((value) => ({ id: value, value, note: null, at: null }));
    await load(db, 6, records, { table: before, mode: 'delta' });
    expect(await read(db, after, { where: { id: 'y' } })).toMatchObject([{ flag: true }]);
    expect(await rejects(db, after)).toMatchObject([{ line: 2, code: 'INVALID_VALUE' }]);
    expect(await verify(db)).toMatchObject({ ok: true });
  });

  test('goes between other types without a cast that rounds', async () => {
    const db = await open();
    const cases = [
      ['double', 'numeric', 0.1 + 0.2, '0.30000000000000004'],
      ['numeric', 'integer', '10.00', 10],
      ['bigint', 'integer', '5', 5],
      ['numeric', 'double', '0.1', 0.1],
      ['timestamp', 'date', '2020-03-01T00:00:00Z', '2020-03-01'],
      ['timestamp', 'text', '2020-03-01T10:00:00Z', '2020-03-01T10:00:00.000Z'],
      ['boolean', 'text', true, 'true'],
      ['integer', 'boolean', 1, true],
      ['json', 'text', { a: 'x\ty' }, '{"a":"x\\ty"}'],
      ['text', 'json', '{ "a": 1 }', { a: 1 }],
      ['text', 'uuid', 'A'.repeat(32), 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa'],
    ];
    const byColumn = (at) => Object.fromEntries(cases.map((each, index) => [`c${index}`, each[at]]));
    const tableOf = (at) => accountWith({ id: ['date', 'timestamp'][at], ...byColumn(at) });
    const rows = [
      { id: day(1), ...byColumn(2) },
      { id: day(2), ...byColumn(2), ...Object.fromEntries(cases.map((_, index) => [`c${index}`, null])) },
    ];
    await load(db, 1, rows, { table: tableOf(0) });
    expect(
      (
        await load(
          db,
          2,
          rows.map((row, index) => (index ? row : { ...row, ...byColumn(3) })),
          { table: tableOf(1) },
        )
      ).counts.unchanged,
    ).toBe(2);
    expect((await read(db, tableOf(1)))[0]).toEqual({ id: `${day(1)}T00:00:00.000Z`, ...byColumn(3) });
    expect(await verify(db)).toMatchObject({ ok: true });
  });
});

describe('a value does not fit', () => {
  test.each([
    ['text', 'double', ['9007199254740993'], 'would be rounded'],
    ['numeric', 'integer', ['1.5'], 'not a whole number'],
    ['bigint', 'integer', ['3000000000'], '32 bits'],
    ['timestamp', 'date', ['2020-03-01T10:00:00Z'], 'time of day'],
    ['text', 'date', ['03/04/2020'], 'run 1, line 1'],
    ['text', 'date', ['03.04.2020', '03.25.2020'], 'the day or the month first'],
    ['text', 'numeric', ['1.234', '1,5'], 'thousands separator'],
    ['text', { type: 'integer', required: true }, [' '], 'is empty'],
  ])('from %s to %j: %j', async (from, to, values, reason) => {
    const db = inMemory();
    await load(db, 1, { ...values }, { table: itemWith({ value: from }) });
    await expect(applyTable(db, itemWith({ value: to }))).rejects.toThrow(reason);
  });
});

test('a format says how stored values are written, and stays for later loads', async () => {
  const db = inMemory();
  await load(db, 1, { 1: '£5', 2: 'n/a' });
  await retypeColumns(
    db,
    item,
    { value: 'integer' },
    { formats: { value: { unit: '£', nullMarker: 'n/a' } } },
  );
  const [table] = await storedTables(db);
  expect((await load(db, 2, { 1: '£5', 2: 'n/a' }, { table })).counts.unchanged).toBe(2);
  await load(db, 3, { 3: '£6' }, { mode: 'delta' });
  expect(await valuesOf(db, { table })).toEqual({ 1: 5, 2: null, 3: 6 });
});

test('a retyped table has the history of one that had the type from the start', async () => {
  const typed = itemWith({ value: 'numeric' });
  const step = fc.record({
    values: fc.dictionary(fc.constantFrom('a', 'b'), fc.constantFrom('1', '1.0', '+1', '2', null)),
    date: fc.integer({ min: 1, max: 4 }),
    mode: fc.constantFrom('full', 'delta'),
    undoes: fc.option(fc.nat(), { freq: 2 }),
  });
  async function check(steps) {
    const [late, early] = [inMemory(), inMemory()];
    const [standing, all] = [[], []];
    for (const [count, { values, date, mode, undoes }] of steps.entries()) {
      if (count === 5) await applyTable(late, typed);
      const [undone] =
        standing.length > 1 && undoes !== null ? standing.splice(undoes % standing.length, 1) : [];
      const results = await Promise.all(
        [late, early].map((db, at) =>
          undone
            ? reverse(db, undone[at].id)
            : load(
                db,
                date,
                { ...values },
                { table: at === 0 && count < 5 ? item : typed, mode, force: true },
              ),
        ),
      );
      all.push(results);
      if (!undone) standing.push(results);
    }
    for (const results of all) {
      for (const id of ['a', 'b']) {
        const [left, right] = await Promise.all(
          [late, early].map((db, at) => timelineOf(db, id, { table: typed, knownAt: results[at].knownAt })),
        );
        expect(left.replaceAll('.0', '')).toBe(right.replaceAll('.0', ''));
      }
    }
    expect(await verify(late)).toMatchObject({ ok: true });
  }
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 9, maxLength: 9 }), check), {
    seed,
    numRuns: 40 * effort,
  });
});
