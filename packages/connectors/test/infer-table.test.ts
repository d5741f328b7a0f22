import { csv, inferTable, jsonLines } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise, read } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { failure } from './read-csv.js';

const fileOf = (text, options?) => csv(Buffer.from(text), options);

async function proposal(source, options = {}) {
  const notes = [];
  const definition = await inferTable(source, { name: 't', ...options, onNote: (note) => notes.push(note) });
  return { ...definition, notes, said: notes.map(({ message }) => message).join('\n') };
}
const columnOf = (values, name = 'a') => proposal(values.map((value, id) => ({ id, [name]: value })));

test.each([
  [['1', '-2', ''], 'integer'],
  [['1', '007'], 'text'],
  [['+4930123'], 'text'],
  [['12E3'], 'text'],
  [['1', '1400000000'], 'bigint'],
  [['1', '9007199254740993'], 'bigint'],
  [['4111111111111111', '5500005555555559'], 'text'],
  [['10.0', '0.5'], 'numeric'],
  [['1,234', '1,234,567'], { type: 'numeric', format: { decimalMark: '.' } }],
  [['£67.40', '-£2', '3'], { type: 'numeric', format: { unit: '£' } }],
  [['£1', '$1'], 'text'],
  [[1.5, 1e300], 'double'],
  [['yes', 'No', true], 'boolean'],
  [['N', 'Y'], 'text'],
  [['2026-03-04', '04.03.2026'], 'date'],
  [['03/04/2026', '03/25/2026'], { type: 'date', format: { dateFormat: 'MM/DD/YYYY' } }],
  [['1.2.30'], 'text'],
  [['2026-03-04', '2026-03-04 09:30', new Date(0)], 'timestamp'],
  [['123e4567-e89b-12d3-a456-426614174000'], 'uuid'],
  [[{ a: 1 }, [2], 3], 'json'],
  [[1, { '#error': '#N/A' }], 'integer'],
  [[null], 'text'],
])('%j is %j', async (values, type) => {
  expect((await columnOf(values)).columns.a).toEqual(type);
});

test.each([
  ['zip', '80331', 'text'],
  ['customerPhone', '5551234', 'text'],
  ['version', '1.10', 'text'],
  ['unit_price', '12', 'numeric'],
  ['start_date', '20260301', 'date'],
  ['visits', '20260301', 'bigint'],
])('the name %s makes %s %s', async (name, value, type) => {
  expect((await columnOf([value], name)).columns[name]).toBe(type);
});

test.each([
  [['1', 'NA'], "format: { nullMarker: 'NA' }"],
  [['1,234', '5'], "format: { decimalMark: '.' } or"],
  [['2', '3', '2,4'], 'may be lists'],
  [['1,5', '2.5'], 'others a decimal comma'],
  [['2026-03-04', '03/04/2026'], "format: { dateFormat: 'DD/MM/YYYY' } or"],
  [['13/04/2026', '04/13/2026'], 'others the month'],
  [['22.02.18'], 'firstYear'],
  [['2026-01-01T10:00:00.1234567Z'], "precision: 'microseconds'"],
  [[...'123456789', 'secret'], "1 other value, first in record 10. To reject those, declare type: 'integer'"],
])('%j stays text, with a note', async (values, advice) => {
  const { columns, said } = await columnOf(values);
  expect([columns.a, said]).toEqual(['text', expect.stringContaining(advice)]);
  expect(said).not.toContain('secret');
});

test('a marker in many columns gets one note', async () => {
  const { notes } = await proposal(fileOf('id,a,b,c\n1,NA,NA,NA\n2,5,0.5,2026-03-01\n'), { key: ['id'] });
  expect(notes).toMatchObject([
    { columns: ['a', 'b', 'c'], message: expect.stringContaining("with nullMarker: 'NA'") },
  ]);
});

test('columns that look personal are pointed out, and not marked', async () => {
  const { columns, notes } = await proposal(
    fileOf(
      'id,firstName,contact,Date of birth,mobile,product_name,email_verified\n1,A,a@example.com,,,P,true\n',
    ),
  );
  expect(notes.find(({ code }) => code === 'LOOKS_PERSONAL').columns).toEqual([
    'firstName',
    'contact',
    'Date of birth',
    'mobile',
  ]);
  expect(columns.firstName).toBe('text');
});

