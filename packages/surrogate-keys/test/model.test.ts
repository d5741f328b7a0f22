import { encodeFields, transact } from '@red/core';
import { keyDomain, openKeyWriter } from '@red/surrogate-keys';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { PackedKeys } from '../src/postgres/packed-keys.js';

const part = fc.constantFrom('a', 'b', '', 'a\tb', '\\N', null, 'long'.repeat(200));
const key = fc.array(part, { minLength: 1, maxLength: 2 });
const keys = fc.array(key, { maxLength: 6 });
const step = fc.oneof(
  fc.record({ kind: fc.constantFrom('resolve', 'singly', 'rollBack'), keys }),
  fc.record({ kind: fc.constant('import'), key, uid: fc.integer({ min: 1, max: 30 }) }),
  fc.record({ kind: fc.constant('alias'), key, pick: fc.nat() }),
);

/** Everything that callers have been told. It does not predict new UIDs, only that they are new. */
class Model {
  uids = new Map<string, number>();
  owners = new Map<number, unknown>();
  seen = new Set<number>();

  observe(keys, uids) {
    keys.forEach((key, index) => {
      const uid = uids[index];
      if (!this.uids.has(JSON.stringify(key))) {
        expect(this.seen).not.toContain(uid);
        this.uids.set(JSON.stringify(key), uid);
        this.owners.set(uid, key);
        this.seen.add(uid);
      }
      expect(uid).toBe(this.uidOf(key));
    });
  }

  uidOf(key) {
    return this.uids.get(JSON.stringify(key));
  }
}

async function apply(db, domain, model, { kind, keys, key, uid, pick }) {
  if (kind === 'resolve') model.observe(keys, await domain.resolveMany(keys));
  if (kind === 'singly') model.observe(keys, await Promise.all(keys.map(domain.resolve)));
  if (kind === 'rollBack') {
    let uids = [];
    const work = transact(db, async (tx) => {
      uids = await (await openKeyWriter(tx, domain.name)).resolve(keys.map(encodeFields));
      throw new Error('undo');
    });
    await expect(work).rejects.toThrow('undo');
    const doomed = Object.assign(new Model(), { uids: new Map(model.uids), seen: model.seen });
    doomed.observe(keys, uids);
  }
  if (kind === 'import') {
    const outcome = await domain.import([[key, uid]]).catch((error) => error.code);
    if (outcome === 'KEY_CONFLICT') expect(model.uidOf(key)).not.toBe(uid);
    else model.observe([key], [uid]);
  }
  if (kind === 'alias' && model.owners.size > 0) {
    const [target, of] = [...model.owners][pick % model.owners.size];
    const fits = (model.uidOf(key) ?? target) === target;
    expect(await domain.alias(key, { of }).catch((error) => error.code)).toBe(fits ? target : 'KEY_CONFLICT');
    if (fits) model.uids.set(JSON.stringify(key), target);
  }
}

onEveryAdapter('any sequence of calls and rollbacks', (open, adapter) => {
  test('changes no UID and gives none out twice', async () => {
    const db = await open();
    let domains = 0;
    const property = fc.asyncProperty(
      fc.array(step, { maxLength: 12, size: 'max' }),
      keys,
      async (steps, probes) => {
        const name = `domain ${domains++}`;
        const domain = await keyDomain(db, { name, cacheSize: 3 });
        const model = new Model();
        for (const next of steps) await apply(db, domain, model, next);

        const cold = await keyDomain(db, { name });
        const asked = [...probes, ...[...model.uids.keys()].map((text) => JSON.parse(text))];
        expect(await cold.lookupMany(asked)).toEqual(asked.map((key) => model.uidOf(key)));
        const owners = (await cold.naturalKeys(model.seen)).map((key) =>
          typeof key === 'string' ? [key] : key,
        );
        expect(owners).toEqual([...model.seen].map((uid) => model.owners.get(uid)));
      },
    );
    await fc.assert(property, { seed: 3, numRuns: adapter === 'memory' ? 300 : 30 });
  });
});

test('packed keys answer as a Map does', () => {
  const texts = fc.array(fc.string({ unit: 'binary', maxLength: 12 }), { maxLength: 600, size: 'max' });
  const property = fc.property(texts, (texts) => {
    const packed = new PackedKeys();
    const map = new Map();
    for (const text of [...texts, ...texts]) {
      expect(packed.get(text)).toBe(map.get(text));
      if (map.has(text)) continue;
      map.set(text, map.size + 2 ** 40);
      packed.set(text, map.get(text));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 30 });
});

test('packed keys tell apart keys of one length whose hashes collide', () => {
  // So many random keys are all but sure to share a 32-bit hash.
  const texts = [...new Set(Array.from({ length: 400_000 }, () => Math.random().toFixed(12)))];
  const packed = new PackedKeys();
  for (const [index, text] of texts.entries()) packed.set(text, index + 1);
  expect(texts.every((text, index) => packed.get(text) === index + 1)).toBe(true);
});
