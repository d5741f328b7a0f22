import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter, onServer, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { runPsql } from '../../../test/support/psql.js';
import { shell } from './shell.js';

const config = (body) => ({
  'red.config.ts': `
    import { defineWarehouse } from '@red/automation';
    import { defineTable } from '@red/core';
    import { z } from 'zod';
    const t = defineTable({ name: 't', key: ['id'], columns: { id: 'integer', mail: { type: 'text', check: z.email() } } });
    export default defineWarehouse({ tables: [t], ${body} });`,
});

onEveryAdapter('the project of red init', (open) => {
  test('can be planned, applied and run at once, with nothing installed', async () => {
    const { red, done, json } = shell({}, { database: await open() });
    await done('init');
    expect(await red('plan --check')).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/create +table +sample/),
    });
    await done('apply');
    expect((await done('plan --check')).stderr).toBe('The warehouse is up to date.\n');
    expect((await done('run')).stdout).toMatch(/customers +done +2/);
    expect(await json('show sample --on 2026-03-01')).toHaveLength(2);
    expect((await json('status')).tables).toMatchObject([{ table: 'sample', lastDate: '2026-03-02' }]);
  });
});

test('init overwrites nothing', async () => {
  const { red, done, cwd } = shell({ 'old/red.config.ts': 'mine', '.gitignore': 'mine' });
  expect((await red('init old')).code).toBe(1);
  await done('init');
  expect(['old/red.config.ts', '.gitignore'].map((name) => readFileSync(join(cwd, name), 'utf8'))).toEqual([
    'mine',
    'mine',
  ]);
  expect(existsSync(join(cwd, 'old/landing'))).toBe(false);
});

test("a configuration's paths start at its own folder", async () => {
  const { done, json } = shell();
  await done('init project');
  await done('run --config project/red.config.ts');
  expect(await json('show sample')).toHaveLength(3);
});

test('load uses the configured table with its types and checks', async () => {
  const { json } = shell({ ...config(''), 'a.csv': 'id,mail\n1,a@example.com\n2,nonsense\n' });
  expect((await json('load a.csv --table t')).counts).toMatchObject({ added: 1, rejected: 1 });
  expect(await json('show t')).toEqual([{ id: 1, mail: 'a@example.com' }]);
});

test('load refuses a table whose checks it does not have', async () => {
  const { red, done } = shell({ ...config(''), 'a.csv': 'id,mail\n2,nonsense\n' });
  await done('apply');
  expect(await red('load a.csv --table t --no-config')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('CHECKS_MISSING'),
  });
});

test("load takes today from the configuration's calendar", async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2026-03-03T05:00:00Z') });
  onTestFinished(() => void vi.useRealTimers());
  const { json } = shell({ ...config("calendar: { rollover: '06:00' }"), 'a.csv': 'id,mail\n1,\n' });
  expect((await json('load a.csv --table t')).businessDate).toBe('2026-03-02');
});

test('erase waits until the legal hold of the configuration is applied', async () => {
  const { red, done, json } = shell({
    ...config("erasure: [{ table: t, holdUntil: '2999-01-01' }]"),
    'a.csv': 'id,mail\n1,\n',
  });
  await done('load a.csv --table t');
  expect((await red('erase t 1 --yes')).stderr).toContain('APPLY_NEEDED');
  await done('apply');
  await done('erase t 1 --yes');
  expect(await json('show t')).toHaveLength(1);
});

test('an export over a file that exists is private too', async () => {
  const { done, cwd } = shell({ 'a.csv': 'id\n1\n', 'out.json': '' });
  await done('load a.csv --table t --key id');
  await done('export-subject t 1 --out out.json');
  expect(statSync(join(cwd, 'out.json')).mode & 0o777).toBe(0o600);
});

test('rejects and the report count past one page', async () => {
  const { done, json } = shell({ 'a.csv': `id,name\n1,a\n${'2\n'.repeat(2001)}` });
  await done('load a.csv --table t --key id --force');
  expect(new Set((await json('rejects')).map(({ line }) => line)).size).toBe(2001);
  expect((await done('report --out -')).stdout).toContain('2,001</b>open rejects');
});

test('a held file in a landing folder is exit code 3', async () => {
  const { red } = shell({
    ...config("sources: { files: { table: t, folder: 'in', quiet: 0 } }"),
    'in/a.csv': 'id,mail\n',
  });
  expect([(await red('run')).code, (await red('run')).code]).toEqual([3, 3]);
});

