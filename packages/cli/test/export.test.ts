import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTable, inMemory } from '@red/core';
import { erase, restrict } from '@red/gdpr';
import { exportTable, historise } from '@red/historisation';
import { applyMarts, defineMart, grant } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import { screen, shell } from './shell.js';

const staff = defineTable({
  name: 'staff',
  key: ['id'],
  rowsBy: ['region'],
  columns: { id: 'text', name: { type: 'text', personal: true }, region: 'text', phone: 'text' },
});
const person = (id, name, region, phone = null) => ({ id, name, region, phone });
const [ada, ben] = [person('S1', 'Ada Thorn', 'North', '+49 30'), person('S2', 'Ben Holly', 'West', '-')];

async function staffed(database = inMemory()) {
  const load = (businessDate, rows) => historise(database, staff, rows, { businessDate });
  await load('2026-03-01', [ada, ben]);
  const opened = shell({}, { database });
  return { ...opened, load, text: (name) => readFileSync(join(opened.cwd, name), 'utf8') };
}
const linesOf = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const tokenIn = (stderr) => /--since (\S+)/.exec(stderr)[1];

test('every CSV says when it guards a value, and has an exact form', async () => {
  const { done, text } = await staffed();
  for (const command of ['show staff', 'history staff S1', 'export-subject staff S1']) {
    const [safe, exact] = [
      await done(`${command} --format csv`),
      await done(`${command} --format csv --exact`),
    ];
    expect(safe.stderr).toMatch(/apostrophe was put before \d values?.*--exact/);
    expect([safe.stdout.replaceAll("'+49", '+49'), exact.stderr]).toEqual([exact.stdout, '']);
    expect(safe.stdout).toContain(",'+49 30");
  }
  expect((await done('export staff --out a.csv --order-by id')).stderr).toContain('before 1 value ');
  expect(text('a.csv')).toBe("id,name,region,phone\r\nS1,Ada Thorn,North,'+49 30\r\nS2,Ben Holly,West,-\r\n");
  await done('export staff --out a.csv --exact');
  expect((await done('load a.csv --table staff --date 2026-03-02')).stderr).toContain('2 unchanged');
});

test.each(['parquet', 'jsonl', 'csv'])('a history goes to another warehouse as %s', async (format) => {
  const { done, red, write, json, load } = await staffed();
  await load('2026-03-02', [ada]);
  await load('2026-03-04', [ada, { ...ben, phone: '' }]);
  await done(`export staff --out h.${format} --history`);
  write({ 'staff.json': (await done('describe staff --definition --format json')).stdout });

  const other = { database: inMemory() };
  expect(await red(`import h.${format} --table staff`, other)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--definition'),
  });
  expect((await done(`import h.${format} --table staff --definition staff.json`, other)).stderr).toContain(
    '3 versions',
  );
  const timeline = (found) => found.map(({ from, to, row }) => ({ from, to, row }));
  for (const id of ['S1', 'S2']) {
    const imported = JSON.parse((await done(`history staff ${id} --format json`, other)).stdout);
    expect(timeline(imported)).toEqual(timeline(await json(`history staff ${id}`)));
  }
});

onEveryAdapter('a reader', (open) => {
  test('exports and follows only what they see, until their rights change', async () => {
    const db = await open();
    const { done, red, json, text, load } = await staffed(db);
    const as = '--as member --attribute region=North';
    expect((await json(`export staff --out a.jsonl ${as}`)).rows).toBe(0);
    await grant(db, {
      role: 'member',
      table: staff,
      rows: { region: { attribute: 'region' } },
      mask: { name: 'partial' },
    });
    const { token } = await json(`export staff --out a.jsonl --history ${as}`);
    expect(linesOf(text('a.jsonl'))).toMatchObject([
      { id: 'S1', name: '****horn', bdate_from: '2026-03-01' },
    ]);

    // The first change is hidden by the mask.
    await load('2026-03-02', [
      { ...ada, name: 'Eva Thorn' },
      { ...ben, region: 'North' },
    ]);
    const next = await json(`export staff --out a.jsonl --since ${token} ${as}`);
    expect(linesOf(text('a.jsonl'))).toMatchObject([{ id: 'S2', name: '****olly', dv_change: 'added' }]);
    expect(linesOf((await done(`changes staff --since ${token} ${as}`)).stdout)).toMatchObject([
      { change: 'added', after: { name: '****olly' }, token: next.token },
    ]);
    expect(await json(`diff staff --from 2026-03-01 ${as}`)).toMatchObject([
      { change: 'added', key: { id: 'S2' } },
    ]);

    await restrict(db, staff, { id: 'S1' });
    expect((await red(`changes staff --since ${next.token} ${as}`)).stderr).toContain('HISTORY_REWRITTEN');
    await done(`export staff --out a.jsonl --all ${as}`);
    expect(linesOf(text('a.jsonl')).map(({ id }) => id)).toEqual(['S2']);
  });
});

