import { csv, json, jsonLines, xlsx } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise, put, read, rejects, replayRejects, storedTables } from '@red/historisation';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { writeXlsx } from '../../connectors/test/write-xlsx.js';

const tableOf = (v, settings = {}) =>
  defineTable({ name: 't', key: ['id'], columns: { id: 'integer', v }, ...settings });
const linesOf = (values) => Buffer.from(`id,v\n${values.map((value, id) => `${id},"${value}"\n`).join('')}`);
const objectsOf = (values) => values.map((v, id) => ({ id, v }));
const [day, nextDay] = [{ businessDate: '2026-03-01' }, { businessDate: '2026-03-02' }];

/** Each record's value, or the reason for its reject. */
async function outcomes(table, source, db = inMemory(), options = day) {
  const { id: run } = await historise(db, table, source, { ...options, force: true });
  const all = (await read(db, table)).map(({ id, v }) => [id, v]);
  for (const { fields, reason } of await rejects(db, table, { run }))
    all.push([Number(fields.id), { reason }]);
  return all.sort(([left], [right]) => left - right).map(([, value]) => value);
}
const rejected = (words) => ({ reason: expect.stringContaining(words) });

describe('a format by column', () => {
  const short = { dateFormat: 'DD.MM.YY', firstYear: 1950 };
  test.each([
    ['date', short, { '22.02.18': '2018-02-22', '1.2.50': '1950-02-01', '2026-03-01': '2026-03-01' }],
    ['date', short, { '29.02.01': rejected('not a date'), '02/22/18': rejected('format.dateFormat') }],
    ['timestamp', short, { '22.02.49 9:30': '2049-02-22T09:30:00.000Z' }],
    [
      'date',
      { dateFormat: 'YYMMDD', firstYear: 2000 },
      { 180222: '2018-02-22', 18222: rejected('not written') },
    ],
    ['date', { dateFormat: 'MMM YYYY' }, { 'Mar 2026': '2026-03-01', 'Foo 2026': rejected('not a date') }],
    ['date', { dateFormat: 'DDMMMYYYY' }, { '04MAR2026': '2026-03-04' }],
    ['date', { dateFormat: 'YYYY-DD-MM' }, { '2026-03-04': '2026-04-03' }],
    [
      'date',
      { dateFormat: 'MM/DD/YYYY' },
      { '03.04.2026': '2026-03-04', '13/04/2026': rejected('not a date') },
    ],
    ['timestamp', { dateFormat: 'YYYYMMDDHHmmss' }, { 20260301093000: '2026-03-01T09:30:00.000Z' }],
    [
      'timestamp',
      { dateFormat: 'DD/MMM/YYYY:HH:mm:ss Z' },
      { '01/Mar/2026:09:30:00 +0100': '2026-03-01T08:30:00.000Z' },
    ],
    [
      'timestamp',
      { dateFormat: 'M/D/YYYY [at] h:mm A' },
      { '3/1/2026 at 9:30 PM': '2026-03-01T21:30:00.000Z' },
    ],
    [
      'date',
      { dateFormat: 'serial' },
      { 46082: '2026-03-01', 60: rejected('not a date'), 46082.5: rejected('time of day') },
    ],
    ['date', { dateFormat: 'serial1904' }, { 44620: '2026-03-01' }],
    [
      'timestamp',
      { dateFormat: 'serial', timeZone: 'Europe/Berlin' },
      { 46082.5: '2026-03-01T11:00:00.000Z' },
    ],
    [
      'timestamp',
      { dateFormat: 'epochSeconds', timeZone: 'Asia/Tokyo' },
      { 1772357400: '2026-03-01T09:30:00.000Z', '-0.5': '1969-12-31T23:59:59.500Z' },
    ],
    [
      'timestamp',
      { dateFormat: 'epochSeconds' },
      { 1772357400000: rejected('timestamp'), '1.0000000001': rejected('finer') },
    ],
    ['timestamp', { dateFormat: 'epochMilliseconds' }, { 1772357400123: '2026-03-01T09:30:00.123Z' }],
    [
      'timestamp',
      { precision: 'microseconds' },
      { '2026-01-01T10:00:00.1234567Z': '2026-01-01T10:00:00.123456Z' },
    ],
    ['timestamp', { precision: 'seconds' }, { '2026-01-01T10:00:00.9Z': '2026-01-01T10:00:00.000Z' }],
    ['timestamp', { timeZone: 'Asia/Tokyo' }, { '2026-01-01 10:00:00': '2026-01-01T01:00:00.000Z' }],
    [
      'numeric',
      { unit: ['£', 'GBP'] },
      {
        '£67.40': '67.40',
        '-£1,000.5': '-1000.5',
        '(5 GBP)': '-5',
        7: '7',
        $5: rejected('format.unit'),
        '£': rejected('not a number'),
      },
    ],
    [
      'numeric',
      { unit: '€', decimalMark: ',' },
      { '1.234 €': '1234', '1,234': '1.234', 1.5: rejected('decimal') },
    ],
    ['numeric', { unit: '%' }, { '12.5%': '12.5' }],
    [
      'numeric',
      { percent: true },
      { '12.5%': '0.125', '-123.4 %': '-1.234', 0: '0.00', 5: rejected('no percent sign') },
    ],
    ['numeric', { percent: true, decimalMark: ',' }, { '123,4%': '1.234' }],
    ['integer', { nullMarker: ['-999', 'n/a'] }, { '-999': null, 'n/a': null, 999: 999 }],
    ['text', { nullMarker: '-' }, { '-': null, ' a ': ' a ' }],
    [
      'boolean',
      { trueWords: 'Ja', falseWords: ['nein', 'y'] },
      { JA: true, y: false, true: true, oui: rejected('trueWords') },
    ],
  ])('reads a %s with %j, from the table or the source', async (type, format, cases) => {
    const [given, expected] = [Object.keys(cases), Object.values(cases)];
    expect(await outcomes(tableOf({ type, format }), csv(linesOf(given)))).toEqual(expected);
    expect(await outcomes(tableOf({ type, format }), objectsOf(given))).toEqual(expected);
    expect(await outcomes(tableOf(type), csv(linesOf(given), { formats: { V: format } }))).toEqual(expected);
  });

  test.each([
    ['date', '22.02.18', 'format.firstYear'],
    ['date', '46082', "'serial'"],
    ['timestamp', '1772357400', "'epochSeconds'"],
    ['timestamp', '1772357400000', "'epochMilliseconds'"],
    ['timestamp', '2026-01-01T10:00:00.1234567Z', 'format.precision'],
    ['date', 'n/a', 'format.nullMarker'],
    ['numeric', '£67.40', 'format.unit'],
    ['double', '5%', 'format.percent'],
  ])('is named by the reject of the %s %s', async (type, value, words) => {
    expect(await outcomes(tableOf(type), csv(linesOf([value])))).toEqual([rejected(words)]);
  });

  test('applies to numbers of JSON and of a sheet', async () => {
    const formats = { v: { dateFormat: 'epochSeconds', nullMarker: '0' } };
    const records = objectsOf([1772357400, 0]);
    for (const source of [
      json(Buffer.from(JSON.stringify(records)), { formats }),
      jsonLines(Buffer.from(records.map((each) => JSON.stringify(each)).join('\n')), { formats }),
      xlsx(await writeXlsx({ Data: [['id', 'v'], ...records.map(Object.values)] }), { formats }),
    ])
      expect(await outcomes(tableOf('timestamp'), source)).toEqual(['2026-03-01T09:30:00.000Z', null]);
  });

  test("leaves the mark of a database's numbers and of an edit alone", async () => {
    const [db, table] = [inMemory(), tableOf({ type: 'numeric', format: { decimalMark: ',' } })];
    const source = Object.assign(objectsOf(['1.234']), {
      valueFormat: { decimalMark: '.', hasTypedNumbers: true },
    });
    await historise(db, table, source, day);
    await put(db, table, { id: 1, v: '1.234' }, { from: '2026-03-01' });
    expect(await read(db, table)).toEqual(objectsOf(['1.234', '1.234']));
  });

  test("keeps a column's mark from putting the file's in doubt", async () => {
    const columns = { id: 'integer', v: 'numeric', w: { type: 'numeric', format: { decimalMark: ',' } } };
    const table = defineTable({ name: 't', key: ['id'], columns });
    expect(await outcomes(table, csv(Buffer.from('id\tv\tw\n0\t1.234\t1,5\n')))).toEqual(['1.234']);
  });

  test('reads the fields of a validity', async () => {
    const format = { dateFormat: 'serial', nullMarker: 'open' };
    const table = tableOf('text', {
      businessTime: 'timestamp',
      validity: { from: 'a', to: 'b', end: 'inclusive', format },
    });
    const db = inMemory();
    await historise(db, table, csv(Buffer.from('id,v,a,b\n0,x,46082,46082\n0,y,46083,open\n')));
    expect(await read(db, table, { on: '2026-03-01T23:00:00Z' })).toEqual([{ id: 0, v: 'x' }]);
    expect(await read(db, table, { on: '2030-01-01' })).toEqual([{ id: 0, v: 'y' }]);
  });

  test("of a parent's key holds for the items of a child table", async () => {
    const columns = { day: { type: 'date', format: { dateFormat: 'MM.DD.YYYY' } } };
    const parent = defineTable({ name: 'day', key: ['day'], columns });
    const item = defineTable({
      name: 'item',
      key: ['on', 'v'],
      columns: { on: { type: 'date', references: 'day' }, v: 'numeric' },
    });
    const source = json(Buffer.from('[{"day":"03.04.2026","items":[{"v":"£5"}]}]'), {
      formats: { v: { unit: '£' } },
    });
    const db = inMemory();
    await historise(db, parent, source, { children: [{ table: item, from: 'items' }] });
    expect(await read(db, item)).toEqual([{ on: '2026-03-04', v: '5' }]);
  });

  test('is refused where it could have no effect, or would guess', async () => {
    const load = (formats) => historise(inMemory(), tableOf('text'), csv(linesOf(['1']), { formats }));
    await expect(load({ w: { unit: '£' } })).rejects.toThrow('"w" is neither a field nor a column');
    await expect(load({ v: { unit: '£' } })).rejects.toThrow('is text, so its format cannot have unit');
    expect(() => tableOf({ type: 'date', format: { unit: '£' } })).toThrow('cannot have unit');
    expect(() => tableOf({ type: 'date', format: { dateFormat: 'DD.MM.YY' } })).toThrow('firstYear');
    expect(() => tableOf({ type: 'date', format: { dateFormat: '%d.%m.%Y' } })).toThrow('dateFormat');
  });

  test('changes what the same line means to the next load', async () => {
    const [db, table] = [inMemory(), tableOf('numeric')];
    const source = (format) => csv(linesOf(['5%']), { formats: { v: format } });
    await historise(db, table, source({ unit: '%' }), day);
    expect(await outcomes(table, source({ percent: true }), db, nextDay)).toEqual(['0.05']);
  });
});

