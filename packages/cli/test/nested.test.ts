import { defineTable, inMemory } from '@red/core';
import { applyTable } from '@red/historisation';
import { expect, test } from 'vitest';
import { shell } from './shell.js';

test('red load feeds a child table from a list', async () => {
  const database = inMemory();
  const columns = { of: { type: 'text', references: 'purchase' }, place: 'integer', sku: 'text' };
  await applyTable(database, defineTable({ name: 'purchase', key: ['id'], columns: { id: 'text' } }));
  await applyTable(database, defineTable({ name: 'line', key: ['of', 'place'], columns }));
  const { red } = shell({ 'a.json': '[{"id":"P","lines":[{"sku":"x"},{"sku":"y"}]}]' }, { database });
  const load = async (flags) => (await red(`load a.json --table purchase --child lines=${flags}`)).both;
  expect(await load('lime')).toContain('no table "lime"');
  expect(await load('line:place --dry-run')).toContain('In the child table line: 2 added.');
  expect(await load('line:place')).toMatch(/its lists into line for .*: 2 added/);
});

test('a new table has no column for a list that feeds a child table', async () => {
  const database = inMemory();
  const columns = { of: { type: 'text', references: 'purchase' }, sku: 'text' };
  await applyTable(database, defineTable({ name: 'line', key: ['of', 'sku'], columns }));
  const { done, json } = shell({ 'a.json': '[{"id":"P","lines":[{"sku":"x"}]}]' }, { database });
  await done('load a.json --table purchase --infer --child lines=line');
  expect([await json('show purchase'), await json('show line')]).toEqual([
    [{ id: 'P' }],
    [{ of: 'P', sku: 'x' }],
  ]);
});

test('red retype says what does not fit, and which flag helps', async () => {
  const { red } = shell({ 'a.csv': 'id,code,born\n1,007,03/04/2001\n' });
  await red('load a.csv --table t --key id');
  expect((await red('retype t code=number')).both).toContain('column=type');
  expect((await red('retype t born=date')).both).toMatch(
    /month first\).*--column-format born.dateFormat=DD\/MM\/YYYY/s,
  );
  expect((await red('retype t code=integer')).both).toMatch(
    /1 stored value does not fit.*--drop-leading-zeros/s,
  );
  expect((await red('retype t code=integer --drop-leading-zeros --dry-run')).both).toContain(
    'can go from text',
  );
  expect((await red('show t --format json')).stdout).toContain('"007"');
});
