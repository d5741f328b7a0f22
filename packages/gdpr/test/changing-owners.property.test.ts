import { defineTable, inMemory } from '@red/core';
import { erase } from '@red/gdpr';
import { applyTable, historise, put, read, reverse, update, verify } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { effort, seed } from '../../historisation/test/model/stage.js';

const day = (number) => `2026-03-0${number + 1}`;
const key = { id: 'S' };

const step = fc.record({
  type: fc.constantFrom('put', 'update', 'update', 'update', 'load', 'partial', 'reverse', 'reverse'),
  buyer: fc.constantFrom('ann', 'bob'),
  column: fc.constantFrom('buyer', 'address', 'total'),
  from: fc.nat(4),
  length: fc.constantFrom(1, 2, undefined, undefined),
  pick: fc.nat(),
});

/** Plays the steps on two warehouses, and erases Ann from the first one on the way. */
async function play(db, name, steps, erasedAt) {
  const person = defineTable({ name: `p${name}`, key: ['id'], columns: { id: 'text' } });
  const sale = defineTable({
    name: `s${name}`,
    key: ['id'],
    columns: {
      id: 'text',
      buyer: { type: 'text', references: person.name },
      address: { type: 'text', personal: true },
      total: 'integer',
    },
  });
  const warehouses = [db, inMemory()];
  for (const each of warehouses) {
    await historise(each, person, [{ id: 'ann' }, { id: 'bob' }], { businessDate: day(0) });
    await applyTable(each, sale);
  }

  const runs = [];
  for (const [index, { type, buyer, column, from, length, pick }] of steps.entries()) {
    if (index === erasedAt)
      await erase(db, person, { id: 'ann' }, { tables: { [sale.name]: { action: 'anonymise' } } });
    const row = { ...key, buyer, address: `${index} High Street`, total: index };
    const [set, period] = [{ [column]: row[column] }, { from: day(from), to: length && day(from + length) }];
    const write = {
      put: (each) => put(each, sale, row, period),
      update: (each) => update(each, sale, key, { set, ...period }),
      load: (each) => historise(each, sale, [row], { mode: 'delta', businessDate: day(from) }),
      partial: (each) =>
        historise(each, sale, [{ ...key, ...set }], { partial: true, businessDate: day(from) }),
    }[type];
    if (write) {
      const run = await write(db).catch((error) => {
        if (error.code !== 'EDIT_INEFFECTIVE') throw error;
      });
      if (run) runs.push([run, await write(warehouses[1])]);
    } else {
      const [reversed = []] = runs.splice(pick % Math.max(runs.length, 1), 1);
      for (const [place, { id }] of reversed.entries()) await reverse(warehouses[place], id);
    }
  }

  for (let on = 0; on < 7; on++) {
    const [left, whole] = await Promise.all(warehouses.map((each) => read(each, sale, { on: day(on) })));
    const kept = whole.map(({ buyer, total }) => ({ buyer: buyer === 'ann' ? null : buyer, total }));
    expect(left, day(on)).toMatchObject(kept);
  }
}

onEveryAdapter('a row that edits pass between two people, of whom one is erased', (open, adapter) => {
  test('keeps its days, its other owner and its other values through reversals and late deliveries', async () => {
    let [db, count] = [await open(), 0];
    const scenario = [fc.array(step, { minLength: 5, maxLength: 10 }), fc.integer({ min: 1, max: 4 })];
    await fc.assert(
      fc.asyncProperty(...scenario, async (steps, erasedAt) => {
        if (adapter === 'memory') db = await open();
        await play(db, ++count, steps, erasedAt);
        expect((await verify(db)).problems).toEqual([]);
      }),
      { seed, numRuns: effort * (adapter === 'memory' ? 150 : 2) },
    );
  });
});
