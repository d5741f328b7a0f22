import { read, versions } from '@red/historisation';
import { expect } from 'vitest';
import { domains, keys, lastDay, rowOn, timelineOf } from './brute-force.js';
import { amounts, stage } from './stage.js';

/** Plays the steps on a table of that shape, and compares its history with the model at every `knownAt`. */
export async function play(db, shape, name, steps) {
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