test('the proposal is plain data that loads its file without a reject', async () => {
  const source = fileOf('Name;Customer No;xmin\nAnn;007;1,5\nBob;008;\n', {
    fileName: 'Kunden Süd_2026-03-01.csv',
  });
  const definition = await inferTable(source);
  expect(definition).toEqual({
    name: 'kunden_sud',
    key: ['Customer No'],
    columns: { Name: 'text', 'Customer No': 'text', xmin_3: { type: 'numeric', from: 'xmin' } },
  });
  expect((await historise(inMemory(), defineTable(definition), source)).counts).toMatchObject({
    added: 2,
    rejected: 0,
  });
});

test.each([
  ['region,amount\nN,1.50\nN,2.75', undefined],
  ['amount,region\n10,N\n20,N', undefined],
  ['region,visitors\nN,310\nN,4200', undefined],
  ['region,zip,comment\nN,1,a\nN,2,b', undefined],
  ['first_name,city\nAnn,X\nBob,X', undefined],
  ['id,v\n1,a\n1.0,b', ['id', 'v']],
  ['day,v\n13/04/2026,a\n03/04/2026,a\n2026-04-03,b', ['day', 'v']],
  ['id,v\n1,a\n1,a\n2,a', ['id']],
  ['order_id,line,product_id\n1,1,70\n1,2,80\n2,1,90', ['order_id', 'line']],
  ['customer_id,id\n5,1\n6,2', ['id']],
  ['Country Name,Country Code,Year,Value\nA,AA,2020,1\nA,AA,2021,2', ['Country Code', 'Year']],
  ['date,shop,units\n2026-03-01,A,1\n2026-03-01,B,2', ['date', 'shop']],
])('the key of %j is %j', async (text, key) => {
  expect(
    await inferTable(fileOf(`${text}\n`)).then(
      (found) => found.key,
      ({ code }) => code,
    ),
  ).toEqual(key ?? 'CANNOT_INFER');
});

test('the last record of a long file counts, for the types and for the key', async () => {
  const empty = ','.repeat(97);
  const lines = Array.from({ length: 1100 }, (_, id) => `${id},2020,${id}${empty}\n`).join('');
  const { key, columns } = await inferTable(
    fileOf(`id,year,a${empty.replace(/,/g, (_, n) => `,c${n}`)}\n${lines}7,2021,0.5${empty}\n`),
  );
  expect([key, columns.a]).toEqual([['id', 'year'], 'numeric']);
});

test('a given key is checked, and a part of it that is empty becomes nullable', async () => {
  const text = 'a,b,v\n1,,x\n1,2,y\n1,2,z\n1\n';
  const { columns, said } = await proposal(fileOf(text), { key: ['a', 'b'] });
  expect(columns.b).toEqual({ type: 'integer', nullable: true });
  expect(said).toMatch(/repeats in 1 record.*"b" is empty in 1 record.*1 record with too few/s);
});

