import {
  fuse,
  missingReferences,
  read,
  readJoined,
  readStream,
  reverse,
  verify,
  versions,
} from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, collect, day, item, load, rowsOf, timelineOf, valuesOf } from './support/deliveries.js';
import { order } from './support/orders.js';
import { query } from './support/queries.js';

const fuseInto = (db, into, ...ids) =>
  fuse(db, item, { keys: ids.map((id) => ({ id })), into: { id: into }, reason: 'one company' });

onEveryAdapter('fusing keys', (open, adapter) => {
  test('makes them one entity for fused reads, rewrites no history, and can be undone', async () => {
    const db = await open();
    const before = await load(db, 1, { A: 'a', B: 'b', C: 'c' });
    const history = await versions(db, item, { id: 'A' }, { knownAt: 'ever' });
    const fusion = await fuseInto(db, 'B', 'A');
    expect(await valuesOf(db, { fused: true })).toEqual({ B: 'b', C: 'c' });
    expect(await valuesOf(db, { fused: true, limit: 1 })).toEqual({ B: 'b' });
    expect(await collect(readStream(db, item, { fused: true }))).toEqual(rowsOf({ B: 'b', C: 'c' }));
    expect(await timelineOf(db, 'B', { fused: true })).toBe('a[1,) b[1,)');
    expect(await read(db, item)).toHaveLength(3);
    expect(await read(db, item, { fused: true, knownAt: before.knownAt })).toHaveLength(3);
    expect(await versions(db, item, { id: 'A' }, { knownAt: 'ever' })).toEqual(history);

    await reverse(db, fusion.id);
    expect(await read(db, item, { fused: true })).toHaveLength(3);
    expect(await read(db, item, { fused: true, knownAt: fusion.knownAt })).toHaveLength(2);
    await reverse(db, (await fuseInto(db, 'C', 'A')).id, { purge: true });
    expect((await verify(db)).problems).toEqual([]);
  });

  test('follows chains, and another key is shown while the surviving one has no row', async () => {
    const db = await open();
    await load(db, 1, { A: 'a', B: 'b' });
    await load(db, 2, { A: 'a', B: 'b', C: 'c' });
    await fuseInto(db, 'B', 'A');
    const second = await fuseInto(db, 'C', 'B');
    expect(await valuesOf(db, { fused: true })).toEqual({ C: 'c' });
    expect(await valuesOf(db, { fused: true, on: day(1) })).toEqual({ A: 'a' });
    const fusionView = () =>
      query(
        db,
        `
      select k.id, e.id as entity from psa.item_fv f join psb.item k using (bsk)
      join psb.item e on e.bsk = f.entity_bsk order by 1`,
      );
    if (adapter !== 'memory') expect(await fusionView()).toEqual(['A C', 'B C']);
    await reverse(db, second.id);
    expect(await valuesOf(db, { fused: true })).toEqual({ B: 'b', C: 'c' });
    if (adapter !== 'memory') expect(await fusionView()).toEqual(['A B']);
  });

  test('leads references to the entity, also from a key that never arrived', async () => {
    const db = await open();
    await load(db, 1, { A: 'a', B: 'b' });
    await load(db, 1, { o1: 'A', o2: 'ghost' }, { table: order });
    await fuseInto(db, 'B', 'A', 'ghost');
    expect((await readJoined(db, order, { item: { table: item } })).map((row) => row.item.id)).toEqual([
      'B',
      'B',
    ]);
    expect(await missingReferences(db, order)).toEqual([]);
    if (adapter === 'memory') return;
    expect(await query(db, 'table psa.order_cvr')).toEqual([]);
    expect(
      await query(db, 'select p.id from psa.order_hv h join psb.item p on p.bsk = h.entity_bsk'),
    ).toEqual(['B', 'B']);
  });

  test('is refused for unknown keys, a key that is fused already, and circles', async () => {
    const db = await open();
    await load(db, 1, { A: 'a', B: 'b', C: 'c' });
    await fuseInto(db, 'B', 'A');
    for (const [into, id] of ['XC', 'CX', 'CA', 'AB', 'CC'])
      expect(await codeOf(fuseInto(db, into, id))).toBe('INVALID_FUSION');
    expect(await valuesOf(db, { fused: true })).toEqual({ B: 'b', C: 'c' });
  });
});
