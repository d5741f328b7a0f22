import { raw } from '@red/core/internal';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { asSuperuser, citusUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { explain, readerSql } from './support/reader-sql.js';
import { removeOffset } from './support/remove-offset.js';
import { fillTwin, observe, views } from './support/twin-warehouses.js';

const seed = Number(process.env.RED_TEST_SEED ?? 11);
const effort = Number(process.env.RED_TEST_EFFORT ?? 1);

async function openTwins(open, shared) {
  const twins = [await open(), await open()];
  const role = uniquePrefix();
  const run = (statements) => twins[0].transaction((tx) => tx.script(raw(statements)));
  await run(`create role ${role}`);
  onTestFinished(() => run(`drop owned by ${role}; drop role ${role}`));
  for (const [index, db] of twins.entries()) await fillTwin(db, role, shared, shared + 100 * (index + 1));
  return {
    twins,
    seenIn: async (probe) => [await observe(twins[0], role, probe), await observe(twins[1], role, probe)],
  };
}

asSuperuser.onSqlAdapters('two warehouses that differ only in what a reader may not see', (open, adapter) => {
  const rounds = Array.from({ length: Math.ceil(effort) }, (_, round) => seed + round);

  test.each(rounds)('give the same results, errors and row counts for any SQL (seed %i)', async (round) => {
    const { twins, seenIn } = await openTwins(open, round);
    const expectSame = async (probe) => {
      const [left, right] = await seenIn(probe);
      expect(left).toBe(right);
      // A query that Postgres cannot read would be the same in any two warehouses.
      expect(left).not.toMatch(/^error \| (?:42|0A)/);
    };
    for (const view of views) {
      const [rows] = await seenIn({ query: `select count(distinct id) from ${view}` });
      expect(rows.trim()).toBe('(3)');
      await expectSame({ query: `${explain} select id, salary, phone, note from ${view}` });
    }
    await fc.assert(fc.asyncProperty(readerSql, expectSame), {
      seed: round,
      numRuns: adapter === 'server' && !citusUrl ? 400 : 150,
    });

    // The same search must find the leak of an ordinary barrier. On Citus hidden rows never enter the reader's session.
    if (citusUrl) return;
    for (const db of twins)
      for (const view of ['staff', 'staff_ta', 'staff_dr'])
        await removeOffset(db, view, 'with (security_barrier)');
    const search = await fc.check(fc.asyncProperty(readerSql, expectSame), {
      seed: round,
      numRuns: 2000,
      endOnFailure: true,
    });
    expect(search.errorInstance?.message).toMatch(/Object\.is equality/);
  });
});