test('any proposed table loads its own file without a reject, and loses no record', async () => {
  const pools = [
    ['1', '2', '1.0', '-3', '2147483648', '(4)', '5.'],
    ['1.234', '1,234', '1,5', '2.5', '1.234,5', '1,234.5', '1.234.567', '1 234', '1e3', '1.5E-2', '1.000'],
    ['007', '7', '+1', '12E3', '99999999999999999999', '9223372036854775808', 'NaN', '-inf'],
    ['£1.50', '£1,234', '5 €', '(£2)', '5%', '3'],
    [
      '2026-03-04',
      '03/04/2026',
      '13/04/2026',
      '04/13/2026',
      '03.04.2026',
      '03.25.2026',
      '4 March 2026',
      '20260304',
    ],
    [
      '2026-03-04 09:30',
      '2026-03-04T09:30:00Z',
      '13/04/2026 9:30 PM',
      '2026-02-30',
      '2026-01-01T10:00:00.1234567Z',
    ],
    ['true', 'No', 'Y', 'NA', '-', 'x', ' x', '123e4567-e89b-12d3-a456-426614174000'],
  ];
  const names = ['id', 'code', 'date', 'amount', 'a', 'b', 'year', 'bsk'];
  const values = fc
    .subarray(pools, { minLength: 1, maxLength: 2 })
    .chain((some) => fc.subarray([...some.flat(), '', ' '], { minLength: 1, maxLength: 4 }));
  const files = fc.record({
    header: fc.shuffledSubarray(names, { minLength: 4, maxLength: 4 }),
    rows: fc.array(values, { minLength: 4, maxLength: 4 }).chain((columns) =>
      fc.array(fc.tuple(...columns.map((each) => fc.constantFrom(...each))), {
        minLength: 1,
        maxLength: 6,
      }),
    ),
    format: fc.constantFrom(',', ';', 'jsonl'),
    isNumbered: fc.boolean(),
  });
  let loaded = 0;
  await fc.assert(
    fc.asyncProperty(files, async ({ header, rows, format, isNumbered }) => {
      const [top, ...lines] = [header, ...rows].map((row, n) =>
        isNumbered ? [n ? `r${n}` : 'key', ...row] : row,
      );
      const objects = lines.map((line) =>
        JSON.stringify(Object.fromEntries(top.map((name, n) => [name, line[n]]))),
      );
      const open = () =>
        format === 'jsonl'
          ? jsonLines(Buffer.from(objects.join('\n')))
          : fileOf([top, ...lines].map((line) => `"${line.join(`"${format}"`)}"\n`).join(''), {
              footerRows: 0,
            });
      const definition = await inferTable(open(), { name: 't' }).catch((error) => {
        if (isNumbered || error.code !== 'CANNOT_INFER') throw error;
      });
      if (!definition) return;
      const [db, table] = [inMemory(), defineTable(definition)];
      const { counts } = await historise(db, table, open());
      expect([counts.rejected, (await read(db, table)).length + counts.duplicate]).toEqual([0, counts.read]);
      loaded++;
    }),
    { numRuns: 300 * Number(process.env.RED_TEST_EFFORT ?? 1) },
  );
  expect(loaded).toBeGreaterThan(150);
});

test('a property that some records lack is optional, and a key may have several columns', async () => {
  const source = jsonLines(Buffer.from('{"a":1,"b":1}\n{"a":1,"b":2,"c":"x"}'));
  expect(await inferTable(source, { name: 't' })).toEqual({
    name: 't',
    key: ['a', 'b'],
    columns: { a: 'integer', b: 'integer', c: { type: 'text', optional: true } },
  });
});

test('without a key or without columns it says so', async () => {
  await expect(inferTable([{ a: 1 }, { a: 1 }])).rejects.toEqual(failure('CANNOT_INFER', /key option/));
  await expect(inferTable([])).rejects.toEqual(failure('CANNOT_INFER', /no columns/));
  expect((await inferTable([{ a: 1 }, { a: 1 }], { key: ['A'] })).key).toEqual(['a']);
});

test('maxRecords stops the reading', async () => {
  expect((await inferTable([{ id: 1 }, { id: 'x' }], { maxRecords: 1 })).columns.id).toBe('integer');
});

test('asText keeps all but nested values as text', async () => {
  const { columns } = await inferTable([{ id: 1, since: '2026-03-01', tags: ['a'] }], { asText: true });
  expect(columns).toEqual({ id: 'text', since: 'text', tags: 'json' });
});

test('an object with personal details in it is pointed out', async () => {
  const { notes } = await proposal([
    { id: 1, buyer: { phone: '555' }, to: [{ at: 'a@example.com' }], product: { name: 'Tea' } },
  ]);
  expect(notes.find(({ code }) => code === 'LOOKS_PERSONAL').columns).toEqual(['buyer', 'to']);
});

test('a header alone shows no key', async () => {
  await expect(proposal(fileOf('a,b\n'))).rejects.toThrow('no records that could show a key');
});

test('where one column needs a decimal mark, the others get theirs', async () => {
  const { columns } = await proposal(fileOf('id,a,b,c\n1,2,"1.234,5",2.5\n2,5.,"1.234,5","1,234"\n'));
  expect([columns.a, columns.b, columns.c].map(({ format }) => format.decimalMark)).toEqual(['.', ',', '.']);
});

test('the key shows which row is the header', async () => {
  const source = fileOf('Customers\nid;name\n1;Ann\n');
  expect(Object.keys((await inferTable(source, { key: ['id'] })).columns)).toEqual(['id', 'name']);
});

test('the pattern that a note proposes for two-digit years has the separator of the values', async () => {
  const messages = [];
  await inferTable(csv(Buffer.from('id,day\n1,22.02.18\n')), {
    onNote: ({ message }) => messages.push(message),
  });
  expect(messages.join()).toContain('DD.MM.YY');
});
