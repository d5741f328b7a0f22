import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { trackTable, withBatch } from '@red/audit';
import { identifier, sql } from '@red/core';
import { describe, expect, test } from 'vitest';
import { asSuperuser, onEveryAdapter, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { screen, shell } from './shell.js';

const files = {
  'a.csv': 'id,name,region\nC1,Ann,North\nC2,Bob,West\nC3,,East\nC4,too,many,fields\n',
  'b.csv': 'id,name,region\nC1,Anna,North\nC3,,East\n',
};

async function loaded(defaults?) {
  const tools = shell(files, defaults);
  await tools.done('load a.csv --table t --key id --personal name --rows-by region --date 2026-03-01');
  await tools.done('load b.csv --table t --date 2026-03-02 --user nightly');
  return {
    ...tools,
    ids: async (flags = '') => (await tools.json(`show t ${flags}`)).map(({ id }) => id).join(),
  };
}

onEveryAdapter('without a configuration', (open) => {
  test('history can be read, granted, reversed, erased and verified', async () => {
    const { done, json, ids } = await loaded({ database: await open() });
    expect(await ids('--known-at run:1')).toBe('C1,C2,C3');
    expect((await json('diff t --from 2026-03-01')).map(({ change }) => change)).toEqual([
      'changed',
      'deleted',
    ]);
    expect(await json('rejects t')).toMatchObject([{ table: 't', run: 1, line: 5, code: 'FIELD_COUNT' }]);
    expect(await json('runs --limit 1')).toMatchObject([{ id: 2, user: 'nightly' }]);

    await done('grant north --table t --rows region=North,South --mask name=partial');
    expect(await json('show t --as north')).toEqual([{ id: 'C1', name: '****', region: 'North' }]);
    await done('grant north --table t --attribute region=home');
    expect((await done('grants')).stdout).toContain("region: the reader's home");
    await done('grant member --table t --attribute region=home');
    expect([await ids('--as member --attribute home=North'), await ids('--as member')]).toEqual(['C1', '']);
    expect(await json('history t C1 --as member --attribute home=North')).toMatchObject([
      { row: { name: null } },
      { row: { name: null } },
    ]);
    expect(await json('history t C1 --as member --attribute home=West')).toEqual([]);
    expect(await json('diff t --from 2020-01-01 --as member --attribute home=North,West')).toMatchObject([
      { key: { id: 'C1' } },
    ]);
    await done('revoke member --table t');
    await done('revoke north --table t');
    expect([await ids('--as north'), await json('grants')]).toEqual(['', []]);

    await done('reverse 2 --yes');
    expect((await json('export-subject t C2')).tables.t.versions[0].row.name).toBe('Bob');
    expect(await json('erase t C2 --yes --rewrite')).toMatchObject({ subjects: 1, preview: false });
    expect(await ids()).toBe('C1,C3');
    expect(await json('verify')).toMatchObject({ ok: true, tables: 1 });
    expect((await json('status')).tables).toMatchObject([{ table: 't', lastDate: '2026-03-01' }]);
  });
});

describe('reading', () => {
  test.each([
    ['--where region=North --where REGION=West', 'C1,C2'],
    ['--where "id >= C2" --where id!=C3', 'C2'],
    ['--where "name is null"', 'C3'],
    ['--where "name is not null" --order-by name:desc --limit 1', 'C2'],
  ])('show %s', async (flags, expected) => {
    expect(await (await loaded()).ids(`--on 2026-03-01 ${flags}`)).toBe(expected);
  });

  test('show prints the chosen columns in their order', async () => {
    const { done } = await loaded();
    expect((await done('show t --columns region,id --limit 1 --format json')).stdout).toContain(
      '{"region":"North","id":"C1"}',
    );
  });

  test('history shows what is believed, and with --all what was', async () => {
    const { json } = await loaded();
    expect((await json('history t C1')).map(({ row, to }) => [row.name, to])).toEqual([
      ['Ann', '2026-03-02'],
      ['Anna', '9999-12-31'],
    ]);
    expect(await json('history t C1 --all')).toHaveLength(3);
  });

  test('a difference in CSV has a line for each value', async () => {
    const { done } = await loaded();
    expect((await done('diff t --from-known-at run:1 --format csv')).stdout.split('\r\n')).toEqual([
      'change,id,column,before,after',
      'changed,C1,name,Ann,Anna',
      'deleted,C2,name,Bob,',
      'deleted,C2,region,West,',
      '',
    ]);
  });

  test("a subject's file is for its writer only", async () => {
    const { done, cwd } = await loaded();
    await done('export-subject t C2 --format csv --out c2.csv');
    expect(readFileSync(join(cwd, 'c2.csv'), 'utf8')).toContain('name,Bob');
    if (process.platform !== 'win32') expect(statSync(join(cwd, 'c2.csv')).mode & 0o777).toBe(0o600);
  });
});

describe.each([
  ['reverse 2', 'Run 2: b.csv', 'C1,C2,C3'],
  ['erase t C1', 't: 3 deleted', 'C3'],
])('red %s', (command, consequence, after) => {
  test('is refused without a terminal, whatever is piped in', async () => {
    const { red, ids } = await loaded();
    expect(await red(command, { piped: 'y\n' })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--yes'),
    });
    expect(await ids()).toBe('C1,C3');
  });

  test('says what it will do, and goes on only after a yes', async () => {
    const { red, ids } = await loaded();
    for (const typed of ['\n', 'no\n', ''])
      expect(await red(command, { terminal: 80, typed })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(consequence),
      });
    const stop = new AbortController();
    const onStderr = (text) => text.includes('[y/N]') && setImmediate(() => stop.abort());
    expect((await red(command, { terminal: 80, signal: stop.signal, onStderr })).code).toBe(130);
    expect(await ids()).toBe('C1,C3');
    expect((await red(command, { terminal: 80, typed: 'y\n' })).code).toBe(0);
    expect(await ids()).toBe(after);
  });
});