describe('the order of day and month', () => {
  const table = tableOf('date');
  const sources = {
    csv: (values) => csv(linesOf(values)),
    objects: objectsOf,
    jsonLines: (values) =>
      jsonLines(
        Buffer.from(
          objectsOf(values)
            .map((each) => JSON.stringify(each))
            .join('\n'),
        ),
      ),
  };
  const both = rejected('both orders');

  test.each([
    [
      ['03.04.2026', '03.25.2026'],
      ['2026-03-04', '2026-03-25'],
    ],
    [
      ['03.04.2026', '05.05.2026'],
      ['2026-04-03', '2026-05-05'],
    ],
    [
      ['03/04/2026', '25/03/2026'],
      ['2026-04-03', '2026-03-25'],
    ],
    [
      ['03/04/2026', '02/31/2026x'],
      [rejected('day or the month first'), rejected('not a date')],
    ],
    [
      ['2026-01-01', '03.04.2026', '03/25/2026'],
      ['2026-01-01', '2026-03-04', '2026-03-25'],
    ],
    [
      ['25.03.2026', '03.04.2026', '03.25.2026'],
      ['2026-03-25', both, '2026-03-25'],
    ],
  ])('in %j is that of the whole column, however far down its last value is', async (values, expected) => {
    for (const open of Object.values(sources)) expect(await outcomes(table, open(values))).toEqual(expected);
    const far = [...values.slice(0, -1), ...Array(1001).fill(''), values.at(-1)];
    expect((await outcomes(table, sources.csv(far))).filter(Boolean)).toEqual(expected);
  });

  test('is found for each column and for the date of a record', async () => {
    const db = inMemory();
    const content = 'id,v,on\n0,03/04/2026,01/02/2026\n1,25/03/2026,01/25/2026\n';
    await historise(db, table, csv(Buffer.from(content)), { mode: 'delta', dateColumn: 'on' });
    expect(await read(db, table, { on: '2026-01-02' })).toEqual([{ id: 0, v: '2026-04-03' }]);
  });
});

