import { randomBytes } from 'node:crypto';
import { encodeFields, migrate, sql, transact } from '@red/core';
import {
  ensureKeyDomain,
  keyMapRelation,
  keysFormat,
  lookupEncodedKeys,
  openKeyWriter,
} from '@red/surrogate-keys';
import { expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import { withSizes } from '../../../test/support/sizes.js';

const name = `table:Größe "it's" ${'x'.repeat(50)}`;
const longKey = encodeFields([randomBytes(6000).toString('hex'), 'a\\b']);

async function withDomain(db) {
  await migrate(db, keysFormat);
  await transact(db, (tx) => ensureKeyDomain(tx, { name, bytes: 8 }));
  return db;
}

async function write(tx, ...batches) {
  const writer = await openKeyWriter(tx, name);
  const uids = await Promise.all(batches.map((keys) => writer.resolve(keys)));
  await writer.finish();
  return uids;
}

const load = (db, ...batches) => transact(db, (tx) => write(tx, ...batches));
const lookup = (db, keys, domain = name) =>
  transact(db, (tx) => lookupEncodedKeys(tx, domain, keys), { snapshot: true });

onEveryAdapter('a key writer', (open) => {
  test('numbers new keys in order, each once, on a first load and on later ones', async () => {
    const db = await withDomain(await open());
    expect(await load(db, [])).toEqual([[]]);
    expect(await load(db, ['b', 'a', 'b'], ['a', longKey])).toEqual([
      [1, 2, 1],
      [2, 3],
    ]);
    expect(await load(db, ['d', 'a', 'd', longKey], ['d', 'c'], [''], [])).toEqual([
      [4, 2, 4, 3],
      [4, 5],
      [6],
      [],
    ]);
    expect(await lookup(db, ['c', 'z', '', longKey, `${longKey}x`])).toEqual([5, undefined, 6, 3, undefined]);
  });

  test.each(['first', 'later'])(
    'never reuses the numbers of a %s load that was rolled back',
    async (which) => {
      const db = await withDomain(await open());
      if (which === 'later') await load(db, ['old']);
      const seen = [];
      const failed = transact(db, async (tx) => {
        const writer = await openKeyWriter(tx, name);
        for (let batch = 0; batch < 40; batch++) seen.push(...(await writer.resolve([`k${batch}`])));
        throw new Error('source failed');
      });
      await expect(failed).rejects.toThrow('source failed');
      expect(await lookup(db, ['k0'])).toEqual([undefined]);
      expect((await load(db, ['other']))[0][0]).toBeGreaterThan(Math.max(...seen));
    },
  );

  test('shows its keys to lookups and later writers of the same transaction', async () => {
    const db = await open();
    await migrate(db, keysFormat);
    await transact(db, async (tx) => {
      await ensureKeyDomain(tx, { name, bytes: 8 });
      expect(await lookupEncodedKeys(tx, name, ['a'])).toEqual([undefined]);
      const writer = await openKeyWriter(tx, name);
      await writer.resolve(['a']);
      expect(await lookupEncodedKeys(tx, name, ['a', 'b'])).toEqual([1, undefined]);
      await writer.finish();
      expect(await write(tx, ['b', 'a'])).toEqual([[2, 1]]);
      expect(await lookupEncodedKeys(tx, name, ['a', 'b'])).toEqual([1, 2]);
    });
  });

  test('needs its domain, while a lookup in an unknown domain finds nothing', async () => {
    const db = await open();
    await migrate(db, keysFormat);
    const undone = transact(db, async (tx) => {
      await ensureKeyDomain(tx, { name, bytes: 8 });
      await write(tx, ['a']);
      throw new Error('source failed');
    });
    await expect(undone).rejects.toThrow('source failed');
    await expect(load(db, ['a'])).rejects.toMatchObject({ code: 'UNKNOWN_KEY_DOMAIN' });
    expect(await lookup(db, ['a'])).toEqual([undefined]);
  });
});

onSqlAdapters('the key map', (open) => {
  test('can be joined in a view', async () => {
    const db = await withDomain(await open());
    const view = db.name('adm', 'some_view');
    await db.transaction(async (tx) =>
      tx.script(sql`create view ${view} as select * from ${await keyMapRelation(tx, name)} as keys`),
    );
    await load(db, [encodeFields(['a', null]), longKey]);
    expect(await db.query(sql`select * from ${view} order by uid`)).toEqual([
      { uid: '1', natural_key: 'a\t\\N' },
      { uid: '2', natural_key: longKey },
    ]);
  });

  test.each([
    ['in memory', {}],
    ['in a temporary file', { memoryBytes: 0 }],
    ['nowhere, for lack of a temporary folder', { memoryBytes: 0 }, '/no/such/folder'],
    ['nowhere, being too many', { maxKeys: 2500 }],
  ])('resolves thousands of keys that a writer holds %s', async (_, sizes, folder = undefined) => {
    const db = await withDomain(await open());
    if (folder) vi.stubEnv('TMPDIR', folder);
    onTestFinished(() => vi.unstubAllEnvs());
    const uids = Array.from({ length: 4000 }, (_, index) => index + 1);
    const keys = uids.map((uid) => `${'ü'.repeat(uid % 50)}${uid}`);
    await withSizes({ keys: { batch: 1000, pagesPerFetch: 7, ...sizes } }, async () => {
      const first = keys.slice(0, 3000);
      expect(await load(db, first, first)).toEqual([uids.slice(0, 3000), uids.slice(0, 3000)]);
      expect(await load(db, keys, keys.toReversed())).toEqual([uids, uids.toReversed()]);
    });
    expect(await load(db, [keys[3999], 'next'])).toEqual([[4000, 4001]]);
  });

  test('refuses a key with a line break, which would shift the keys after it', async () => {
    const db = await withDomain(await open());
    await expect(load(db, ['a', 'b\nc', 'd'])).rejects.toMatchObject({
      code: 'INVALID_KEY',
      details: { index: 1 },
    });
  });

  test('cannot be committed without its indexes', async () => {
    const db = await withDomain(await open());
    const unfinished = db.transaction(async (tx) => (await openKeyWriter(tx, name)).resolve(['a']));
    await expect(unfinished).rejects.toThrow('finish_the_key_writer_before_commit');
    expect(await lookup(db, ['a'])).toEqual([undefined]);
  });
});
