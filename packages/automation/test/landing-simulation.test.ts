import { renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { defineWarehouse, runJobs } from '@red/automation';
import { defineTable } from '@red/core';
import { read, rejects, verify } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFolder } from '../../../test/support/adapters.js';
import { effort, seed } from '../../historisation/test/model/stage.js';

// A sender delivers files, and people rename, resend and fix them. What the sender meant is simple: each delivery
// that can be read counts, by its date and then in the order in which it was first sent.

const dates = ['2020-03-01', '2020-03-02'];
// Few keys and values, so that deliveries often contradict or repeat each other.
const rows = fc.dictionary(fc.constantFrom('tea', 'jam'), fc.constantFrom(1, 2), { minKeys: 1 });
// A file with the column `note` needs a new definition. One with a bad value or an open quote needs fixing.
const flaw = fc.constantFrom(undefined, undefined, undefined, 'note', 'value', 'quote');
const pick = fc.nat();
const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ type: fc.constant('send'), rows, flaw, day: fc.nat(1), name: fc.nat(2) }),
  },
  { weight: 2, arbitrary: fc.record({ type: fc.constant('sendAgain'), pick }) },
  { weight: 3, arbitrary: fc.record({ type: fc.constant('rename'), pick }) },
  { weight: 2, arbitrary: fc.record({ type: fc.constant('moveOutAndBack'), pick }) },
  { weight: 3, arbitrary: fc.record({ type: fc.constant('fix'), pick, rows }) },
  { weight: 1, arbitrary: fc.record({ type: fc.constantFrom('redefine', 'retry') }) },
);

function textOf({ rows, flaw, number }) {
  const lines = Object.entries(rows).map(
    ([id, units]) =>
      `${id},${{ value: `x${number}`, quote: `"${number}`, note: `${units},${number}` }[flaw] ?? units}\n`,
  );
  return `id,units${flaw === 'note' ? ',note' : ''}\n${lines.toSorted().join('')}`;
}

