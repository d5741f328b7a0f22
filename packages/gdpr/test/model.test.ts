import { transact } from '@red/core';
import { timestampOfMilliseconds } from '@red/core/internal';
import { erase } from '@red/gdpr';
import { storedTables, verify, versions } from '@red/historisation';
import { RowLayout, storageOf } from '@red/historisation/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { planPruning, pruneKeys } from '../../historisation/src/privacy/retention/prune-table.js';
import { domains, keys, lastDay, timelineOf } from '../../historisation/test/model/brute-force.js';
import { scenario } from '../../historisation/test/model/scenarios.js';
import {
  amounts,
  deployedShapes,
  effort,
  seed,
  shapes,
  stage,
} from '../../historisation/test/model/stage.js';

const destruction = fc.oneof(
  { weight: 5, arbitrary: fc.record({ type: fc.constant('retain'), day: fc.nat(4), runsKept: fc.nat(5) }) },
  { weight: 1, arbitrary: fc.record({ type: fc.constant('erase'), key: fc.constantFrom(...keys) }) },
);

const destructiveScenario = (shape) =>
  fc
    .tuple(
      scenario(shape, 24),
      fc.array(fc.tuple(fc.integer({ min: 2, max: 20 }), destruction), { minLength: 1, maxLength: 3 }),
    )
    .map(([steps, added]) => added.reduce((all, [place, step]) => all.toSpliced(place, 0, step), steps));

async function play(db, shape, name, steps) {
  const { kind } = shape;
  const horizon = { day: 0, known: 0 };
  // Other records are rejected or suppressed, which other tests show.
  const isAfterHorizon = ({ day = Infinity, to = Infinity }) => day >= horizon.day && to > horizon.day;
  const { table, moment, log, actions } = stage(db, shape, name, isAfterHorizon);
  const erased = new Set();

  // Retention takes its cut-offs from the clock. Here they are chosen.
  async function retain({ day, runsKept }) {
    const layout = new RowLayout((await storedTables(db)).find((each) => each.name === name));
    horizon.day = Math.max(horizon.day, day);
    horizon.known = Math.max(horizon.known, log.length - runsKept);
    const technical = timestampOfMilliseconds(Date.parse(log[horizon.known - 1]?.knownAt ?? '2000'));
    await transact(db, async (tx) => {
      const plan = await planPruning(tx, layout, {
        business: layout.time.option('on', moment(day)),
        technical,
      });
      storageOf(tx).retention.setHorizon(name, plan.horizon);
      await pruneKeys(tx, layout, plan.horizon, plan.keys, false);
    });
  }

  const dayOf = (step) =>
    step.type === 'correct' && kind === 'validity' && step.to === Infinity ? 1000 : (step.day ?? step.from);
  async function run(step) {
    if (step.type === 'retain') return log.length > 0 ? retain(step) : undefined;
    if (step.type === 'erase') {
      if (log.length > 0 && (await erase(db, table, { id: step.key }))) erased.add(step.key);
      return undefined;
    }
    const purged = log.filter((each) => each.purged);
    const outcome = await Promise.resolve(actions[step.type](step)).catch((error) => error);
    if (outcome?.details?.cause === 'erased' && erased.has(step.key)) return undefined;
    const { target } = step;
    const refused = target
      ? log.indexOf(target) < horizon.known || dayOf(target) < horizon.day
      : ['load', 'correct', 'edit'].includes(step.type) && dayOf(step) < horizon.day;
    if (outcome instanceof Error && !refused) throw outcome;
    expect(outcome?.code).toBe(refused ? 'BEHIND_HORIZON' : undefined);
    if (refused && target) target.purged = purged.includes(target);
    return refused ? undefined : outcome;
  }

  for (const step of structuredClone(steps)) {
    const done = await run(step);
    if (done) log.push(Object.assign(step, { id: done.id, knownAt: done.knownAt }));
  }

  const start = moment(horizon.day);
  const clipped = (slices) =>
    slices
      .filter(([, , to]) => to > start)
      .map(([domain, from, ...rest]) => [domain, from < start ? start : from, ...rest]);
  for (const key of keys) {
    const stored = await versions(db, table, { id: key }, { knownAt: 'ever' });
    if (erased.has(key)) expect(stored).toEqual([]);
    for (const [index, { knownAt }] of erased.has(key) ? [] : log.entries()) {
      if (index + 1 < horizon.known) continue;
      const expected = domains.flatMap((domain) =>
        timelineOf(log, index + 1, kind, domain, key).map(({ from, to, value, note }) => [
          domain,
          moment(from),
          moment(to),
          amounts.get(value),
          note,
        ]),
      );
      const actual = stored
        .filter(({ knownFrom, knownTo }) => knownFrom <= knownAt && knownAt < knownTo)
        .map(({ domain, from, to, row }) => [domain, from, to, row.amount, row.note]);
      expect(clipped(actual), `${key} after step ${index + 1}`).toEqual(clipped(expected));
    }
  }

  // With everything behind the horizon, each key keeps one version in a domain at most.
  if (log.length === 0 || kind === 'validity') return;
  await retain({ day: lastDay, runsKept: 0 });
  for (const id of keys) {
    const left = await versions(db, table, { id }, { knownAt: 'ever', domain: 'north' });
    expect(left.length).toBeLessThanOrEqual(1);
  }
}

const sizes = fc.oneof({ arbitrary: fc.constant({}), weight: 2 }, { arbitrary: tinySizes, weight: 1 });

onEveryAdapter('retention and erasure at random points', (open, adapter) => {
  test.each([...shapes, ...deployedShapes])(
    'leave what is after the horizon, and every other key, as the model has it: $title',
    { timeout: 120_000 * effort },
    async (shape) => {
      let db = await open();
      let count = 0;
      await fc.assert(
        fc.asyncProperty(destructiveScenario(shape), sizes, async (steps, given) => {
          if (adapter === 'memory') db = await open();
          await withSizes(given, () => play(db, shape, `t${++count}`, steps));
          if (adapter === 'memory') expect((await verify(db)).problems).toEqual([]);
        }),
        {
          seed,
          numRuns: Math.ceil(effort * shape.weight * (adapter === 'memory' ? 45 : 3)),
          endOnFailure: adapter !== 'memory',
        },
      );
      expect((await verify(db)).problems).toEqual([]);
    },
  );
});
