import { readdirSync } from 'node:fs';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { defineTable } from '@red/core';
import { applyTable, historise, storedTables } from '@red/historisation';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { writeXlsx } from '../../connectors/test/write-xlsx.js';
import { shell } from './shell.js';

const first = 'load a.csv --table t --key id --date 2026-03-01';
const people = 'id,name\n007,Ann\n8,Bob\n';
const rows = [
  { id: '007', name: 'Ann' },
  { id: '8', name: 'Bob' },
];

onEveryAdapter('a table made from a file', (open) => {
  test('keeps its columns as text, and later loads need no key', async () => {
    const { done, json } = shell(
      { 'a.csv': people, 'b.csv': 'NAME;id\nAnna;007\n' },
      { database: await open() },
    );
    expect(await done(first)).toMatchObject({
      stdout: '',
      stderr: 'Run 1 loaded a.csv into t for 2026-03-01: 2 added.\n',
    });
    expect((await json('load b.csv --table t --date 2026-03-02')).counts).toMatchObject({
      changed: 1,
      deleted: 1,
    });
    expect(await json('show t --on 2026-03-01')).toEqual(rows);
    expect(await json('show t')).toEqual([{ id: '007', name: 'Anna' }]);
  });
});

describe('formats', () => {
  const columnData = ['id', 'name'].map((name) => ({ name, data: rows.map((row) => row[name]) }));
  const files = {
    'a.tsv': people.replaceAll(',', '\t'),
    'a.csv.gz': gzipSync(people),
    'titled.csv': `Our people\n${people}`,
    'a.json': '[{"id":"007","name":"Ann"},{"id":8,"name":"Bob"}]',
    'a.jsonl': rows.map((row) => JSON.stringify(row)).join('\n'),
    'a.parquet': Buffer.from(parquetWriteBuffer({ columnData })),
    'a.xlsx': writeXlsx({
      Notes: [
        ['by', 'on'],
        ['me', 'Monday'],
      ],
      People: [
        ['id', 'name'],
        ['007', 'Ann'],
        [8, 'Bob'],
      ],
    }),
  };

  test.each(Object.keys(files))('%s gives the same rows, as a file and from stdin', async (name) => {
    const { done, json } = shell(files);
    await done(`load ${name} --table t --key id`);
    await done(`load - --table u --key id --file-name ${name}`, { piped: files[name] });
    expect([await json('show t'), await json('show u')]).toEqual([rows, rows]);
  });

  test('nested JSON stays JSON, and a property that some records lack is NULL there', async () => {
    const { done } = shell({ 'a.jsonl': '{"id":1}\n{"id":2,"tags":{"n\\"":9007199254740993}}' });
    await done('load a.jsonl --table t --key id');
    expect((await done('show t --format json')).stdout).toBe(
      '[\n{"id":"1","tags":null},\n{"id":"2","tags":{"n\\"":9007199254740993}}\n]\n',
    );
  });

  test('a decimal comma far down is text like any other', async () => {
    const lines = Array.from({ length: 1100 }, (_, id) => `${id},1.234\n`).join('');
    const { json } = shell({ 'a.csv': `id,amount\n${lines}x,"1,5"\n` });
    expect((await json(first)).counts.added).toBe(1101);
  });

  test('stdin is CSV unless said otherwise, and may bring several deltas a day', async () => {
    const { done, json } = shell();
    await done('load - --table t --key id --mode delta', { piped: 'id,name\n007,Ann\n' });
    await done('load - --table t --mode delta --input-format json', { piped: '[{"id":8,"name":"Bob"}]' });
    expect(await json('show t')).toEqual(rows);
  });

  test('a folder is loaded by the dates in its names, once', async () => {
    const { json } = shell({ 'in/p_2026-03-02.csv': 'id,name\n8,Bo\n', 'in/p_2026-03-01.csv': people });
    expect((await json('load in --table t --key id')).map((run) => run.businessDate)).toEqual([
      '2026-03-01',
      '2026-03-02',
    ]);
    expect((await json('load in --table t')).map((run) => run.status)).toEqual(['skipped', 'skipped']);
    expect(await json('show t --on 2026-03-01')).toEqual(rows);
  });

  test('old files of a folder fill neither the output nor the list of runs', async () => {
    const { done, json } = shell({ 'in/2026-03-01.csv': people, 'in/2026-03-02.csv': people });
    await done('load in --table t --key id');
    expect((await done('load in --table t')).stderr).toBe('Skipped 2 files that RED has loaded already.\n');
    expect((await json('runs')).map(({ id }) => id)).toEqual([2, 1]);
    expect((await json('runs --status skipped')).map(({ id }) => id)).toEqual([4, 3]);
  });

  test('a folder that stops at a broken file still gives the warnings of the files before it', async () => {
    const { red } = shell({ 'in/2026-03-01.csv': 'id,n\n1,many\n', 'in/2026-03-02.csv': 'id,n\n' });
    const { code, stderr } = await red('load in --table t --key id --type n=integer --null-if-invalid n');
    expect(code).toBe(3);
    expect(stderr).toMatch(
      /\nRun 1: .*\nerror DELIVERY_HELD: Loading stopped at "2026-03-02.csv", with 1 of 2/,
    );
  });
});

