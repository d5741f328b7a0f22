import { readdirSync } from 'node:fs';
import { defineTable } from '@red/core';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { shell } from './shell.js';

const people = 'id,name,zip,balance,since\n1,Ann,01067,10.50,2026-03-01\n2,Bob,80331,7,\n';
const typed = { id: 'integer', name: 'text', zip: 'text', balance: 'numeric', since: 'date' };

test('red infer needs no database, and prints what a configuration takes', async () => {
  const { done, json, write, cwd } = shell({ 'a.csv': people }, {});
  expect(await json('infer a.csv --table t')).toEqual({ name: 't', key: ['id'], columns: typed });
  const { stdout, stderr } = await done('infer - --table t', { piped: people });
  expect(stderr).toMatch(/proposed key is "id".*--key.*\n.*--personal name,/);
  expect(readdirSync(cwd)).toEqual(['a.csv']);

  write({
    'red.config.ts': `import { defineWarehouse } from '@red/automation';\n${stdout}
      export default defineWarehouse({ tables: [tables.t] });`,
  });
  expect((await json('load a.csv --table t --dry-run')).counts).toMatchObject({ added: 2, rejected: 0 });
});

onEveryAdapter('red load --infer', (open) => {
  test('makes a typed table, and the same command works every day', async () => {
    const { done, json, write } = shell({ 'a.csv': people }, { database: await open() });
    const load = 'load a.csv --table t --infer --type id=bigint --personal name';
    expect((await done(`${load} --date 2026-03-01`)).stderr).not.toContain('personal');
    write({ 'a.csv': people.replace('10.50', '10.5').replace(',7,', ',8,') });
    expect((await json(`${load} --date 2026-03-02`)).counts).toMatchObject({ changed: 1, unchanged: 1 });
    expect(await json('show t --where balance<9')).toEqual([
      { id: '2', name: 'Bob', zip: '80331', balance: '8', since: null },
    ]);
  });
});

test('the table of a folder fits all its files', async () => {
  const { json } = shell({
    'in/2026-03-01.csv': 'id,n\n1,5\n2,6\n',
    'in/2026-03-02.csv': 'ID,n,more\n1,5.5,x\n2,6,y\n',
  });
  expect(await json('infer in')).toEqual({
    name: 'in',
    key: ['id'],
    columns: { id: 'integer', n: 'numeric', more: { type: 'text', optional: true } },
  });
  expect((await json('load in --table t --infer')).map(({ counts }) => counts.rejected)).toEqual([0, 0]);
});

test('without --key or --infer a load makes no table, and proposes a key', async () => {
  const { red, done } = shell({ 'a.csv': 'Order No,line,amount\n1,1,5\n1,2,6\n', 'b.csv': 'amount\n1.5\n' });
  expect(await red('load a.csv --table t')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("pass --key 'Order No,line', which is unique"),
  });
  expect((await red('load b.csv --table t')).stderr).toContain('pass --key with the columns');
  expect((await red('infer b.csv')).code).toBe(2);
  await done('load a.csv --table t --key "Order No,line"');
  expect((await done('load a.csv --table t --infer --date 2026-03-01')).stderr).toContain(
    'leaves its columns as text',
  );
});

