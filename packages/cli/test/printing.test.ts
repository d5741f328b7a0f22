import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import { parseJson } from '@red/core/internal';
import { historise } from '@red/historisation';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { screen, shell } from './shell.js';

async function holding(rows, columns: object = { id: 'text', note: 'text' }) {
  const tools = shell();
  await historise(tools.database, defineTable({ name: 't', key: ['id'], columns }), rows);
  return tools;
}

const numbered = (count) =>
  Array.from({ length: count }, (_, id) => ({ id: String(id).padStart(5, '0'), note: 'x' }));

test('columns line up under wide characters, numbers to the right, and NULL differs from empty text', async () => {
  const { done } = await holding(
    [
      { id: '東京', note: null, n: 5 },
      { id: 'e\u0301', note: '', n: -120 },
      { id: '👩‍👩‍👧', note: 'a\nb', n: null },
    ],
    { id: 'text', note: 'text', n: 'integer' },
  );
  expect((await done('show t')).stdout.split('\n')).toEqual([
    'id    note     n',
    '────  ────  ────',
    'e\u0301           -120',
    '東京  ∅        5',
    '👩‍👩‍👧    a\\nb     ∅',
    '',
  ]);
});

test('no control character of the data reaches a terminal, in any command or format', async () => {
  const hostile = '\x1b]0;x\x07\x9b31m\u202e\b\x7f';
  const { done } = shell({ [`${hostile}.csv`]: `id,n${hostile.slice(6)}\n1,${hostile}\n2,${hostile},3\n` });
  let printed = (await done(`load ${hostile}.csv --table t --key id`, { terminal: 200 })).both.replaceAll(
    '\r\x1b[K',
    '',
  );
  for (const command of ['show t', 'history t 1', 'diff t --from 2020-01-01', 'rejects', 'runs', 'runs 1'])
    for (const format of ['table', 'json', 'csv'])
      printed += (await done(`${command} --format ${format}`, { terminal: 200 })).both;
  printed += (await done('export-subject t 1 --format csv', { terminal: 200 })).both;
  expect(printed).toContain('\\u001b]0;x\\u0007\\u009b31m\\u202e');
  expect(printed).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
});

test('a terminal gets cut values and says so, and a pipe gets them whole', async () => {
  const note = '長'.repeat(100);
  const { done } = await holding([{ id: '1', note }]);
  const { stdout, stderr } = await done('show t', { terminal: 40 });
  expect(Math.max(...stdout.split('\n').map((line) => stringWidth(line)))).toBeOneOf([39, 40]);
  expect([stdout.trimEnd().at(-1), stderr]).toEqual(['…', expect.stringContaining('are cut')]);
  expect((await done('show t')).stdout).toContain(note);
});

test('rows with too many columns for the terminal are written as lists', async () => {
  const { done } = await holding([{ id: 'a'.repeat(15), note: 'b'.repeat(15) }]);
  expect((await done('show t', { terminal: 25 })).stdout).toBe(
    `id    ${'a'.repeat(15)}\nnote  ${'b'.repeat(15)}\n`,
  );
});

test('JSON and CSV have every digit, and CSV starts no formula', async () => {
  const { done } = await holding(
    [
      {
        id: '=1+1',
        big: '-9007199254740993',
        n: '-1.10',
        d: Number.NaN,
        j: parseJson('[0.12345678901234567890123]'),
      },
    ],
    { id: 'text', big: 'bigint', n: 'numeric', d: 'double', j: 'json' },
  );
  expect((await done('show t --format json')).stdout).toBe(
    '[\n{"id":"=1+1","big":"-9007199254740993","n":"-1.10","d":"NaN","j":[0.12345678901234567890123]}\n]\n',
  );
  expect((await done('show t --format csv')).stdout).toBe(
    "id,big,n,d,j\r\n'=1+1,-9007199254740993,-1.10,NaN,[0.12345678901234567890123]\r\n",
  );
});

test('any text reads back from JSON, and from CSV apart from the apostrophe before a formula', async () => {
  const unit = fc.oneof(
    fc.constantFrom(...'",;\r\n\t \\=-1\x1b\x9b\u2028'),
    fc.string({ unit: 'grapheme', maxLength: 1 }),
  );
  const notes = fc.sample(fc.option(fc.string({ unit })), { seed: 9, numRuns: 500 });
  const rows = numbered(500).map(({ id }, index) => ({ id, note: notes[index] }));
  const { done, json } = await holding(rows);
  expect(await json('show t')).toEqual(rows);

  const read = [];
  for await (const { note } of csv(Buffer.from((await done('show t --format csv')).stdout))) read.push(note);
  expect(read.map((note, index) => (note === `'${notes[index]}` ? notes[index] : note))).toEqual(notes);
  expect(read.filter((note) => /^\s*(?:[=+@]\s*\S|-.*[=;])/.test(note))).toEqual([]);
});

test.each([0, 1000, 2001])('%i rows are one JSON array, and one CSV file with one header', async (count) => {
  const { done, json } = await holding(numbered(2001));
  expect(await json(`show t --limit ${count}`)).toEqual(numbered(count));
  expect((await done(`show t --limit ${count} --format csv`)).stdout.split('\r\n')).toHaveLength(count + 2);
});

test('a closed pipe ends the output quietly, and Ctrl-C cancels it', async () => {
  const { red } = await holding(numbered(3001));
  expect(await red('show t', { stdout: screen(() => new Error()) })).toMatchObject({ code: 0, stderr: '' });

  const stop = new AbortController();
  let pages = 0;
  const stdout = screen(() => stop.abort(pages++));
  expect([(await red('show t', { stdout, signal: stop.signal })).code, pages]).toEqual([130, 1]);
});
