import { debezium } from '@red/connectors';
import { inMemory } from '@red/core';
import { historise, read, rejects, versions } from '@red/historisation';
import { runLog } from '@red/registry';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { event, lines, orders, start, statesOf } from './debezium-events.js';

const mysql = (op, id, n, second = 5, source = {}) =>
  event(op, id && { id, state: `s${n}` }, second, n, { connector: 'mariadb', ...source });
const on = (partition, value) => ({ topic: 't', partition, key: null, value });
const load = (db, events) => historise(db, orders, debezium(events));
const timeline = async (db, id) =>
  (await versions(db, orders, { id })).map(({ from, to, row }) => `${row.state} ${from} ${to}`);
const namesOf = async (db, id) => (await versions(db, orders, { id })).map(({ row }) => row.state);

onEveryAdapter('changes within one second', (open) => {
  test('are a version for each committed state, also when they come again', async () => {
    const db = await open();
    const inOne = { gtid: '0-1-9' };
    const log = [mysql('c', 1, 1), mysql('c', 2, 2), mysql('u', 3, 3, 5, inOne), mysql('u', 1, 4, 5, inOne)];
    log.push(mysql('u', 1, 5, 5, inOne), mysql('d', 2, 6), mysql('u', 1, 7));
    for (const events of [log, log.slice(3), log.slice(6)]) {
      await load(db, events);
      const [one, two] = ['2026-03-01T00:00:05.000001Z', '2026-03-01T00:00:05.000002Z'];
      expect(await versions(db, orders, { id: 1 })).toMatchObject([
        { from: '2026-03-01T00:00:05.000Z', row: { state: 's1' } },
        { from: one, row: { state: 's5' } },
        { from: two, row: { state: 's7' } },
      ]);
      expect(await versions(db, orders, { id: 2 })).toMatchObject([{ to: one }]);
      expect(await versions(db, orders, { id: 3 })).toMatchObject([{ from: one }]);
    }
  });

  test('of a file that is replaced lose its truncate event too, unless the new one has it', async () => {
    const db = await open();
    await load(db, [mysql('c', 1, 1, 1)]);
    const [truncate, added] = [mysql('t', null, 2), mysql('c', 2, 3)];
    for (const events of [[truncate, added], [truncate, added], [added], [truncate, added]]) {
      await historise(db, orders, debezium(lines(...events), { fileName: 'e.jsonl' }), {
        businessDate: '2026-03-02',
        ifLoaded: 'reverse',
      });
      expect((await read(db, orders)).map(({ id }) => id)).toEqual(events.length === 2 ? [2] : [1, 2]);
    }
  });

  test('that lack a value, and have no row to take it from, leave a warning', async () => {
    const db = await open();
    const { id } = await load(db, [event('u', { id: 1, state: '__debezium_unavailable_value' }, 1)]);
    expect(await runLog(db, { run: id })).toContainEqual(
      expect.objectContaining({ code: 'NO_ROW_TO_CHANGE' }),
    );
  });
});