test('a dry erasure changes nothing, and warns of a key that was never loaded', async () => {
  const { done, ids } = await loaded();
  expect((await done('erase t C1 --dry-run')).stdout).toContain('3 deleted');
  expect((await done('erase t c1 --dry-run')).stderr).toContain('never loaded');
  expect(await ids()).toBe('C1,C3');
});

test.each([
  ...['show x', 'history x 1', 'diff x --from 2026-03-01', 'rejects x', 'runs --table x', 'grants --table x'],
  ...['export-subject x 1', 'erase x 1 --yes', 'grant r --table x', 'load a.csv --table x'],
])('red %s names the tables that there are', async (command) => {
  const { red } = await loaded();
  expect(await red(command)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('Its tables are: t.'),
  });
});

test.each([
  ['show t --on soon', '--on is not a date'],
  ['show t --known-at run:9', 'no committed run 9'],
  ['show t --columns nme', 'Its columns are: id, name, region'],
  ['show t --where region', 'Write --where as'],
  ['history t C1 C2', 'in this order: id'],
  ['history t C9 --svg', 'no version of that key'],
  ['diff t', '--from'],
  ['rejects --run 9', 'no run 9'],
  ['reverse 9 --yes', 'no run 9'],
  ['revoke nobody --table t', 'no such grant'],
  ['show t --attribute home=North', 'with --as'],
  ['grant r --table t --rows region=North --attribute region=home', 'either --rows or one --attribute'],
  ['grant north', 'exactly one of --table'],
  ['shw t', 'Did you mean show?'],
  ['runs --limit many', 'whole number'],
])('red %s is a mistake', async (command, advice) => {
  const { red } = await loaded();
  expect(await red(command)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(advice) });
});

asSuperuser.onServer('on a server', (open) => {
  test('DATABASE_URL names it, and reading creates no warehouse', async () => {
    const { red, done, json } = shell(files, { env: { DATABASE_URL: serverUrl } });
    const prefix = `--prefix ${uniquePrefix()}`;
    for (const _ of ['first', 'again'])
      expect((await red(`runs ${prefix}`)).stderr).toContain('WAREHOUSE_NOT_FOUND');
    await done(`load b.csv --table t --key id ${prefix}`);
    expect(await json(`show t ${prefix}`)).toHaveLength(2);
    expect((await red(`show t ${prefix} --db elsewhere`)).stderr).toContain('elsewhere');
  });

  test('verify exits with 3 on damaged history, also into a closed pipe', async () => {
    const { red, database } = await loaded({ database: await open() });
    await database.query(sql`update ${database.name('psa', 't')} set bdate_to = '9999-12-31'`);
    expect(await red('verify')).toMatchObject({ code: 3, stdout: expect.stringContaining('OVERLAP') });
    expect((await red('verify', { stdout: screen(() => new Error()) })).code).toBe(3);
  });

  test("an application's batch can be reversed", async () => {
    const db = await open();
    const name = uniquePrefix();
    await db.query(sql`create table ${identifier('public', name)} (id integer primary key)`);
    await trackTable(db, name);
    const batch = await withBatch(db, { dataset: 'shop' }, (tx) =>
      tx.query(sql`insert into ${identifier('public', name)} values (1)`),
    );
    await shell({}, {}).done(
      `reverse ${batch.run} --yes --db ${serverUrl} --prefix ${db.schema('adm').slice(0, -4)}`,
    );
    expect(await db.query(sql`select from ${identifier('public', name)}`)).toEqual([]);
  });
});
