import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shell } from './shell.js';

const text = (count, separator = ',') =>
  `id${separator}v\n${Array.from({ length: count }, (_, at) => `k${at}${separator}a\n`).join('')}`;

test('a file that was loaded by hand is released with its flags and its name, also after it has moved', async () => {
  const { red, done, json, write, cwd } = shell({ 'a.csv': text(30), 'b.dat': `title\n${text(2, '|')}` });
  await done('load a.csv --table t --key id --date 2026-03-01');
  await red('load b.dat --table t --date 2026-03-02 --input-format csv --skip-lines 1 --delimiter |');
  expect(await json('held')).toMatchObject([{ run: 2, file: 'b.dat' }]);
  expect((await done('held 2')).stderr).toContain('the first 20 keys');
  expect((await done('held 2 --format csv')).stdout.trim().split('\n')).toHaveLength(29);

  renameSync(join(cwd, 'b.dat'), join(cwd, 'moved'));
  expect((await red('release 2')).stderr).toContain('FILE_NOT_FOUND');
  write({ 'b.dat': `title\n${text(3, '|')}` });
  expect(await red('release 2')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('DELIVERY_CHANGED'),
  });
  expect((await done('release 2 moved --user ann')).stderr).toContain('loaded b.dat into t for 2026-03-02');
  expect((await json('runs'))[0]).toMatchObject({ user: 'ann', status: 'done' });
  expect((await done('held')).stderr).toBe('No delivery is held.\n');
  expect((await red('held 1')).code).toBe(2);
});

test('a pipe has to be given again', async () => {
  const { red, done, json } = shell({ 'saved.txt': '[{"id":"1"}]' });
  await red('load - --table t --key id --input-format json --expected-rows 2', { piped: '[{"id":"1"}]' });
  expect((await red('release 1')).stderr).toContain('`red release 1 -`');
  await done('release 1 saved.txt');
  expect(await json('show t')).toEqual([{ id: '1' }]);
});

test("a job's file is released through the configuration, whose hook hears of the hold", async () => {
  const { red, done } = shell({
    'in/2026-03-01.csv': text(20),
    'in/2026-03-02.csv': text(2),
    'red.config.ts': `import { defineWarehouse } from '@red/automation';
      import { defineTable } from '@red/core';
      const t = defineTable({ name: 't', key: ['id'], columns: { id: 'text', v: 'text' } });
      export default defineWarehouse({
        tables: [t],
        sources: { feed: { table: t, folder: 'in', quiet: 0 } },
        jobs: { next: { after: ['feed'], run() {} } },
        onFailure({ run }) { throw new Error('heard of run ' + run); },
      });`,
  });
  const { stderr } = await red('run');
  expect([stderr.includes('heard of run 2'), stderr.includes('`red release 2`')]).toEqual([true, true]);
  expect((await red('status --format csv')).stdout).toMatch(
    /held_deliveries\r?\ntable,t,default,held,.*,0,0,1,0,1\r?\n/,
  );
  await done('release 2');
  await done('run');
  expect((await done('status')).stdout).toContain('warnings');
  expect((await done('report --out -')).stdout).toContain('warnings of the latest loads');
});
