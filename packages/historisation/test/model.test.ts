import { defineTable, transact } from '@red/core';
import { correct, historise, read, reverse, storedTables, verify, versions } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { storageOf } from '../src/storage/storage-of.js';
import { domains, keys, lastDay, timelineOf, valueOn } from './model/brute-force.js';
import { scenario } from './model/scenarios.js';

// RED_TEST_SEED and RED_TEST_EFFORT make a longer search than the quick one that always runs.
const seed = Number(process.env.RED_TEST_SEED ?? 20260301);
const effort = Number(process.env.RED_TEST_EFFORT ?? 1);

const shapes = [
  { title: 'states by date', kind: 'states', businessTime: 'date', weight: 3 },
  {
    title: 'states by timestamp, with an untracked column',
    kind: 'states',
    businessTime: 'timestamp',
    untracked: true,
    weight: 1,
  },
  { title: 'events', kind: 'events', businessTime: 'date', weight: 1 },
  { title: 'rows with their own validity', kind: 'validity', businessTime: 'date', weight: 1 },
];
const amounts = new Map([
  ['a', 1],
  ['b', 2],
  [null, null],
  ['bad', 'x'],
  ['deleted', null],
]);

async function play(db, shape, name, steps) {
  const { kind, businessTime, untracked } = shape;
  const table = defineTable({
    name,
    key: ['id'],
    columns: {
      id: 'text',
      amount: 'integer',
      ...(untracked && { seen: { type: 'integer', tracked: false } }),
    },
    businessTime,
    events: kind === 'events',
    validity: kind === 'validity' ? { from: 'from', to: 'to', end: 'exclusive' } : undefined,
    domains: { north: {}, south: {} },
  });
  const time = businessTime === 'date' ? '' : 'T00:00:00.000Z';
  const moment = (day) => (day === Infinity ? '9999-12-31' : `2020-03-0${day + 1}`) + time;
  const log = [];
  const rowOf = (key, value) => ({
    id: key,
    amount: amounts.get(value),
    ...(untracked && { seen: log.length }),
  });

  const actions = {
    load: ({ mode, domain, day, dated, sequenced, records, fingerprints }) => {
      const source = records.map(({ key, value, day, sequence, from, to }) => ({
        ...rowOf(key, value),
        op: value === 'deleted' ? 'D' : 'U',
        ...(dated && { day: moment(day) }),
        ...(sequenced && { sequence }),
        ...(kind === 'validity' && { from: moment(from), to: to === Infinity ? null : moment(to) }),
      }));
      return historise(db, table, source, {
        mode,
        domain,
        fingerprints,
        businessDate: moment(day),
        dateColumn: dated ? 'day' : undefined,
        sequenceColumn: sequenced ? 'sequence' : undefined,
        deleted: { column: 'op', value: 'D' },
        force: true,
      });
    },
    correct: ({ domain, key, value, from, to }) =>
      correct(db, table, {
        ...(value === 'deleted' ? { remove: { id: key } } : { row: rowOf(key, value) }),
        domain,
        from: moment(from),
        to: to === Infinity ? undefined : moment(to),
        reason: 'test',
      }),
    reverse: (step) => {
      const reversed = (run) => log.some(({ target }) => target === run);
      const open = log.filter(
        (run) => run.type !== 'reverse' && !run.purged && (step.purge || !reversed(run)),
      );
      step.target = open[step.pick % open.length];
      if (!step.target) return undefined;
      step.target.purged = step.purge;
      return reverse(db, step.target.id, { purge: step.purge });
    },
    dropFingerprints: async () => {
      const stored = (await storedTables(db)).find((each) => each.name === name);
      if (stored) await transact(db, (tx) => storageOf(tx).table(stored).fingerprints.clear());
    },
  };
  for (const step of structuredClone(steps)) {
    const run = await actions[step.type](step);
    if (run) log.push(Object.assign(step, { id: run.id, knownAt: run.knownAt }));
  }

  for (const key of keys) {
    const stored = await versions(db, table, { id: key }, { knownAt: 'ever' });
    for (const [index, { knownAt }] of log.entries()) {
      const known = stored.filter(({ knownFrom, knownTo }) => knownFrom <= knownAt && knownAt < knownTo);
      const expected = domains.flatMap((domain) =>
        timelineOf(log, index + 1, kind, domain, key).map(({ from, to, value }) => [
          domain,
          moment(from),
          moment(to),
          amounts.get(value),
        ]),
      );
      const actual = known.map(({ domain, from, to, row }) => [domain, from, to, row.amount]);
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
      const value = valueOn(log, known, kind, 'north', key, day);
      return value === undefined ? [] : [[key, amounts.get(value)]];
    }),
  );
}

onEveryAdapter('random loads, corrections and reversals', (open, adapter) => {
  test.each(shapes)(
    'agree with the brute-force model at every knownAt: $title',
    { timeout: 120_000 * effort },
    async (shape) => {
      let db = await open();
      const startAfresh = async () => {
        expect((await verify(db)).problems).toEqual([]);
        db = await open();
      };
      let count = 0;
      const numRuns = effort * shape.weight * (adapter === 'memory' ? 150 : 8);
      await fc.assert(
        fc.asyncProperty(scenario(shape.kind, 18), async (steps) => {
          // Thousands of tables in one warehouse would make a long search slow.
          if (++count % 50 === 0) await startAfresh();
          await play(db, shape, `t${count}`, steps);
        }),
        { seed: seed + adapter.length + adapter.charCodeAt(0), numRuns, endOnFailure: adapter !== 'memory' },
      );
      expect((await verify(db)).problems).toEqual([]);
    },
  );
});
