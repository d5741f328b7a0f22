import { defineTable } from '@red/core';
import { historise, read, rejects, remove, reverse, verify } from '@red/historisation';
import { runLog } from '@red/registry';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter, openMemory } from '../../../test/support/adapters.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { effort, seed } from './model/stage.js';
import { day, file } from './support/deliveries.js';

const tableOf = (name, checks?) =>
  defineTable({
    name,
    key: ['id'],
    columns: { id: 'text', code: 'numeric', amount: { type: 'integer', onInvalid: 'null' }, ok: 'boolean' },
    checks,
  });
const checks = { one_code: { unique: 'code' }, three: { sum: 'amount', min: 3, max: 3, onFail: 'warn' } };
const dates = [1, 2, 3, 4];

const record = fc.record({
  id: fc.constantFrom(...'ABCD'),
  code: fc.constantFrom('1', '1.0', '2', '3', '4', ''),
  amount: fc.constantFrom('0', '1', '2', 'bad'),
});
const step = fc.record({
  date: fc.constantFrom(...dates),
  mode: fc.constantFrom('full', 'full', 'delta'),
  records: fc.uniqueArray(record, { selector: ({ id }) => id, minLength: 1 }),
  repeats: fc.boolean(),
  removes: fc.constantFrom('', '', '', 'A'),
});

/** Which of `1` and `1.0` is stored depends on the order of the loads, so codes are compared as numbers. */
async function timeline(db, table) {
  const days = await Promise.all(
    [...dates, 5].map((date) => read(db, table, { on: day(date), orderBy: 'id' })),
  );
  return days.map((rows) => rows.map((row) => ({ ...row, code: row.code && Number(row.code) })));
}

const hasDuplicates = (days) =>
  days.some((rows) => {
    const codes = rows.flatMap(({ code }) => code ?? []);
    return new Set(codes).size < codes.length;
  });

/** The model is a table without checks, which gets the same deliveries with the rejected records spoilt. */
async function compareWithModel(db, name, steps) {
  const [table, plain, model] = [tableOf(name, checks), tableOf('plain'), await openMemory()];
  for (const { date, mode, records, repeats, removes } of steps) {
    const deliver = (to, into, spoilt = []) => {
      const lines = (repeats ? [...records, records[0]] : records).map(
        ({ id, code, amount }) => `${id},${code},${amount},${spoilt.includes(id) ? 'spoilt' : 'true'}\n`,
      );
      const options = { businessDate: day(date), mode, force: true };
      return historise(to, into, file(`id,code,amount,ok\n${lines.join('')}`), options);
    };
    const run = await deliver(db, table);
    const listed = await rejects(db, table, { run: run.id });
    const idsWith = (wanted) => [
      ...new Set(listed.filter(({ code }) => code === wanted).map(({ fields }) => fields.id)),
    ];
    const rejected = idsWith('CHECK_FAILED');

    const trial = await deliver(model, plain);
    expect(rejected.length > 0).toBe(hasDuplicates(await timeline(model, plain)));
    await reverse(model, trial.id);
    await deliver(model, plain, rejected);
    const days = await timeline(db, table);
    expect(hasDuplicates(days)).toBe(false);
    expect(days).toEqual(await timeline(model, plain));
    const flagged = records.filter(({ id, amount }) => amount === 'bad' && !rejected.includes(id));
    expect(idsWith('FLAGGED').sort()).toEqual(flagged.map(({ id }) => id).sort());

    const total = days[date - 1].reduce((sum, { amount }) => sum + amount, 0);
    const warning = (await runLog(db, { run: run.id })).find(({ code }) => code === 'CHECK_WARNING');
    if (mode === 'full' || warning)
      expect(warning?.message.match(/below|above/)[0]).toBe(
        total < 3 ? 'below' : total > 3 ? 'above' : undefined,
      );

    if (days[date - 1].some(({ id }) => id === removes))
      for (const [to, from] of [
        [db, table],
        [model, plain],
      ])
        await remove(to, from, { id: removes }, { from: day(date), to: day(date + 1) });
  }
  expect((await verify(db)).problems).toEqual([]);
}

onEveryAdapter('random deliveries in any order', (open, adapter) => {
  test('leave no duplicate, lose only records that would make one, and are judged by their true total', async () => {
    const shared = adapter === 'memory' ? undefined : await open();
    let tables = 0;
    const property = fc.asyncProperty(
      fc.array(step, { minLength: 3, maxLength: 6 }),
      tinySizes,
      fc.constantFrom(1000, 1000, 1),
      (steps, sizes, maxKeysToProbe) =>
        withSizes({ ...sizes, maxKeysToProbe }, async () =>
          compareWithModel(shared ?? (await openMemory()), `t${tables++}`, steps),
        ),
    );
    await fc.assert(property, { seed, numRuns: (shared ? 1 : 25) * effort });
  });
});