describe('keys, deltas and domains', () => {
  test('a key may have several columns, written in any case, and cannot change', async () => {
    const { red, done, json } = shell({ 'a.csv': 'Order,Line,n\n1,1,a\n1,2,b\n' });
    await done('load a.csv --table t --key order,line --date 2026-03-01');
    await done('load a.csv --table t --key Order --key Line --date 2026-03-02');
    expect((await json('history t 1 2')).map(({ row }) => row.n)).toEqual(['b']);
    expect(await red('load a.csv --table t --key n')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is Order, Line'),
    });
  });

  test('a first load that was held for its key can be repeated with another', async () => {
    const { red, json } = shell({ 'a.csv': 'id,line\n1,1\n1,2\n' });
    expect((await red(first)).code).toBe(3);
    expect((await json('load a.csv --table t --key id,line')).counts.added).toBe(2);
  });

  test('a delta keeps the other keys, and its deletion marker is no column', async () => {
    const { done, json } = shell({
      'a.csv': 'id,name,op\n007,Ann,I\n8,Bob,I\n',
      'b.csv': 'id,name,op\n8,,D\n',
    });
    await done(`${first} --mode delta --deleted op=D`);
    await done('load b.csv --table t --mode delta --deleted op=D');
    expect(await json('show t')).toEqual([rows[0]]);
  });

  test('a second domain must be asked for, so that a typing error makes none', async () => {
    const { red, done, json } = shell({ 'a.csv': people, 'b.csv': 'id,name\n9,Cy\n' });
    await done(`${first} --domain shop`);
    expect((await red('load b.csv --table t --domain web')).stderr).toContain('--add-domain');
    await done('load b.csv --table t --domain web --add-domain');
    expect(await json('show t --domain shop')).toEqual(rows);
    expect(await json('show t')).toHaveLength(3);
  });
});

describe('a table that changes', () => {
  test('a new column is refused, and added on request', async () => {
    const { red, done, json } = shell({ 'a.csv': people, 'b.csv': 'id,name,tier\n8,Bob,gold\n' });
    await done(first);
    expect((await red('load b.csv --table t')).stderr).toContain(
      '--unknown-columns add to keep it or --unknown-columns ignore to',
    );
    await done('load b.csv --table t --unknown-columns add');
    expect(await json('show t')).toEqual([{ id: '8', name: 'Bob', tier: 'gold' }]);
    await done('load a.csv --table t');
  });

  test('a missing column is refused until it is optional', async () => {
    const { red, done, json } = shell({ 'a.csv': people, 'b.csv': 'id\n8\n' });
    await done(first);
    expect((await red('load b.csv --table t')).stderr).toContain('pass --optional');
    await done('load b.csv --table t --optional name');
    expect(await json('show t')).toEqual([{ id: '8', name: null }]);
  });

  test("loading an application's table leaves its definition up to date", async () => {
    const { done, database } = shell({ 'a.csv': 'id,name,more\n1,Ann,x\n' });
    const columns = {
      id: 'integer',
      name: { type: 'text', personal: true },
      fax: { type: 'text', retired: true },
    };
    const table = defineTable({ name: 't', key: ['id'], columns });
    await applyTable(database, table);
    await done(`${first} --unknown-columns add`);
    await done('load a.csv --table t --date 2026-03-02');
    await historise(database, table, [{ id: 2, name: 'Bob' }]);
    const [stored] = await storedTables(database);
    expect([stored.version, stored.columns[1].personal]).toEqual([2, true]);
  });

  test('a later load does not pretend to classify a column', async () => {
    const { red, done } = shell({ 'a.csv': people });
    await done(first);
    expect(await red('load a.csv --table t --personal name')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('`red alter t --personal name`'),
    });
  });
});