test('revoking a configured grant says that it will come back', async () => {
  const { done } = shell(config("grants: [{ role: 'north', table: t }]"));
  await done('apply');
  expect((await done('revoke north --table t')).stderr).toContain('the next apply gives again');
});

test('a held file is exit code 3, and a failed job 1', async () => {
  const jobs =
    "sources: { files: { table: t, file: 'a.csv' } }, jobs: { mine: { retries: 0, run() { throw new Error('no'); } } }";
  const { red } = shell({ ...config(jobs), 'a.csv': 'id,mail\n' });
  expect(await red('run files')).toMatchObject({ code: 3, stderr: expect.stringContaining('it is empty') });
  expect(await red('status')).toMatchObject({ code: 3, stdout: expect.stringMatching(/t +held/) });
  expect(await red('run mine')).toMatchObject({ code: 1, stdout: expect.stringMatching(/mine +failed/) });
  expect((await red('run typo')).code).toBe(2);
});

test("a password in the error of a job's own code is not printed", async () => {
  const job = "jobs: { mine: { retries: 0, run() { throw new Error('No postgres://me:hunter2@db'); } } }";
  const { red } = shell(config(job));
  for (const format of ['table', 'json']) {
    const { stdout, both } = await red(`run mine --format ${format}`);
    expect(stdout).toContain('me:***@db');
    expect(both).not.toContain('hunter2');
  }
});

test('a worker loads a file that arrives, and stops on a signal', async () => {
  const { red, json, cwd } = shell({
    ...config("sources: { files: { table: t, folder: 'in' } }"),
    'in/.keep': '',
  });
  const stop = new AbortController();
  function onStderr(text) {
    if (text.includes('is running')) writeFileSync(join(cwd, 'in/t_2026-03-01.csv'), 'id,mail\n1,\n');
    if (text.includes('1 added')) stop.abort();
  }
  expect(await red('run --watch', { signal: stop.signal, onStderr })).toMatchObject({ code: 0, stdout: '' });
  expect(await json('show t')).toEqual([{ id: 1, mail: null }]);
});

test.each([
  ['one signal lets a running job finish', false, 0, 'slow: done'],
  ['a second signal cancels it', true, 130, 'slow: cancelled'],
])('%s', async (_, twice, code, line) => {
  const [first, second] = [new AbortController(), new AbortController()];
  vi.stubGlobal('slowJob', async ({ signal }) => {
    const { promise, resolve } = deferred();
    signal.addEventListener('abort', resolve);
    first.abort();
    setTimeout(() => (twice ? second.abort() : resolve()), 20);
    await promise;
    signal.throwIfAborted();
  });
  onTestFinished(() => vi.unstubAllGlobals());
  const { red } = shell(config("jobs: { slow: { schedule: '1s', run: globalThis.slowJob } }"));
  const result = await red('run --watch', { signal: first.signal, secondSignal: second.signal });
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(line) });
});

onServer('with automatic changes off', () => {
  test('plan prints a script that psql runs', async () => {
    const { red, done } = shell(config('automaticChanges: false'), { env: { DATABASE_URL: serverUrl } });
    const prefix = `--prefix ${uniquePrefix()}`;
    const { stdout } = await done(`plan --script --user ci ${prefix}`);
    expect(await runPsql(serverUrl, stdout)).toEqual({ code: 0, output: '' });
    await done(`plan --check ${prefix}`);
    expect(await red('plan --script --db folder')).toMatchObject({ code: 2, stdout: '' });
  });

  test('only apply creates anything, and plan prints its SQL', async () => {
    const { red, done } = shell(
      { ...config('automaticChanges: false'), 'a.csv': 'id,mail\n1,\n' },
      { env: { DATABASE_URL: serverUrl } },
    );
    const prefix = `--prefix ${uniquePrefix()}`;
    for (const command of ['run', 'load a.csv --table t'])
      expect((await red(`${command} ${prefix}`)).stderr).toContain('APPLY_NEEDED');
    expect((await done(`plan --sql ${prefix}`)).stdout).toMatch(/create table "\w+_psa"\."t"/);
    expect((await red(`runs ${prefix}`)).stderr).toContain('WAREHOUSE_NOT_FOUND');
    await done(`apply ${prefix}`);
    await done(`load a.csv --table t ${prefix}`);
    expect((await red(`load a.csv --table other --key id ${prefix}`)).stderr).toContain('APPLY_NEEDED');
  });
});
