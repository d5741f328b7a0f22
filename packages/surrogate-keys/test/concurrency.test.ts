import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { connect, sql, transact } from '@red/core';
import { keyDomain, keyDomainLock, keyMapRelation } from '@red/surrogate-keys';
import postgres from 'postgres';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  onEveryAdapter,
  onServer,
  onSqlAdapters,
  serverUrl,
  uniquePrefix,
} from '../../../test/support/adapters.js';
import { bundleChild } from '../../../test/support/bundle-child.js';
import { deferred } from '../../../test/support/deferred.js';

const numbered = (count) => Array.from({ length: count }, (_, index) => `k${index}`);

async function onPoolOfOne() {
  const pool = postgres(serverUrl, { max: 1 });
  onTestFinished(() => pool.end());
  return connect(pool, { prefix: uniquePrefix() });
}

onEveryAdapter('callers at the same time', (open, adapter) => {
  test('create one domain and get equal UIDs, whatever their order', async () => {
    const db = await open();
    const all = numbered(500);
    const answers = await Promise.all(
      Array.from({ length: 8 }, async (_, caller) => {
        const keys = await keyDomain(db, { name: 'product' });
        const mine = all.map((_, index) => all[(caller * 61 + index * (caller % 2 ? 499 : 1)) % 500]);
        const uids = await keys.resolveMany(mine);
        return new Map(mine.map((key, index) => [key, uids[index]]));
      }),
    );
    for (const answer of answers) expect(answer).toEqual(answers[0]);
    expect(new Set(answers[0].values())).toEqual(new Set(all.map((_, index) => index + 1)));
  });

  test.each(['inside', 'outside'])(
    'are refused only inside the transaction that holds the one connection, %s calling first',
    async (first) => {
      const db = adapter === 'server' ? await onPoolOfOne() : await open();
      const keys = await keyDomain(db, { name: 'product' });
      let outside: Promise<number> | undefined;
      await transact(db, async (tx) => {
        if (first === 'outside') outside = keys.resolve('out');
        const inside = tx.guard(() => keys.resolve('in'));
        outside ??= keys.resolve('out');
        await expect(inside).rejects.toMatchObject({ code: 'DATABASE_BUSY' });
      });
      expect(await outside).toBe(1);
      expect(await keys.lookup('in')).toBeUndefined();
    },
  );
});

onSqlAdapters('single calls', (open) => {
  test('share one query, and need none for the keys that fit the cache', async () => {
    const db = await open();
    await (await keyDomain(db, { name: 'product' })).resolveMany(numbered(1000));
    const keys = await keyDomain(db, { name: 'product', cacheSize: 1000 });
    const query = vi.spyOn(db, 'query');
    const transaction = vi.spyOn(db, 'transaction');
    const calls = () => [query.mock.calls.length, transaction.mock.calls.length];

    const uids = await Promise.all(numbered(1000).map(keys.resolve));
    expect(uids).toEqual(numbered(1000).map((_, index) => index + 1));
    expect(calls()).toEqual([1, 0]);
    await keys.resolveMany(numbered(1000));
    expect(calls()).toEqual([1, 0]);
    expect(await Promise.all(['x', 'y', 'x'].map(keys.resolve))).toEqual([1001, 1002, 1001]);
    expect(calls()).toEqual([2, 1]);
    expect(await keys.resolve('k0')).toBe(1);
    expect(calls()).toEqual([3, 1]);
  });
});

function startProcess(script, prefix, member) {
  const child = spawn(process.execPath, [script, serverUrl, prefix, String(member)], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill());
  const told = [];
  const lines = createInterface(child.stdout).on('line', (line) => told.push(...JSON.parse(line)));
  const ended = once(child, 'close');
  return { child, told, ended, ready: Promise.race([once(lines, 'line'), ended]) };
}

onServer('many processes', (open) => {
  test('leave a one-to-one mapping when one of eight is killed midway', async () => {
    const prefix = uniquePrefix();
    const script = await bundleChild(new URL('./resolving-process.ts', import.meta.url));
    const members = Array.from({ length: 8 }, (_, member) => startProcess(script, prefix, member));
    await Promise.all(members.map(({ ready }) => ready));
    for (const { child } of members) child.stdin.end('go');
    const endings = await Promise.all(members.map(({ ended }) => ended));
    expect(endings).toEqual([[null, 'SIGKILL'], ...Array(7).fill([0, null])]);
    expect(members.map(({ told }) => told.length)).toEqual([1000, ...Array(7).fill(3000)]);

    const db = await connect(serverUrl, { prefix });
    onTestFinished(() => db.close());
    const rows = await db.transaction(async (tx) =>
      tx.query(sql`select * from ${await keyMapRelation(tx, 'shared')} as keys`),
    );
    const stored = new Map(rows.map((row) => [row.natural_key, Number(row.uid)]));
    expect([rows.length, stored.size, new Set(stored.values()).size]).toEqual([4400, 4400, 4400]);
    expect(members.flatMap(({ told }) => told).filter(([key, uid]) => stored.get(key) !== uid)).toEqual([]);
  });

  test('get known keys while a writer holds the lock, and new ones after it', async () => {
    const db = await open();
    const keys = await keyDomain(db, { name: 'product', cacheSize: 0 });
    await keys.resolve('known');
    const [locked, release] = [deferred(), deferred()];
    const holder = db.transaction(async (tx) => {
      await tx.lock(keyDomainLock('product'));
      locked.resolve();
      await release.promise;
    });
    await locked.promise;
    const waiting = Promise.all(numbered(50).map(keys.resolve));
    expect([await keys.resolve('known'), await keys.resolveMany(['known'])]).toEqual([1, [1]]);
    const impatient = keys.resolveMany(['late'], { signal: AbortSignal.timeout(400) });
    await expect(impatient).rejects.toMatchObject({ code: 'CANCELLED' });
    release.resolve();
    await holder;
    expect(await waiting).toEqual(numbered(50).map((_, index) => index + 2));
  });

  test('see all of a first load of keys too long for one statement', async () => {
    const db = await open();
    const keys = await keyDomain(db, { name: 'product' });
    const long = numbered(75).map((key) => key.padEnd(1_000_000, '.'));
    const expected = long.map((_, index) => index + 1);
    expect(await keys.resolveMany([...long, long[0], long[74]])).toEqual([...expected, 1, 75]);
    expect(await keys.resolve('next')).toBe(76);
  });
});
