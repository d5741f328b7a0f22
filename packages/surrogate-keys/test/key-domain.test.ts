import { randomBytes } from 'node:crypto';
import { keyDomain } from '@red/surrogate-keys';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';

const numbered = (count, prefix = 'k') => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const refused = (work, code) => expect(work).rejects.toMatchObject({ code });

onEveryAdapter('a key domain', (open) => {
  // Without a cache, every answer comes from storage.
  const uncached = async (options = {}) =>
    keyDomain(await open(), { name: 'product', cacheSize: 0, ...options });

  test('gives a key the same UID every time, and counts apart from other domains', async () => {
    const db = await open();
    const products = await keyDomain(db, { name: 'product', bytes: 4 });
    expect(await products.resolve('A-1')).toBe(1);
    expect(await products.resolveMany(['A-2', 'A-1', 'A-2', 'A-3'])).toEqual([2, 1, 2, 3]);
    expect(await (await keyDomain(db, { name: 'Product' })).resolve('A-3')).toBe(1);
    expect(await (await keyDomain(db, { name: 'product', bytes: 4 })).resolve('A-3')).toBe(3);
    await refused(keyDomain(db, { name: 'product', bytes: 8 }), 'KEY_DOMAIN_MISMATCH');
  });

  test('looks up without creating, and does not remember that a key was unknown', async () => {
    const db = await open();
    const keys = await keyDomain(db, { name: 'product' });
    expect([await keys.lookup('a'), await keys.naturalKey(1)]).toEqual([undefined, undefined]);
    expect(await (await keyDomain(db, { name: 'product' })).resolveMany(new Set(['b', 'a']))).toEqual([1, 2]);
    expect(await keys.lookupMany(['a', 'c', 'b'])).toEqual([2, undefined, 1]);
    expect(await keys.naturalKeys([2, 3, 2 ** 40, 1, 2])).toEqual(['a', undefined, undefined, 'b', 'a']);
    expect(await keys.resolveMany([])).toEqual([]);
  });

  test('keeps apart keys that only look alike, and returns each as it was given', async () => {
    const keys = await uncached();
    const long = randomBytes(8000).toString('hex');
    const given = [
      ...[
        '007',
        '7',
        'a',
        'A',
        'a ',
        '',
        '\\N',
        'NULL',
        'a\tb',
        'a\nb',
        '\\.',
        "'; --",
        'é',
        'e\u0301',
        '😀',
      ],
      ...[['a', 'b'], ['ab', ''], ['a', null], ['a', ''], ['a', '\\N'], [null, 'a'], [null]],
      ...[long, `${long}.`, [long, null], '€'.repeat(512), '€'.repeat(513)],
    ];
    await keys.resolveMany(given.slice(0, 1));
    expect(await keys.resolveMany(given)).toEqual(upTo(given.length));
    expect(await keys.lookupMany(given)).toEqual(upTo(given.length));
    expect(await keys.naturalKeys(upTo(given.length))).toEqual(given);
    expect(await keys.resolveMany([7, 7n, ['7'], ['a']])).toEqual([2, 2, 2, 3]);
  });

  test('burns no numbers on known keys', async () => {
    const keys = await uncached();
    for (let round = 0; round < 50; round++) await keys.resolveMany(numbered(1000));
    expect(await keys.resolve('new')).toBe(1001);
  });

  test('resolves 100,000 keys in one call, and reports progress', async () => {
    const keys = await uncached();
    const progress = [];
    const uids = await keys.resolveMany(numbered(100_000), { onProgress: (step) => progress.push(step) });
    expect(uids).toEqual(upTo(100_000));
    expect(progress.length).toBeGreaterThan(2);
    expect(progress.at(-1)).toEqual({ phase: 'write', done: 100_000, total: 100_000 });
    const mixed = await keys.resolveMany([...numbered(6000, 'new'), ...numbered(12_000)]);
    expect(mixed).toEqual([...upTo(6000).map((uid) => uid + 100_000), ...upTo(12_000)]);
  });

  test('adds and caches nothing when a call is cancelled midway', async () => {
    const keys = await uncached({ cacheSize: 100_000 });
    const controller = new AbortController();
    const onProgress = ({ phase }) => phase === 'write' && controller.abort();
    await refused(keys.resolveMany(numbered(12_000), { signal: controller.signal, onProgress }), 'CANCELLED');
    expect(await keys.lookup('k0')).toBeUndefined();
    expect(await keys.resolve('other')).toBeGreaterThan(5000);
  });

  test.each([
    [4, 2 ** 31 - 1],
    [8, Number.MAX_SAFE_INTEGER],
  ])('of %i bytes ends at %i, and still resolves known keys', async (bytes, greatest) => {
    const keys = await uncached({ bytes });
    await refused(keys.import([['far', greatest + 1]]), 'INVALID_UID');
    await keys.import([['old', greatest - 2]]);
    await refused(keys.resolveMany(['a', 'b', 'c']), 'KEY_DOMAIN_EXHAUSTED');
    expect(await keys.resolveMany(['c', 'c', 'c', 'old'])).toEqual(
      [1, 1, 1, 2].map((less) => greatest - less),
    );
    const outcomes = await Promise.allSettled(['a', 'b', 'old'].map(keys.resolve));
    expect(new Set(outcomes.map(({ value, reason }) => value ?? reason.code))).toEqual(
      new Set([greatest, 'KEY_DOMAIN_EXHAUSTED', greatest - 2]),
    );
    expect(await keys.naturalKey(greatest - 1)).toBe('c');
  });

  test('imports mappings in any order and more than once, then numbers above them', async () => {
    const keys = await uncached();
    expect(await keys.import(new Map([['x', 500]]))).toEqual({ added: 1, known: 0 });
    expect(await keys.resolve('new')).toBe(501);
    const mappings = [
      ['x', 500],
      [['y', null], 7],
      [['y', null], 7],
    ];
    expect(await keys.import(mappings)).toEqual({ added: 1, known: 2 });
    expect(await keys.resolveMany([['y', null], 'newer'])).toEqual([7, 502]);
  });

  test('imports nothing if one mapping conflicts, and names it by its index', async () => {
    const keys = await uncached();
    await keys.resolve('secret');
    for (const bad of [
      ['secret', 2],
      ['other', 1],
      ['fine', 11],
      ['other', 10],
    ]) {
      const error = await keys.import([['fine', 10], bad]).catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'KEY_CONFLICT', details: { index: 1 } });
      expect(error.message).not.toContain('secret');
    }
    expect(await keys.resolve('fine')).toBe(2);
  });

  test('lets a cancelled import be repeated, but imports no UID that a rollback left unused', async () => {
    const keys = await uncached();
    const cancelledWhileWriting = () => {
      const controller = new AbortController();
      return {
        signal: controller.signal,
        onProgress: ({ phase }) => phase === 'write' && controller.abort(),
      };
    };
    await refused(keys.import([['a', 9]], cancelledWhileWriting()), 'CANCELLED');
    expect(await keys.import([['a', 9]])).toEqual({ added: 1, known: 0 });
    await refused(keys.resolveMany(['b'], cancelledWhileWriting()), 'CANCELLED');
    await refused(keys.import([['c', 10]]), 'KEY_CONFLICT');
  });

  test('gives a renamed key its old UID under both names', async () => {
    const keys = await uncached();
    await refused(keys.alias('new', { of: 'old' }), 'UNKNOWN_KEY');
    await keys.resolveMany(['old', 'other']);
    expect(await keys.alias('new', { of: 'old' })).toBe(1);
    expect(await keys.alias('new', { of: 'old' })).toBe(1);
    expect(await keys.alias('n'.repeat(9000), { of: 'new' })).toBe(1);
    await refused(keys.alias('other', { of: 'old' }), 'KEY_CONFLICT');
    expect(await keys.resolveMany(['old', 'new', 'n'.repeat(9000), 'other', 'next'])).toEqual([
      1, 1, 1, 2, 3,
    ]);
    expect(await keys.naturalKey(1)).toBe('old');
  });

  test('refuses bad input and adds nothing', async () => {
    const db = await open();
    const keys = await keyDomain(db, { name: 'product' });
    for (const key of [
      null,
      undefined,
      1.5,
      2 ** 53,
      {},
      [],
      [undefined],
      [['a']],
      'a\0',
      '\ud800',
      new Date(0),
    ])
      await refused(keys.resolveMany(['fine', key]), 'INVALID_KEY');
    await refused(keys.resolve('x'.repeat(1_000_001)), 'LIMIT_EXCEEDED');
    await refused(keys.resolveMany(new Array(10_000_001)), 'LIMIT_EXCEEDED');
    for (const list of ['abc', null, {}]) await refused(keys.resolveMany(list), 'INVALID_OPTIONS');
    await refused(keys.resolveMany(['a'], { singal: 1 }), 'INVALID_OPTIONS');
    await refused(keys.import([{ key: 'a', uid: 1 }]), 'INVALID_OPTIONS');
    await refused(keys.alias('a', 'b'), 'INVALID_OPTIONS');
    for (const uid of [0, 1.5, '1']) await refused(keys.naturalKey(uid), 'INVALID_UID');
    for (const options of [
      { name: '' },
      { name: 'a\0' },
      { name: 'a', bytes: 2 },
      { name: 'a', cacheSize: -1 },
    ])
      await refused(keyDomain(db, options), 'INVALID_OPTIONS');
    expect(await keys.resolve('first')).toBe(1);
  });
});