describe('dry runs and held deliveries', () => {
  test('a dry run shows the changes and makes none', async () => {
    const { done, json } = shell({ 'a.csv': people, 'b.csv': 'id,name\n007,Anna\n8,Bob\n' });
    await done(first);
    expect((await done('load b.csv --table t --dry-run')).stdout).toMatch(/changed +007 +name +Ann +Anna/);
    expect(await json('show t')).toEqual(rows);
  });

  test('neither a dry run nor a mistake leaves a database behind', async () => {
    const { red, cwd } = shell({ 'a.csv': people }, {});
    const lines = [
      `${first} --dry-run`,
      'load a.csv --table t',
      'load a.csv --table t --key no',
      'load no.csv --table t --key id',
      `${first} --date soon`,
    ];
    const codes = [];
    for (const line of lines) codes.push((await red(line)).code);
    expect([codes, readdirSync(cwd)]).toEqual([[0, 2, 2, 2, 2], ['a.csv']]);
  });

  test('an empty delivery is held with exit code 3, and loads by force', async () => {
    const { red, done, json } = shell({ 'a.csv': people, 'b.csv': 'id,name\n' });
    await done(first);
    expect((await red('load b.csv --table t --dry-run')).code).toBe(3);
    expect((await red('load b.csv --table t')).code).toBe(3);
    expect(await json('show t')).toEqual(rows);
    await done('load b.csv --table t --force');
    expect(await json('show t')).toEqual([]);
  });

  test('replacing a loaded file needs a confirmation', async () => {
    const { red, done, json, write } = shell({ 'a.csv': people });
    await done(first);
    write({ 'a.csv': 'id,name\n8,Bob\n' });
    expect((await red(`${first} --if-loaded reverse`)).stderr).toContain('Pass --yes');
    await done(`${first} --if-loaded reverse --yes`);
    expect(await json('show t')).toEqual([rows[1]]);
  });
});

test.each([
  ['b.csv', 'id,name\n', '', 'or pass --force.'],
  ['b.csv', 'id,name\n,x\n', '', 'See `red rejects --run 2`'],
  ['a.csv', people, '--date 2026-03-01', 'Pass --if-loaded skip to accept that, or --if-loaded reverse to'],
  ['b.csv', `${people}Total,5\n`, '', 'Set --footer-rows 1 to leave it out, or --footer-rows 0 if'],
  ['b.csv', `x,y\n${people}`, '', 'set --skip-lines 1'],
  ['b.csv', Buffer.from('id,name\n1,\xe9\n', 'latin1'), '', 'set --encoding, such as'],
  ['b.csv', people, '--delimiter ab', '--delimiter: expected one'],
  ['b.csv', people, '--sheet x', '--sheet does not apply to this format'],
  ['b.csv', people, '--date soon', '--date is not a date'],
  ['b.csv', people, '--date-column name', 'Where records bring their own, pass --mode delta'],
  ['b.csv', 'id,name,skipLines\n', '', 'the undeclared "skipLines"'],
  ['b.csv.gz', people, '', 'set --no-gzip'],
  ['b.bin', people, '', 'pass --input-format'],
  [
    'b.json',
    '{"a":[]}',
    '',
    "Set --path to the property that holds the array of records, or to '*' if each property of an object is a record, or use --input-format jsonl",
  ],
])('advice on %s, case %#, names flags', async (name, content, flags, advice) => {
  const { red, done } = shell({ 'a.csv': people, [name]: content });
  await done(first);
  expect((await red(`load ${name} --table t ${flags}`)).stderr).toContain(advice);
});

test('the progress bar appears on a terminal only, and is wiped', async () => {
  const { done } = shell({ 'a.csv': people });
  expect((await done(first, { terminal: 80 })).stderr).toMatch(
    /█ 100% committing 2 records for t\r.\[KRun 1 loaded/,
  );
  expect((await done('load a.csv --table t')).stderr).toMatch(/^Run 2 [^\r]*$/);
});

test('a signal cancels a load that waits for its input, and changes nothing', async () => {
  const { red, done, json } = shell({ 'a.csv': people });
  await done(first);
  for (const table of ['t', 'new --key id']) {
    const stop = new AbortController();
    const stdin = new Readable({ read: () => setImmediate(() => stop.abort()) });
    expect((await red(`load - --table ${table}`, { stdin, signal: stop.signal })).code).toBe(130);
  }
  expect(await json('show t')).toEqual(rows);
});
