import { raw } from '@red/core/internal';
import { diff, periods, versions } from '@red/historisation';
import { admitApplications } from '@red/historisation/internal';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { asSuperuser, citusUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { explain, readerSql } from './support/reader-sql.js';
import { removeOffset } from './support/remove-offset.js';
import {
  actingReader,
  addHiddenChanges,
  calls,
  fillTwin,
  observe,
  twinTables,
  values,
  views,
} from './support/twin-warehouses.js';

const seed = Number(process.env.RED_TEST_SEED ?? 11);
const effort = Number(process.env.RED_TEST_EFFORT ?? 1);

async function openTwins(open, shared) {
  const twins = [await open(), await open()];
  const [role, application] = [uniquePrefix(), uniquePrefix()];
  const run = (statements) => twins[0].transaction((tx) => tx.script(raw(statements)));
  await run(`create role ${role}; create role ${application}`);
  onTestFinished(() => run(`drop owned by ${role}, ${application}; drop role ${role}, ${application}`));
  for (const [index, db] of twins.entries()) await fillTwin(db, role, shared, shared + 100 * (index + 1));
  for (const db of twins) {
    await db.transaction(async (tx) => {
      await tx.script(raw(`grant execute on function ${db.schema('psa')}.act_as to ${application}`));
      await admitApplications(tx);
    });
  }
  return {
    twins,
    seenIn: async (probe, acts) => {
      const who = acts ? application : role;
      return [await observe(twins[0], who, probe), await observe(twins[1], who, probe)];
    },
  };
}

asSuperuser.onSqlAdapters('two warehouses that differ only in what a reader may not see', (open, adapter) => {
  const rounds = Array.from({ length: Math.ceil(effort) }, (_, round) => seed + round);

  test.each(rounds)('give the same results, errors and row counts for any SQL (seed %i)', async (round) => {
    const { twins, seenIn } = await openTwins(open, round);
    const expectSame = async (probe, acts) => {
      const [left, right] = await seenIn(probe, acts);
      expect(left).toBe(right);
      // A query that Postgres cannot read would be the same in any two warehouses.
      expect(left).not.toMatch(/^error \| (?:42|0A)/);
    };
    for (const [view, acts] of [...views, ...calls].flatMap((view) => [
      [view, false],
      [view, true],
    ])) {
      const [rows] = await seenIn({ query: `select count(distinct id) from ${view}` }, acts);
      expect(rows.trim()).toBe('(3)');
      await expectSame({ query: `${explain} select id, salary, phone, note from ${view}` }, acts);
    }
    await fc.assert(fc.asyncProperty(readerSql, fc.boolean(), expectSame), {
      seed: round,
      numRuns: adapter === 'server' && !citusUrl ? 700 : 230,
    });

    // Each twin has its own clock.
    const withoutTimes = (answer) => JSON.stringify(answer).replace(/"(?!9999)[\d-]+T[\d:.]+Z"/g, 'time');
    for (const table of twinTables) {
      const answers = [];
      for (const db of twins) {
        const reader = actingReader;
        const found = [];
        for (const id of values.id.slice(0, 6))
          found.push(await versions(db, table, { id }, { reader, knownAt: 'ever' }));
        for (const on of ['2026-02-01', '2026-03-01'])
          found.push(await diff(db, table, { from: { on }, reader }));
        answers.push(withoutTimes(found));
      }
      expect(answers[0]).toBe(answers[1]);
      expect(answers[0]).toContain('"changed"');
    }

    // The same search must find the leak of an ordinary barrier. On Citus hidden rows never enter the reader's session.
    if (!citusUrl) await expectLeakWithoutOffset(twins, round, expectSame);

    // `t_ta` and `t_dr` show when a visible row changed in a hidden column. What is built on them must not.
    for (const [index, db] of twins.entries()) await addHiddenChanges(db, index);
    for (const table of twinTables) {
      const { name } = table;
      for (const [position, rows] of [
        `* from ${name}_dim`,
        `* from ${name}_periods('{code,note,phone}')`,
        `* from ${name}_on('2026-03-05')`,
        `bsk, change, column_name, old_value, new_value, run from ${name}_changes('2026-03-01', '2026-03-05')`,
      ].entries())
        await expectSame(
          { query: `select t from (select ${rows}) t order by 1` },
          position % 2 === round % 2,
        );
      const answers = [];
      for (const db of twins) {
        const reader = actingReader;
        const found = [
          await diff(db, table, { from: { on: '2026-03-01' }, byColumn: true, reader }),
          await periods(db, table, { columns: ['code', 'note', 'phone'], reader }),
        ];
        answers.push(withoutTimes(found));
      }
      expect(answers[0]).toBe(answers[1]);
      expect(answers[0]).toContain('"99"');
    }
    const [left, right] = await seenIn({ query: 'select id, bdate_from from staff_ta order by 1, 2' }, false);
    expect(left).not.toBe(right);
  });
});

async function expectLeakWithoutOffset(twins, seed, expectSame) {
  for (const db of twins)
    for (const view of ['staff', 'staff_ta', 'staff_dr'])
      await removeOffset(db, view, 'with (security_barrier)');
  const search = await fc.check(fc.asyncProperty(readerSql, fc.boolean(), expectSame), {
    seed,
    numRuns: 2000,
    endOnFailure: true,
  });
  expect(search.errorInstance?.message).toMatch(/Object\.is equality/);
}
