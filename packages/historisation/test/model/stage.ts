import { defineTable, transact } from '@red/core';
import { correct, historise, reverse, storedTables } from '@red/historisation';
import { storageOf } from '../../src/storage/storage-of.js';

// RED_TEST_SEED and RED_TEST_EFFORT make a longer search than the quick one that always runs.
export const seed = Number(process.env.RED_TEST_SEED ?? 20260301);
export const effort = Number(process.env.RED_TEST_EFFORT ?? 1);

export const shapes = [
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
export const amounts = new Map([
  ['a', 1],
  ['b', 2],
  [null, null],
  ['bad', 'x'],
  ['deleted', null],
]);

/** A table of that shape, and what each type of step does to it. Committed steps belong in `log`. */
export function stage(db, shape, name) {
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
  return { table, moment, log, actions };
}
