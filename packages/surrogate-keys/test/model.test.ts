import { encodeFields, transact } from '@red/core';
import { keyDomain, lookupEncodedKeys, openKeyWriter } from '@red/surrogate-keys';
import { openKeyEraser } from '@red/surrogate-keys/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { tinyKeySizes, withSizes } from '../../../test/support/sizes.js';

const part = fc.constantFrom('a', 'b', '', 'a\tb', '\\N', null, 'é😀', 'long'.repeat(200));
const key = fc.array(part, { minLength: 1, maxLength: 2 });
const keys = fc.array(key, { maxLength: 6 });
const step = fc.oneof(
  fc.record({ kind: fc.constantFrom('resolve', 'singly', 'rollBack'), keys }),
  fc.record({ kind: fc.constant('import'), key, uid: fc.integer({ min: 1, max: 30 }) }),
  fc.record({ kind: fc.constant('alias'), key, pick: fc.nat() }),
  fc.record({
    kind: fc.constant('together'),
    turns: fc.array(fc.record({ by: fc.constantFrom(0, 1, 'eraser', 'reader'), keys }), { maxLength: 6 }),
  }),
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

/** Two writers, an eraser and a reader take turns in one transaction. The eraser gives each key a pseudonym. */
async function takeTurns(tx, name, model, turns) {
  const writers = await Promise.all([openKeyWriter(tx, name), openKeyWriter(tx, name)]);
  for (const { by, keys } of turns) {
    const encoded = keys.map(encodeFields);
    if (by === 'reader') {
      expect(await lookupEncodedKeys(tx, name, encoded)).toEqual(keys.map((key) => model.uidOf(key)));
      continue;
    }
    const uids = await writers[by === 'eraser' ? 0 : by].resolve(encoded);
    model.observe(keys, uids);
    if (by !== 'eraser') continue;
    const pseudonyms = uids.map((uid) => `erased ${uid}`);
    const eraser = await openKeyEraser(tx, name);
    await eraser.rename(new Map(uids.map((uid, index) => [uid, [pseudonyms[index]]])));
    for (const uid of uids) model.owners.set(uid, [`erased ${uid}`]);
    expect(await writers[1].resolve([...pseudonyms, ...encoded])).toEqual([...uids, ...uids]);
  }
  for (const writer of writers) await writer.finish();
}

async function apply(db, domain, model, { kind, keys, key, uid, pick, turns }) {
  if (kind === 'together') await transact(db, (tx) => takeTurns(tx, domain.name, model, turns));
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
      fc.oneof(fc.constant({}), { arbitrary: tinyKeySizes, weight: 3 }),
      async (steps, probes, sizes) => {
        const name = `domain ${domains++}`;
        const domain = await keyDomain(db, { name, cacheSize: 3 });
        const model = new Model();
        for (const next of steps) await withSizes({ keys: sizes }, () => apply(db, domain, model, next));

        const cold = await keyDomain(db, { name });
        const asked = [...probes, ...[...model.uids.keys()].map((text) => JSON.parse(text))];
        expect(await cold.lookupMany(asked)).toEqual(asked.map((key) => model.uidOf(key)));
        const owners = (await cold.naturalKeys(model.seen)).map((key) =>
          typeof key === 'string' ? [key] : key,
        );
        expect(owners).toEqual([...model.seen].map((uid) => model.owners.get(uid)));
      },
    );
    await fc.assert(property, { seed: 3, numRuns: adapter === 'memory' ? 300 : 40 });
  });
});
