import { jsonLines } from '@red/connectors';
import { rejects, replayRejects, reverse } from '@red/historisation';
import { runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, counts, day, failure, file, load } from './support/deliveries.js';
import { careerOf, clerk, e1, e2, employee, employeeWith } from './support/employees.js';

const partial = (db, n, source, options = {}) =>
  load(db, n, source, { table: employee, partial: true, ...options });

onEveryAdapter('a partial delta', (open) => {
  test('takes undefined as a field that is lacking, also from a transform', async () => {
    const db = await open();
    await load(db, 1, [clerk()], { table: employee });
    await partial(db, 2, [{ ...e1, salary: undefined, title: 'Lead' }]);
    await partial(db, 3, file('id,pay\nE1,120\n'), {
      transform: ({ id, pay, job }) => ({ id, salary: pay, title: job }),
    });
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,2)', 'Lead 100 [2,3)', 'Lead 120 [3,)']);
  });

  test('leaves what it lacks as it is, in any order of arrival', async () => {
    const deliveries = [
      (db) => load(db, 1, [clerk()], { table: employee }),
      (db) => partial(db, 2, file('ID;Salary\nE1;120\n')),
      (db) => partial(db, 3, jsonLines(Buffer.from('{"id":"E1","title":null}\n'))),
    ];
    for (const order of [
      [0, 1, 2],
      [2, 1, 0],
      [2, 0, 1],
    ]) {
      const db = await open();
      const runs = [];
      for (const index of order) runs[index] = await deliveries[index](db);
      expect(await careerOf(db)).toEqual(['Clerk 100 [1,2)', 'Clerk 120 [2,3)', 'null 120 [3,)']);
      await reverse(db, runs[1].id);
      expect(await careerOf(db)).toEqual(['Clerk 100 [1,3)', 'null 100 [3,)']);
    }
  });

  test('adds a key that has every column, and warns of one that has no row to change', async () => {
    const db = await open();
    const run = await partial(db, 2, [clerk(), { ...e2, salary: 1 }]);
    expect(run.counts).toEqual(counts({ read: 2, added: 1, unchanged: 1 }));
    expect((await runLog(db, { run: run.id })).map(({ code }) => code)).toContain('NO_ROW_TO_CHANGE');
    expect([await careerOf(db), await careerOf(db, e2)]).toEqual([['Clerk 100 [2,)'], []]);
  });

  test("combines a key's records by date and sequence number, and rejects those that disagree", async () => {
    const db = await open();
    await load(db, 1, [clerk(), clerk(e2)], { table: employee });
    const feed = [
      { ...e1, on: day(2), n: 2, salary: 130 },
      { ...e1, on: day(2), n: 1, salary: 120, title: 'Lead' },
      { ...e1, on: day(3), n: 3, title: 'Head' },
      { ...e2, on: day(2), n: 1, title: 'A' },
      { ...e2, on: day(2), n: 1, title: 'B' },
    ];
    const run = await partial(db, 4, feed, { dateColumn: 'on', sequenceColumn: 'n' });
    expect(run.counts).toEqual(counts({ read: 5, changed: 3, rejected: 2 }));
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,2)', 'Lead 130 [2,3)', 'Head 130 [3,)']);
    await replayRejects(db, employee, {
      run: run.id,
      fix: (fields) => (fields.title === 'A' ? fields : 'discard'),
    });
    expect(await careerOf(db, e2)).toEqual(['Clerk 100 [1,2)', 'A 100 [2,)']);
  });

  test('rejects a record that names a part of a reference', async () => {
    const table = employeeWith(
      { site: 'text', no: 'integer' },
      { references: { team: { table: 'team', columns: ['site', 'no'] } } },
    );
    const db = await open();
    await partial(
      db,
      1,
      [
        { ...e1, no: 1 },
        { ...e2, site: 'N', no: 1 },
      ],
      { table },
    );
    expect(await rejects(db, table)).toMatchObject([{ line: 1, column: 'site', code: 'MISSING_FIELD' }]);
  });

  test('is no full delivery, and is advised to a delta that lacks a column', async () => {
    const db = await open();
    expect(await codeOf(partial(db, 1, [clerk()], { mode: 'full' }))).toBe('INVALID_OPTIONS');
    expect((await failure(load(db, 1, [e1], { table: employee, mode: 'delta' }))).message).toContain(
      'partial: true',
    );
  });
});