onEveryAdapter('formats in stored history', (open) => {
  test('a late value that turns the order round reaches unchanged records, in one run', async () => {
    const [db, table] = [await open(), tableOf('date')];
    const values = ['03.04.2026', ...Array(1001).fill('')];
    await historise(db, table, csv(linesOf(values)), day);
    const source = csv(linesOf([...values, '03.25.2026']));
    expect((await historise(db, table, source, { ...nextDay, dryRun: true })).counts.changed).toBe(1);
    expect((await historise(db, table, source, nextDay)).counts).toMatchObject({ changed: 1, added: 1 });
    expect(await read(db, table, { where: { id: 0 } })).toEqual([{ id: 0, v: '2026-03-04' }]);
  });

  test("a replay reads by its run's formats and order, the table's, and those that it is given", async () => {
    const db = await open();
    const columns = { id: 'integer', v: 'date', price: 'numeric', rate: 'numeric', ok: 'boolean' };
    const first = defineTable({ name: 't', key: ['id'], columns });
    const content = 'id,v,price,rate,ok\n0,03.25.2026,£1,1,y\n1,03.04.2026,£2,5%,ja\n';
    const source = csv(Buffer.from(content), { formats: { price: { unit: '£' } } });
    const { id: run } = await historise(db, first, source, day);
    const ok = { type: 'boolean', format: { trueWords: 'ja' } };
    const table = defineTable({ name: 't', key: ['id'], columns: { ...columns, ok } });
    await replayRejects(db, table, { run, formats: { rate: { percent: true } } });
    expect((await read(db, table))[1]).toEqual({
      id: 1,
      v: '2026-03-04',
      price: '2',
      rate: '0.05',
      ok: true,
    });
    expect((await storedTables(db))[0].columns[4].format).toEqual(ok.format);
  });

  test('infinity is the open end, and its row is kept', async () => {
    const db = await open();
    const table = tableOf('timestamp', { validity: { from: 'a', to: 'b', end: 'inclusive' } });
    await historise(
      db,
      table,
      csv(Buffer.from('id,v,a,b\n0,infinity,2026-01-01,infinity\n1,-infinity,-infinity,Infinity\n')),
    );
    expect(await read(db, table, { on: '9000-01-01' })).toEqual(
      objectsOf(['9999-12-31T00:00:00.000Z', '0001-01-01T00:00:00.000Z']),
    );
  });
});