async function simulate(db, name, { mode, dated, businessTime }, steps) {
  const [folder, archive] = [scratchFolder(), scratchFolder()];
  // Rolling over half a day from now keeps all files without a date on one business day.
  const rollover = `${String((new Date().getUTCHours() + 12) % 24).padStart(2, '0')}:00`;
  function define(more) {
    const table = defineTable({
      name,
      key: ['id'],
      columns: { id: 'text', units: 'integer', ...more },
      businessTime,
    });
    // This sender leaves the column out where it has no notes. Unless the job says so, such a delta is held.
    const transform = more.note && mode === 'delta' ? (record) => ({ note: null, ...record }) : undefined;
    const sources = { [name]: { table, folder, mode, transform, quiet: 0, expect: false } };
    return defineWarehouse({ tables: [table], calendar: { rollover }, sources });
  }
  let [warehouse, takesNotes, clock, renames] = [define({}), false, 1_600_000_000, 0];
  const [table] = warehouse.tables;
  /** In the order in which they were first sent. */
  const deliveries = [];
  /** The delivery that each name in the folder holds. */
  const files = new Map();
  const isReadable = ({ flaw }) => !flaw || (flaw === 'note' && takesNotes);
  const choose = (pick, fits = () => true) => {
    const fitting = [...files].filter(([, delivery]) => fits(delivery));
    return fitting[pick % fitting.length] ?? [];
  };
  // Such a delta is one that has grown, and its first rows are not stated again.
  const extendsEarlier = (file, delivery) =>
    mode === 'delta' &&
    deliveries.some(
      (each) =>
        each.names.includes(file) &&
        textOf(delivery).length > textOf(each).length &&
        textOf(delivery).startsWith(textOf(each)),
    );
  function write(file, delivery) {
    writeFileSync(join(folder, file), textOf(delivery));
    // The file system's clock may not tick between two steps.
    utimesSync(join(folder, file), ++clock, clock);
    files.set(file, delivery);
  }

  const actions = {
    send({ rows, flaw, day, name }) {
      const date = dated ? dates[day] : undefined;
      const file = `${['status', 'orders', `part${'x'.repeat(deliveries.length)}`][name]}${date ? `_${date}` : ''}.csv`;
      const last = deliveries.findLast(({ names }) => names.includes(file));
      const delivery = {
        number: deliveries.length,
        rows,
        flaw,
        date,
        names: [file],
        reusesName: last !== undefined,
      };
      // These would be another kind of step: the same file again, or the fix of one that is set aside.
      if (last && (textOf(last) === textOf(delivery) || (files.has(file) && !isReadable(last)))) return;
      if (extendsEarlier(file, delivery)) return;
      if (
        mode === 'full' &&
        dated &&
        deliveries.some((each) => each.names.includes(file) && (isReadable(each) || each.flaw === 'note'))
      )
        return;
      deliveries.push(delivery);
      write(file, delivery);
    },
    sendAgain({ pick }) {
      // Under timestamps, a full file without a date says that its rows still hold now.
      const [file, delivery] = choose(
        pick,
        (each) => businessTime === 'date' || mode === 'delta' || !isReadable(each),
      );
      if (file) write(file, delivery);
    },
    rename({ pick }) {
      const [file, delivery] = choose(pick);
      if (!file) return;
      const renamed = `${'r'.repeat(++renames)}${delivery.date ? `_${delivery.date}` : ''}.csv`;
      renameSync(join(folder, file), join(folder, renamed));
      files.delete(file);
      files.set(renamed, delivery);
    },
    async moveOutAndBack({ pick }) {
      const [file] = choose(pick);
      if (!file) return;
      renameSync(join(folder, file), join(archive, file));
      await runJobs(db, warehouse);
      renameSync(join(archive, file), join(folder, file));
    },
    // A full file with a date in its name can also be put right after it is loaded.
    fix({ pick, rows }) {
      const [file, delivery] = choose(pick, (each) =>
        isReadable(each) ? mode === 'full' && dated : businessTime === 'date' || !each.reusesName,
      );
      const fixed = { rows, flaw: undefined };
      // Going back to what the name last brought would be that delivery sent again.
      const repeats = (other) =>
        other !== delivery && other.names.includes(file) && textOf(other) === textOf(fixed);
      if (file && !deliveries.some(repeats) && !extendsEarlier(file, fixed))
        write(file, Object.assign(delivery, fixed));
    },
    redefine() {
      [warehouse, takesNotes] = [define({ note: { type: 'text', optional: true } }), true];
    },
    retry() {},
  };

  function meant(date) {
    let stock = {};
    const counted = deliveries.filter((each) => isReadable(each) && (!dated || each.date <= date));
    for (const { rows } of counted.toSorted((left, right) =>
      (left.date ?? '').localeCompare(right.date ?? ''),
    ))
      stock = mode === 'full' ? rows : { ...stock, ...rows };
    return { ...stock };
  }

  for (const [index, each] of steps.entries()) {
    // Arrivals a millisecond apart are two moments.
    if (businessTime === 'timestamp') await setTimeout(10);
    await actions[each.type](each);
    await runJobs(db, warehouse, { retry: each.type === 'retry' });
    for (const on of dated ? dates : ['2999-01-01']) {
      const stock = Object.fromEntries((await read(db, table, { on })).map(({ id, units }) => [id, units]));
      expect(stock, `after step ${index + 1}, on ${on}`).toEqual(meant(on));
    }
  }
  if (deliveries.every(isReadable)) expect(await rejects(db, table)).toEqual([]);
}

const feeds = [
  { mode: 'delta', dated: false, businessTime: 'date' },
  { mode: 'delta', dated: true, businessTime: 'date' },
  { mode: 'full', dated: false, businessTime: 'date' },
  { mode: 'full', dated: true, businessTime: 'date' },
  { mode: 'delta', dated: false, businessTime: 'timestamp' },
];

onEveryAdapter('files that are renamed, sent again, set aside and fixed at random', (open, adapter) => {
  // The decisions are the same on every adapter, so the slow ones take one kind of delta and one of full delivery.
  test.each(adapter === 'memory' || effort > 1 ? feeds : [feeds[0], feeds[3]])(
    'give what the sender meant: $mode, dated: $dated, by $businessTime',
    { timeout: 120_000 * effort },
    async (feed) => {
      let [db, count] = [await open(), 0];
      const numRuns = effort * (adapter !== 'memory' ? 1 : feed.businessTime === 'date' ? 8 : 3);
      await fc.assert(
        fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 14 }), async (steps) => {
          if (adapter === 'memory') db = await open();
          await simulate(db, `t${++count}`, feed, steps);
          expect((await verify(db)).problems).toEqual([]);
        }),
        { seed: seed + feeds.indexOf(feed), numRuns, endOnFailure: adapter !== 'memory' },
      );
    },
  );
});
