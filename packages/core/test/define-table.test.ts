import { defineTable } from '@red/core';
import { limits } from '@red/core/internal';
import { expect, test } from 'vitest';
import { runNode } from '../../../test/support/child-process.js';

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

test('row and key types are inferred from the definition', async () => {
  const tsc = runNode(['node_modules/typescript/bin/tsc', '-p', 'packages/core/test/row-types']);
  expect(await tsc.catch((error) => error.stdout || error)).toBe('');
});
