import { read, verify, versions } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { domains, keys, lastDay, rowOn, timelineOf } from './model/brute-force.js';
import { scenario } from './model/scenarios.js';
import { amounts, deployedShapes, effort, seed, shapes, stage } from './model/stage.js';

async function play(db, shape, name, steps) {
  const { kind } = shape;
  const { table, moment, log, actions } = stage(db, shape, name);
  for (const step of structuredClone(steps)) {
    const run = await actions[step.type](step);
    if (run) log.push(Object.assign(step, { id: run.id, knownAt: run.knownAt }));
  }

  for (const key of keys) {
    const stored = await versions(db, table, { id: key }, { knownAt: 'ever' });
    for (const [index, { knownAt }] of log.entries()) {
      const known = stored.filter(({ knownFrom, knownTo }) => knownFrom <= knownAt && knownAt < knownTo);
      const expected = domains.flatMap((domain) =>
        timelineOf(log, index + 1, kind, domain, key).map(({ from, to, value, note }) => [
          domain,
          moment(from),
          moment(to),
          amounts.get(value),
          note,
        ]),
      );
      const actual = known.map(({ domain, from, to, row }) => [domain, from, to, row.amount, row.note]);
      expect(actual, `${key} after step ${index + 1}`).toEqual(expected);
    }
    const purged = log.filter((step) => step.purged).map(({ id }) => id);
    expect(
      stored.filter((version) =>
        [version.openedRun, version.closedRun, version.statedRun].some((run) => purged.includes(run)),
      ),
    ).toEqual([]);
  }

  const known = Math.ceil(log.length / 2);
  const day = steps.length % lastDay;
  const rows = await read(db, table, { on: moment(day), knownAt: log[known - 1]?.knownAt, domain: 'north' });
  expect(rows.map(({ id, amount }) => [id, amount])).toEqual(
    keys.flatMap((key) => {
      const row = rowOn(log, known, kind, 'north', key, day);
      return row ? [[key, amounts.get(row.value)]] : [];
    }),
  );
}

onEveryAdapter('random loads, edits, corrections and reversals', (open, adapter) => {
  const searches = [...shapes, ...deployedShapes].flatMap((shape) => [
    { title: shape.title, shape, weight: shape.weight, sizes: fc.constant({}) },
    { title: `tiny batches, ${shape.title}`, shape, weight: shape.weight / 2, sizes: tinySizes },
  ]);
  test.each(searches)(
    'agree with the brute-force model at every knownAt: $title',
    { timeout: 120_000 * effort },
    async ({ shape, weight, sizes }) => {
      let db = await open();
      const startAfresh = async () => {
        expect((await verify(db)).problems).toEqual([]);
        db = await open();
      };
      let count = 0;
      const numRuns = Math.ceil(effort * weight * (adapter === 'memory' ? 100 : 6));
      await fc.assert(
        fc.asyncProperty(scenario(shape, 18), sizes, async (steps, given) => {
          // Thousands of tables in one warehouse would make a long search slow.
          if (++count % 50 === 0) await startAfresh();
          await withSizes(given, () => play(db, shape, `t${count}`, steps));
        }),
        { seed: seed + adapter.length + adapter.charCodeAt(0), numRuns, endOnFailure: adapter !== 'memory' },
      );
      expect((await verify(db)).problems).toEqual([]);
    },
  );
});