test('in any order, partitions and loads, the current rows are right or a truncate event is rejected', async () => {
  const change = fc.record({
    id: fc.integer({ min: 1, max: 3 }),
    op: fc.constantFrom('u', 'u', 'u', 'u', 'd', 't'),
    waits: fc.constantFrom(0, 0, 0, 1),
    place: fc.nat(9),
    inLoad: fc.nat(2),
  });
  const property = fc.asyncProperty(
    fc.array(change, { maxLength: 10, size: 'max' }),
    fc.constantFrom('one load', 'in order', 'any order'),
    fc.boolean(),
    async (changes, delivery, hasPartitions) => {
      const [db, rows] = [inMemory(), new Map()];
      let second = 1;
      const log = changes.map(({ id, op, waits, place, inLoad }, n) => {
        second += waits;
        if (op === 't') rows.clear();
        else if (op === 'd') rows.delete(id);
        else rows.set(id, { id, state: `s${n}` });
        const value = mysql(op, op === 't' ? null : id, n, second);
        const number = { 'one load': 0, 'in order': n >> 2, 'any order': inLoad }[delivery];
        return { message: hasPartitions ? on(op === 't' ? 0 : id % 2, value) : value, place, number };
      });
      const shuffled = log.toSorted((left, right) => left.place - right.place);
      for (const number of [0, 1, 2])
        await load(
          db,
          shuffled.filter((each) => each.number === number).map(({ message }) => message),
        );

      const rejected = await rejects(db, orders);
      if (delivery === 'any order' && rejected.length > 0) {
        for (const { reason } of rejected) expect(reason).toMatch(/truncates.*full delivery/);
        return;
      }
      expect(await read(db, orders)).toEqual([1, 2, 3].flatMap((id) => rows.get(id) ?? []));
      for (const id of delivery === 'any order' ? [] : [1, 2, 3]) {
        const committed = changes.flatMap((each, n) => (each.id === id && each.op === 'u' ? `s${n}` : []));
        expect(await namesOf(db, id)).toEqual(committed);
      }
      const timelines = () => Promise.all([1, 2, 3].map((id) => timeline(db, id)));
      const before = await timelines();
      await load(
        db,
        shuffled.slice(log.length >> 1).map(({ message }) => message),
      );
      expect(await timelines()).toEqual(before);
    },
  );
  await fc.assert(property, {
    seed: Number(process.env.RED_TEST_SEED ?? 1),
    numRuns: 100 * Number(process.env.RED_TEST_EFFORT ?? 1),
  });
});

test('a partition that lags has its own steps, and a truncate event that fits nowhere is rejected', async () => {
  const db = inMemory();
  await load(db, [on(1, mysql('c', 1, 10)), on(1, mysql('c', 3, 30))]);
  await load(db, [on(0, mysql('c', 2, 11)), on(0, mysql('u', 2, 12)), on(0, mysql('t', null, 20))]);
  expect(await namesOf(db, 2)).toEqual(['s11', 's12']);
  expect(await rejects(db, orders)).toMatchObject([{ reason: expect.stringMatching(/truncates.*one time/) }]);
});

test('a file with more steps than a memo keeps may come again, and a late change never passes a later one', async () => {
  const db = inMemory();
  const log = Array.from({ length: 1500 }, (_, n) =>
    mysql('u', 1 + (n % 300 ? 0 : 1), n, 1 + Math.floor(n / 90)),
  );
  await load(db, log);
  const before = await timeline(db, 1);
  await load(db, log);
  expect([before.length, await timeline(db, 1)]).toEqual([1495, before]);

  const quiet = inMemory();
  await load(
    quiet,
    Array.from({ length: 50 }, (_, n) => mysql('u', n + 1, 10 * n + 9, n + 1)),
  );
  await load(quiet, [mysql('c', 3, 21, 3), mysql('u', 3, 22, 3)]);
  expect((await namesOf(quiet, 3)).at(-1)).toBe('s29');
});

test('an event that is dated hours ahead raises no other', async () => {
  const db = inMemory();
  const future = (Date.now() - start) / 1000 + 8 * 3600;
  const neverSent = { ...mysql('r', 4, 3, Math.floor(future)), ts_ms: undefined };
  const snapshot = { ...mysql('r', 1, 1, 8 * 3600), ts_ms: start + 1000 };
  await load(db, [snapshot, mysql('c', 3, 2, 8 * 3600), neverSent]);
  await load(db, [mysql('u', 1, 4, 2), mysql('u', 1, 5, 3)]);
  expect(await statesOf(db, 1)).toEqual(['s1 [1,2)', 's4 [2,3)', 's5 [3,)']);
  const ahead = { reason: expect.stringMatching(/ahead.*time zone/) };
  expect(await rejects(db, orders)).toMatchObject([ahead, ahead]);
});