onSqlAdapters('a mart', (open) => {
  test('is shown and exported, for the owner and for a reader', async () => {
    const db = await open();
    const { red, json, text, cwd } = await staffed(db);
    const mart = defineMart({
      name: 'heads',
      key: ['region'],
      rowsBy: ['region'],
      sql: ({
        psb,
      }) => `select region, count(*) as heads, 'NaN'::numeric as share, 'infinity'::timestamptz as ends
        from ${psb}.staff group by region`,
    });
    await applyMarts(db, [mart]);
    await grant(db, {
      role: 'north',
      mart,
      rows: { region: ['North'] },
      reveal: ['region', 'heads', 'share', 'ends'],
    });
    expect(await json('show heads --columns region,heads --order-by region:desc --where heads=1')).toEqual([
      { region: 'West', heads: '1' },
      { region: 'North', heads: '1' },
    ]);
    expect(await json('show heads --columns region --as north')).toEqual([{ region: 'North' }]);
    await json('export heads --out a.csv --as north');
    expect(text('a.csv')).toBe('region,heads,share,ends\r\nNorth,1,NaN,infinity\r\n');
    const path = join(cwd, 'a.parquet');
    expect(await exportTable(db, mart, path, { columns: ['heads', 'share'] })).toMatchObject({
      rows: 2,
      asText: ['share'],
      token: undefined,
    });
    expect((await red('export heads --out a.parquet')).stderr).toContain('Column "ends" has a time outside');
    for (const line of ['show heads --on 2026-03-01', 'export heads --out a.csv --history'])
      expect((await red(line)).code).toBe(2);
  });
});

test('changes resume from the token of any run, and an erasure ends that', async () => {
  const { done, red, load, database } = await staffed();
  await load('2026-03-02', [ada]);
  const all = await done('changes staff');
  const [first, second, third] = linesOf(all.stdout);
  expect([first.token, third.token]).toEqual([undefined, tokenIn(all.stderr)]);
  for (const since of [second.token, 'run:1', first.knownAt])
    expect(linesOf((await done(`changes staff --since ${since}`)).stdout)).toEqual([third]);
  expect((await done('changes staff --since now')).stdout).toBe('');

  await expect.poll(() => new Date().toISOString() > third.knownAt).toBe(true);
  await erase(database, staff, { id: 'S2' });
  for (const since of [third.token, 'run:2'])
    expect(await red(`changes staff --since ${since}`)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/HISTORY_REWRITTEN.*--force/),
    });
  await done(
    `changes staff --since ${tokenIn((await done(`changes staff --since ${third.token} --force`)).stderr)}`,
  );
});

test('following ends at a signal with a token, at a closed pipe, and at an erasure', async () => {
  const { red, done, load, database } = await staffed();
  const stop = new AbortController();
  let printed = '';
  const stdout = screen((text) => {
    printed += text;
  });
  const following = red('changes staff --follow --interval 0.005', { stdout, signal: stop.signal });
  await expect.poll(() => linesOf(printed).length).toBe(2);
  await load('2026-03-02', [ada]);
  await expect.poll(() => linesOf(printed).length).toBe(3);
  stop.abort();
  const { code, stderr } = await following;
  expect([code, (await done(`changes staff --since ${tokenIn(stderr)}`)).stdout]).toEqual([0, '']);

  expect(await red('changes staff --follow', { stdout: screen(() => new Error()) })).toMatchObject({
    code: 0,
    stderr: '',
  });

  const overtaken = red('changes staff --follow --interval 0.005', { stdout });
  await expect.poll(() => linesOf(printed).length).toBe(6);
  await erase(database, staff, { id: 'S2' });
  expect((await overtaken).stderr).toContain('HISTORY_REWRITTEN');
});

test('more rows than are sorted in memory come in order of their numbers', async () => {
  const database = inMemory();
  const table = defineTable({ name: 't', key: ['id'], columns: { id: 'integer', size: 'text' } });
  const rows = Array.from({ length: 21_000 }, (_, id) => ({
    id,
    size: id % 11 ? String((id * 7919) % 1009) : null,
  }));
  await historise(database, table, rows);
  const sorted = rows.toSorted((left, right) => (left.size ?? 2000) - (right.size ?? 2000));
  const shown = await shell({}, { database }).json('show t --order-by size');
  expect(JSON.stringify(shown)).toBe(JSON.stringify(sorted));
});
