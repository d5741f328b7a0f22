import { defineTable } from '@red/core';
import { limits } from '@red/core/internal';
import { expect, test } from 'vitest';

const define = (changes) =>
  defineTable({ name: 'x', key: ['id'], ...changes, columns: { id: 'text', ...changes.columns } });
const many = Object.fromEntries(Array.from({ length: limits.columns }, (_, index) => [`c${index}`, 'text']));

test.each([
  ['a name that Postgres would cut', { name: `${'a'.repeat(63)}1` }, 'longer than 59 bytes'],
  ['a name that is too long once it has a suffix', { name: 'a'.repeat(61) }, 'longer than 59 bytes'],
  ['a name that is too long in bytes', { name: 'é'.repeat(30) }, 'longer than 59 bytes'],
  ["the name of another table's rejects", { name: 'x_err' }, 'ends in "_err"'],
  ['a column name that is too long in bytes', { columns: { ['é'.repeat(32)]: 'text' } }, '63 bytes'],
  ['a technical column', { columns: { bdate_from: 'date' } }, 'reserved'],
  ['columns that differ only in case', { columns: { ID: 'text' } }, 'two columns are named'],
  ['an unknown type', { columns: { a: 'varchar' } }, 'columns.a.type'],
  ['a misspelt option', { columns: { a: { type: 'text', sensitve: true } } }, 'sensitve'],
  ['no key', { key: [] }, 'key'],
  ['a key that is no column', { key: ['other'] }, '"other", which is not a column'],
  ['a double in the key', { columns: { id: 'double' } }, 'cannot be in a key'],
  ['a nullable whole key', { columns: { id: { type: 'text', nullable: true } } }, 'whole key'],
  ['rowsBy that is no column', { rowsBy: ['region'] }, 'rowsBy names "region"'],
  ['an offset as its zone', { timeZone: '+01:00' }, 'zone name'],
  ['an index on no column', { indexes: [{ orderBy: 'other' }] }, 'index 1 names "other"'],
  ['an empty index', { indexes: [{}] }, 'names no column'],
  ['an index that sorts JSON', { columns: { a: 'json' }, indexes: [{ orderBy: 'a' }] }, 'cannot be sorted'],
  [
    'an index that searches numbers',
    { columns: { a: 'integer' }, indexes: [{ search: ['a'] }] },
    'cannot be searched',
  ],
  [
    'an index of both kinds',
    { columns: { a: 'text' }, indexes: [{ search: ['a'], where: ['id'] }] },
    'cannot have where',
  ],
  ['too many columns', { columns: many }, 'more than 1500 columns'],
])('a table with %s is refused', (_, changes, problem) => {
  expect(() => define(changes)).toThrow(
    expect.objectContaining({ code: 'INVALID_DEFINITION', message: expect.stringContaining(problem) }),
  );
});

test('names at the limit, and with any punctuation, are kept as given', () => {
  const table = define({ name: 'a'.repeat(59), columns: { ['b'.repeat(63)]: 'text', 'a."b"; --': 'date' } });
  expect(table.columns.map(({ name }) => name)).toEqual(['id', 'b'.repeat(63), 'a."b"; --']);
});