test('each setting of a definition has a flag, which later loads may repeat but not contradict', async () => {
  const { red, done, json } = shell({ 'a.csv': 'id,part,Amount (EUR),seen,buyer,n,m\n1,,5,x,B,1,2\n' });
  const flags = [
    ...['--key id,part', '--nullable part', '--from "amount=Amount (EUR)"', '--type amount=numeric'],
    ...['--required amount', '--untracked seen', '--hidden seen', '--expose-as n=number', '--sensitive m'],
    ...['--null-if-invalid m', '--references buyer=customer', '--rows-by buyer.region', '--unique n,m'],
    ...['--business-time timestamp', '--table-time-zone Europe/Berlin', '--events', '--key-is-public'],
    ...[
      '--computed twice:numeric=amount*2',
      '--index buyer=,amount:desc',
      '--search-index seen',
      '--stage all',
    ],
    ...['--staging-days 3', '--max-ended 40%', '--max-rejected 0.1', '--allow-empty', '--no-learn'],
    ...['--description Sales', '--column-description n=Count'],
  ].join(' ');
  const expected = defineTable({
    name: 't',
    description: 'Sales',
    key: ['id', 'part'],
    columns: {
      id: 'text',
      part: { type: 'text', nullable: true },
      amount: { type: 'numeric', from: 'Amount (EUR)', required: true },
      seen: { type: 'text', tracked: false, hidden: true },
      buyer: { type: 'text', references: 'customer' },
      n: { type: 'text', exposeAs: 'number', description: 'Count' },
      m: { type: 'text', sensitive: true, onInvalid: 'null' },
    },
    ...{ businessTime: 'timestamp', timeZone: 'Europe/Berlin', events: true, keyIsPublic: true },
    ...{ rowsBy: ['buyer.region'], stage: 'all', stagingDays: 3 },
    computed: { twice: { type: 'numeric', sql: 'amount*2' } },
    indexes: [{ where: ['buyer'], orderBy: { column: 'amount', descending: true } }, { search: ['seen'] }],
    checks: { unique_n_m: { unique: ['n', 'm'] } },
    hold: { maxEnded: 0.4, maxRejected: 0.1, allowEmpty: true, learn: false },
  });
  for (const day of [1, 2]) await done(`load a.csv --table t ${flags} --date 2026-03-0${day}T09:00`);
  expect(defineTable(await json('describe t --definition'))).toEqual(expected);
  expect((await json('describe t')).version).toBe(1);

  for (const flag of ['--type amount=text', '--business-time date', '--required n', '--staging-days 4'])
    expect(await red(`load a.csv --table t ${flag}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`${flag} does not agree`),
    });
});

test.each([
  ['--type zip=int', 'There is no type "int"'],
  ['--from place=city', 'nothing named "city"'],
  ['--table-time-zone Mars', '--table-time-zone takes'],
  ['--max-ended 40', 'a percentage such as 40%'],
  ['--require-parent zip', 'needs --references'],
])('%s is refused', async (flag, reason) => {
  expect(await shell({ 'a.csv': people }).red(`infer a.csv ${flag}`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(reason),
  });
});

test('red infer tries the values in a type that a flag gives', async () => {
  const { done } = shell({
    'a.csv': 'id,zip,n,day,seen,price\n1,01067,5,03/04/2026,03/04/2026,£5\n2,80331,NA,25/04/2026,,£6\n',
  });
  const types = 'id=bigint,zip=integer,n=integer,day=timestamp,seen=date,price=double'.replaceAll(
    ',',
    ' --type ',
  );
  expect((await done(`infer a.csv --key id --type ${types}`)).stderr.match(/"\w+" has.*?record \d/g)).toEqual(
    [
      '"zip" has 1 value with leading zeros, first in record 1',
      '"n" has 1 value that cannot be read as integer, first in record 2',
      '"seen" has 1 value that cannot be read as date, first in record 1',
    ],
  );
});

test('a stored table takes another name for a column, and other thresholds', async () => {
  const { red, done, json } = shell({
    'a.csv': people,
    'b.csv': people.replace('zip', 'PLZ'),
    'c.csv': 'id,name,PLZ,balance,since\n',
  });
  expect((await done('load a.csv --table t --infer')).stderr).toContain('`red alter t --personal` can');
  expect((await red('load b.csv --table t')).stderr).toContain('--from');
  expect((await json('load b.csv --table t --from zip=PLZ')).counts.unchanged).toBe(2);
  expect((await red('load c.csv --table t')).stderr).toContain('--allow-empty');
  expect((await json('load c.csv --table t --allow-empty')).counts.deleted).toBe(2);
});

test('a key may repeat where the dates of a feed, or the periods of its rows, differ', async () => {
  const { red, done, json } = shell({
    'feed.csv': 'sku,at,op,units\nT,2026-03-01 09:00,U,1\nT,2026-03-01 10:00,D,\n',
    'prices.csv': 'sku,price,first,last\nT,3,2026-01-01,2026-02-28\nT,4,2026-03-01,\n',
  });
  const feed =
    '--mode delta --date-column at --deleted op=D --business-time timestamp --time-zone Asia/Tokyo';
  await done(`load feed.csv --table feed --infer ${feed}`);
  expect(await json('history feed T')).toMatchObject([
    { from: '2026-03-01T00:00:00.000Z', to: '2026-03-01T01:00:00.000Z' },
  ]);
  expect((await json('describe feed')).timeZone).toBe('Asia/Tokyo');

  expect((await red('load prices.csv --table price --infer --validity first,last')).code).toBe(2);
  await done('load prices.csv --table price --infer --validity first,last --validity-end inclusive');
  expect(await json('show price --on 2026-02-28')).toEqual([{ sku: 'T', price: '3' }]);
});

test('a path into nested data makes a typed column, which can be the key', async () => {
  const { done, json } = shell({
    'a.jsonl': '{"about":{"id":1},"at":[8.5,47]}\n{"about":{"id":2},"at":[]}\n',
  });
  await done('load a.jsonl --table t --infer --from id=about.id --from lon=at[0]');
  expect(await json('show t --columns id,lon')).toEqual([
    { id: 1, lon: '8.5' },
    { id: 2, lon: null },
  ]);
});

test('a reference gets the type of its parent, and can require that parent', async () => {
  const { done, json } = shell({ 'c.csv': 'id\n1\nX\n', 's.csv': 'id,buyer\n1,1\n2,1\n3,9\n' });
  await done('load c.csv --table customer --infer');
  const { counts } = await json(
    'load s.csv --table sale --infer --references buyer=customer --require-parent buyer',
  );
  expect([counts.rejected, (await json('show sale'))[0]]).toEqual([1, { id: 1, buyer: '1' }]);
});
