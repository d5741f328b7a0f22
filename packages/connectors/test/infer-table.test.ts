import { csv, inferTable, jsonLines } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise } from '@red/historisation';
import { expect, test } from 'vitest';
import { failure } from './read-csv.js';

test.each([
  [['1', '-2', ''], 'integer'],
  [['1', '007'], 'text'],
  [['+4930123'], 'text'],
  [['12E3'], 'text'],
  [['1', '9007199254740993'], 'bigint'],
  [['10.0', '0.5'], 'numeric'],
  [['1,234'], 'numeric'],
  [[1.5, 1e300], 'double'],
  [['yes', 'No', true], 'boolean'],
  [['N', 'Y'], 'text'],
  [['2026-03-04', '03/04/2026'], 'date'],
  [['1.2.30'], 'text'],
  [['2026-03-04', '2026-03-04 09:30', new Date(0)], 'timestamp'],
  [['123e4567-e89b-12d3-a456-426614174000'], 'uuid'],
  [[{ a: 1 }, [2], 3], 'json'],
  [[1, { '#error': '#N/A' }], 'integer'],
  [['1', 'NA'], 'text'],
  [[null], 'text'],
])('%j is %s', async (values, type) => {
  expect((await inferTable(values.map((a, id) => ({ id, a })))).columns.a).toBe(type);
});

test('the proposal is plain data that loads its file without a reject', async () => {
  const source = csv(Buffer.from('Name;Customer No;xmin\nAnn;007;1,5\nBob;008;\n'), {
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

test('the key shows which row is the header', async () => {
  const source = csv(Buffer.from('Customers\nid;name\n1;Ann\n'));
  expect(Object.keys((await inferTable(source, { key: ['id'] })).columns)).toEqual(['id', 'name']);
});
