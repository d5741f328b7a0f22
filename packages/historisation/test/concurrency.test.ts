import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { knownNow, read, readJoined } from '@red/historisation';
import { findRuns } from '@red/registry';
import { expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, onServer, ownerUrl } from '../../../test/support/adapters.js';
import { bundleChild } from '../../../test/support/bundle-child.js';
import {
  codeOf,
  counts,
  csvText,
  file,
  item,
  itemWith,
  load,
  manyRows,
  rowsOf,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';
import { order } from './support/orders.js';
import { query } from './support/queries.js';
import { pausedFile } from './support/watched-file.js';

const prefixOf = (db) => db.schema('adm').replace(/_?adm$/, '');

async function startLoader(db) {
  const script = await bundleChild(new URL('./loader.child.ts', import.meta.url));
  const args = [script, ownerUrl, prefixOf(db), String(item.distributed)];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill('SIGKILL'));
  let printed = '';
  child.stdout.on('data', (chunk) => {
    printed += chunk;
  });
  return {
    child,
    hasRead: once(child.stdout, 'data'),
    outcome: once(child, 'close').then(() => printed.trim().split('\n').at(-1)),
  };
}

const runsUnderWay = (db, count) =>
  expect.poll(() => findRuns(db, { status: 'running' }), { timeout: 60_000 }).toHaveLength(count);

async function openLoad(db, number, values, options) {
  const source = pausedFile(csvText(rowsOf(values)));
  onTestFinished(source.resume);
  const run = load(db, number, source, options);
  await source.reached;
  return () => {
    source.resume();
    return run;
  };
}

onEveryAdapter('loads of one table at once', (open) => {
  test('queue, from its first use on, with technical times that differ', async () => {
    const db = await open();
    const runs = await Promise.all([4, 2, 1, 3].map((number) => load(db, number, { 1: `v${number}` })));
    expect(await timelineOf(db, '1')).toBe('v1[1,2) v2[2,3) v3[3,4) v4[4,)');
    expect(new Set(runs.map(({ knownAt }) => knownAt)).size).toBe(4);
  });
});

onServer('while a load is open', (open) => {
  test('a report keeps its answer, and a knownAt that could still change is refused', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const commit = await openLoad(db, 1, { 1: 'b' });
    const knownAt = await knownNow(db);
    expect([await valuesOf(db), await valuesOf(db, { knownAt })]).toEqual([{ 1: 'a' }, { 1: 'a' }]);
    expect(await codeOf(read(db, item, { knownAt: new Date(Date.now() + 1) }))).toBe('KNOWN_AT_UNSETTLED');
    await commit();
    expect([await valuesOf(db), await valuesOf(db, { knownAt })]).toEqual([{ 1: 'b' }, { 1: 'a' }]);
  });

  test('other tables are loaded, read and joined as they are now', async () => {
    const db = await open();
    const commit = await openLoad(db, 1, { 1: 'a' }, { table: itemWith({}, { name: 'slow' }) });
    await load(db, 1, { A: 'a' });
    await load(db, 1, { o1: 'A' }, { table: order });
    const joined = await readJoined(db, order, { item: { table: item } });
    await commit();
    expect(joined).toMatchObject([{ id: 'o1', item: { value: 'a' } }]);
  });

  test('a load that waits for it can be cancelled', async () => {
    const db = await open();
    const commit = await openLoad(db, 1, { 1: 'a' });
    const controller = new AbortController();
    const waiting = codeOf(load(db, 2, { 1: 'b' }, { signal: controller.signal }));
    await runsUnderWay(db, 2);
    controller.abort();
    expect(await waiting).toBe('CANCELLED');
    await commit();
    expect(await timelineOf(db, '1')).toBe('a[1,)');
  });
});

onServer('two processes with one file', (open) => {
  test('load it once', async () => {
    const db = await open();
    const loaders = [await startLoader(db), await startLoader(db)];
    await runsUnderWay(db, 2);
    for (const { child } of loaders) child.stdin.end();
    expect((await Promise.all(loaders.map(({ outcome }) => outcome))).sort()).toEqual([
      'ALREADY_LOADED',
      'done',
    ]);
    expect(await query(db, 'select count(*) as versions, count(distinct id) from psa.item')).toEqual([
      '5000 5000',
    ]);
  });

  test('leave no lock and no partial history when the winner is killed', async () => {
    const db = await open();
    await load(db, 1, manyRows(5000));
    const winner = await startLoader(db);
    await winner.hasRead;
    winner.child.kill('SIGKILL');
    await expect.poll(() => findRuns(db, { status: 'failed' }), { timeout: 60_000 }).toHaveLength(1);
    expect(await query(db, 'select value, count(*) from psa.item group by 1')).toEqual(['a 5000']);
    const retry = await load(db, 2, file(csvText(manyRows(5000, 'b')), { fileName: 'items.csv' }));
    expect(retry.counts).toEqual(counts({ read: 5000, changed: 5000 }));
  });
});
