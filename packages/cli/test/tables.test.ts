import { defineTable } from '@red/core';
import { applyTable } from '@red/historisation';
import { applyMarts, defineMart } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { shell } from './shell.js';

const files = { 'a.csv': 'id,name,fax\n1,Ann,555\n2,Bob,\n' };
const load = 'load a.csv --table t --key id --personal name --date 2026-03-01';

onEveryAdapter('red tables, describe and drop', (open) => {
  test('show a table, and destroy a column, the table and the marts over it', async () => {
    const { red, done, json, database } = shell(files, { database: await open() });
    await done(load);
    await done('grant clerk --table t');
    expect(await json('tables')).toEqual([
      {
        name: 't',
        kind: 'table',
        key: ['id'],
        columns: 3,
        rows: 2,
        lastLoad: { run: 1, businessDate: '2026-03-01' },
      },
    ]);
    expect((await done('describe t')).stdout).toMatch(
      /^Table t has 2 rows today.*id +text +key\nname +text +personal/s,
    );

    expect((await red('drop t --column id --yes')).code).toBe(2);
    await done('drop t --column FAX --yes');
    expect((await json('describe t')).columns.map(({ name }) => name)).toEqual(['id', 'name']);

    if (database.kind !== 'memory') {
      await applyMarts(database, [
        defineMart({ name: 'm', sql: ({ psb }) => `select count(*) as n from ${psb}.t` }),
        defineMart({ name: 'above', sql: ({ apb }) => `select n from ${apb}.m` }),
        defineMart({ name: 't', sql: 'select 1 as one' }),
      ]);
      expect((await done('grant clerk --mart m')).stderr).toMatch(/only NULLs in the mart "m".*--reveal n\./);
      expect((await done('describe m')).stdout).toMatch(/is a view, and reads t\..*n +bigint +sensitive/s);
      expect((await red('drop m --yes')).stderr).toContain(
        'marts: above. Nothing was changed. Pass --cascade',
      );
      expect((await red('drop t --yes')).stderr).toContain('marts: m, above.');
      expect(await json('drop t --mart --yes')).toMatchObject({ kind: 'mart', dropped: true });
    }
    expect(await json('drop t --cascade --yes')).toMatchObject({ kind: 'table', rows: 2, dropped: true });
    expect([await json('tables'), await json('grants')]).toEqual([[], []]);
    await done('load a.csv --table t --key name --date 2026-03-01');
  });
});

onEveryAdapter('red alter', (open) => {
  test('protects a loaded column from readers, and brings it into an erasure that came before', async () => {
    const { red, done, json } = shell(
      { ...files, 's.csv': 'id,buyer,place\nS1,1,Elm\nS2,2,Oak\n' },
      { database: await open() },
    );
    await done(load);
    await done('load s.csv --table s --key id --references buyer=t');
    await done('erase t 1 --yes');
    await done('grant clerk --table s');
    expect((await red('alter s')).code).toBe(2);
    expect((await done('alter s --personal place')).stderr).toBe('Table s now has --personal place.\n');
    expect((await json('show s --as clerk')).map(({ place }) => place)).toEqual([null, null]);
    expect((await json('show s')).map(({ place }) => place)).toEqual([null, 'Oak']);
    expect((await done('alter s --personal place')).stderr).toContain('already');
  });

  test('adds checks to a loaded table, as a load does', async () => {
    const { done, json } = shell(
      {
        ...files,
        's.csv': 'id,buyer,code,seat\nS1,1,a,1\nS2,9,a,1\n',
        'more.csv': 'id,buyer,code,seat\nS3,1,a,3\nS4,8,b,4\nS5,2,c,1\nS6,2,d,6\nS7,2,e,7\nS8,2,f,8\n',
      },
      { database: await open() },
    );
    await done(load);
    await done('load s.csv --table s --key id --references buyer=t');
    expect((await done('alter s --unique code --require-parent buyer')).stderr).toContain('were not checked');
    await done('load more.csv --table s --mode delta --unique seat');
    expect((await json('show s')).map(({ id }) => id)).toEqual(['S1', 'S2', 'S6', 'S7', 'S8']);
  });
});

test('red drop says what would be lost, and destroys nothing without a yes', async () => {
  const { red, done, json } = shell(files);
  await done(load);
  await done('load a.csv --table child --key id --references id=t');
  await done('grant clerk --table t');
  const loss =
    /its 2 rows of today and all history from 1 run\.\n.*roles end: clerk\.\n.*keep their rows: child/;
  for (const [line, io, code] of [
    ['drop t', {}, 2],
    ['drop t --dry-run', {}, 0],
    ['drop t', { terminal: 80, typed: 'n\n' }, 1],
  ])
    expect(await red(line, io)).toMatchObject({ code, stderr: expect.stringMatching(loss) });
  expect(await json('show t')).toHaveLength(2);

  await done('drop t', { terminal: 80, typed: 'y\n' });
  for (const line of ['describe t', 'drop t --yes', 'drop child --mart --yes'])
    expect((await red(line)).code).toBe(2);
});

test('red describe prints a definition that a configuration takes with nothing to change', async () => {
  const { done, json, write, database } = shell();
  const table = defineTable({
    name: 'order line',
    key: ['order', 'line'],
    businessTime: 'timestamp',
    timeZone: 'Europe/Berlin',
    columns: {
      order: { type: 'text', references: 'orders', from: ['No', "Order's"] },
      line: { type: 'integer', nullable: true },
      note: { type: 'text', tracked: false, exposeAs: 'remark' },
    },
    references: { plan: { table: 'plan', columns: ['order', 'line'] } },
    domains: { shop: { columns: { order: 'login', note: true } }, post: {} },
    computed: { twice: { type: 'integer', sql: 'line * 2', sensitive: false } },
    indexes: [{ where: ['order'], orderBy: { column: 'note', descending: true } }, { search: ['note'] }],
  });
  await applyTable(database, table);
  expect(defineTable(await json(`describe "order line" --definition`))).toEqual(table);

  const { stdout } = await done('describe "order line" --definition');
  write({
    'red.config.ts': `import { defineWarehouse } from '@red/automation';\n${stdout}
      export default defineWarehouse({ tables: Object.values(tables) });`,
  });
  expect((await json('plan')).changes.filter(({ kind }) => kind === 'table')).toEqual([]);
});
