import { changes, correct, diff, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { collect, day, item, load, valuesOf } from './support/deliveries.js';

const brief = ({ key, change, before, after, run }) => [key.id, change, before?.value, after?.value, run];

async function threeDays(db) {
  return [
    await load(db, 1, { changed: 'a', gone: 'a', back: 'a', same: 'a' }),
    await load(db, 2, { changed: 'b', gone: 'a', back: 'b', same: 'a' }),
    await load(db, 3, { changed: 'b', back: 'a', same: 'a', added: 'a' }),
  ];
}

onEveryAdapter('differences', (open) => {
  test('between two dates or two tokens are net, and attributed to the runs that made them', async () => {
    const db = await open();
    const [first, second, third] = await threeDays(db);
    const expected = [
      ['changed', 'changed', 'a', 'b', second.id],
      ['gone', 'deleted', 'a', undefined, third.id],
      ['added', 'added', undefined, 'a', third.id],
    ];
    expect((await diff(db, item, { from: { on: day(1) }, to: { on: day(3) } })).map(brief)).toEqual(expected);
    expect((await diff(db, item, { from: { knownAt: first.knownAt } })).map(brief)).toEqual(expected);
    expect(
      (await diff(db, item, { from: { on: day(3) }, to: { on: day(1) } })).map(({ change }) => change),
    ).toEqual(['changed', 'added', 'deleted']);
    expect(await diff(db, item, { from: {} })).toEqual([]);
  });

  test('are attributed to the later change, whichever way round two dates are given', async () => {
    const db = await open();
    const [, second] = await threeDays(db);
    const [difference] = await diff(db, item, { from: { on: day(3) }, to: { on: day(1) } });
    expect(brief(difference)).toEqual(['changed', 'changed', 'b', 'a', second.id]);
  });

  test('between two dates are those of two reads, after late loads, a correction and a reversal', async () => {
    const db = await open();
    const runs = await threeDays(db);
    runs.push(await load(db, 6, { same: 'a', changed: 'c' }), await load(db, 4, { same: 'late', back: 'a' }));
    runs.push(
      await correct(db, item, { remove: { id: 'back' }, from: day(2), to: day(4), reason: 'test' }),
      await reverse(db, runs[1].id),
    );
    const points = runs.flatMap(({ knownAt }, index) => [
      { knownAt, on: day(1 + (index % 6)) },
      { on: day(7 - index) },
    ]);
    for (const [index, from] of points.entries()) {
      const to = points[(index * 5 + 3) % points.length];
      const [before, after] = [await valuesOf(db, from), await valuesOf(db, to)];
      const expected = Object.keys({ ...before, ...after }).filter((id) => before[id] !== after[id]);
      const found = (await diff(db, item, { from, to })).map((each) => [
        each.key.id,
        each.before?.value,
        each.after?.value,
      ]);
      expect(found.sort()).toEqual(expected.sort().map((id) => [id, before[id], after[id]]));
    }
  });

  test('come as a feed since a token, with reversals, and none missed or repeated', async () => {
    const db = await open();
    const [, second, third] = await threeDays(db);
    const reversal = await reverse(db, second.id);
    const later = await collect(changes(db, item, { since: third.knownAt }));
    expect(later.map((change) => [...brief(change), change.from, change.to])).toEqual([
      ['changed', 'changed', 'b', 'a', reversal.id, day(2), day(3)],
      ['back', 'changed', 'b', 'a', reversal.id, day(2), day(3)],
    ]);
    const earlier = await collect(changes(db, item, { until: third.knownAt }));
    expect(earlier).toHaveLength(9);
    expect(await collect(changes(db, item))).toEqual([...earlier, ...later]);
  });
});
