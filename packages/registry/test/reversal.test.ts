import { sql } from '@red/core';
import {
  defineReversal,
  failRun,
  findRuns,
  getRun,
  getRunGroup,
  reverseRun,
  runLog,
  startRun,
  withRun,
  withRunTransaction,
} from '@red/registry';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';

const refused = (work, code) => expect(work).rejects.toMatchObject({ code });
const step = (db, options = {}) => withRunTransaction(db, { kind: 'step', ...options }, () => {});

async function withSteps(open) {
  const db = await open();
  const steps = [];
  defineReversal(db, 'step', {
    reverse: async (_, given) => {
      steps.push(given);
      return { orders: { deleted: 2 } };
    },
  });
  return { db, steps };
}

onEveryAdapter('reversing a run', (open) => {
  it('records the reversal as a run of the same group', async () => {
    const { db, steps } = await withSteps(open);
    const run = await step(db, { table: 'orders', file: { name: 'a.csv' } });
    const result = await reverseRun(db, run.id, { reason: 'Wrong file', user: 'operator' });
    expect(result).toEqual({ id: 2, group: run.group, reversed: [run.id] });
    expect(steps).toMatchObject([
      { run: { id: 1, table: 'orders' }, by: { id: 2 }, purge: false, alreadyReversed: false },
    ]);
    expect(await getRunGroup(db, run.group)).toMatchObject({
      status: 'reversed',
      runs: [
        { status: 'reversed', reversedBy: 2 },
        {
          kind: 'reversal',
          status: 'done',
          reverses: 1,
          table: 'orders',
          file: { name: 'a.csv' },
          user: 'operator',
          counts: { orders: { deleted: 2 } },
        },
      ],
    });
    expect((await runLog(db, { run: 1 }))[2]).toMatchObject({
      code: 'REVERSAL_STARTED',
      details: { reason: 'Wrong file' },
    });
  });

  it('purges a reversed run once, whatever has been built on its group since', async () => {
    const { db, steps } = await withSteps(open);
    const file = { name: 'a.csv' };
    const first = await step(db, { file });
    const second = await step(db, { file, ifLoaded: 'reverse' });
    await step(db, { dependsOn: [second.group] });
    const { reversedBy } = await getRun(db, first.id);
    await refused(reverseRun(db, first.id), 'ALREADY_REVERSED');
    const purge = await reverseRun(db, first.id, { purge: true });
    expect(steps.at(-1)).toMatchObject({ purge: true, alreadyReversed: true });
    expect(await getRun(db, first.id)).toMatchObject({ reversedBy, purgedBy: purge.id });
    await refused(reverseRun(db, first.id, { purge: true }), 'ALREADY_REVERSED');
    await refused(step(db, { file }), 'ALREADY_LOADED');
  });

  it('refuses what cannot be reversed, and logs each refusal', async () => {
    const { db } = await withSteps(open);
    await refused(reverseRun(db, 1), 'RUN_NOT_FOUND');
    await refused(reverseRun(db, 99), 'RUN_NOT_FOUND');
    await refused(reverseRun(db, '1'), 'INVALID_OPTIONS');
    const failed = await startRun(db, { kind: 'step' });
    await failRun(db, failed, new Error());
    const running = await startRun(db, { kind: 'step' });
    const reversal = await reverseRun(db, (await step(db)).id);
    for (const { id } of [failed, running, reversal, await step(db, { kind: 'unknown' })]) {
      await refused(reverseRun(db, id), 'NOT_REVERSIBLE');
      expect((await runLog(db, { run: id })).at(-1).code).toBe('NOT_REVERSIBLE');
    }
    expect(await findRuns(db, { kind: 'reversal', status: 'failed' })).toHaveLength(6);
  });

  it('names dependants, and touches none if one of them cannot be reversed', async () => {
    const { db, steps } = await withSteps(open);
    const base = await step(db);
    const middle = await step(db, { table: 'totals', dependsOn: [base.group] });
    const top = await step(db, { kind: 'export', dependsOn: [middle.group] });
    await expect(reverseRun(db, base.id)).rejects.toMatchObject({
      code: 'HAS_DEPENDANTS',
      message: expect.stringContaining('run 2 (step of totals, group 2), run 3 (export'),
    });
    await expect(reverseRun(db, base.id, { cascade: true })).rejects.toMatchObject({
      code: 'NOT_REVERSIBLE',
      details: { runs: [top.id] },
    });
    expect(steps).toEqual([]);
  });

  it('undoes a whole cascade that fails or is cancelled midway', async () => {
    const { db } = await withSteps(open);
    defineReversal(db, 'broken', { reverse: () => Promise.reject(new RangeError()) });
    defineReversal(db, 'odd', { reverse: async () => true });
    const base = await step(db, { kind: 'broken' });
    await step(db, { dependsOn: [base.group] });
    const odd = await step(db, { kind: 'odd' });
    const before = await findRuns(db);
    await expect(reverseRun(db, base.id, { cascade: true })).rejects.toThrow(RangeError);
    const control = new AbortController();
    await refused(
      reverseRun(db, base.id, { cascade: true, signal: control.signal, onProgress: () => control.abort() }),
      'CANCELLED',
    );
    await refused(reverseRun(db, odd.id), 'INVALID_OPTIONS');
    expect(await findRuns(db, { status: ['done', 'reversed'] })).toEqual(before);
  });

  it('agrees with a model over random loads, reloads and reversals', async () => {
    const { db } = await withSteps(open);
    const file = fc.nat(4);
    const action = fc.record({
      file,
      needs: fc.uniqueArray(file, { maxLength: 2 }),
      load: fc.nat(3),
      cascade: fc.boolean(),
    });
    let round = 0;
    const property = fc.asyncProperty(fc.array(action, { minLength: 12, maxLength: 20 }), async (actions) => {
      const table = `round ${round++}`;
      const loaded = new Map();
      const withDependants = (name) => [
        name,
        ...[...loaded].flatMap(([other, run]) => (run.needs.includes(name) ? withDependants(other) : [])),
      ];

      for (const { file, load, cascade, ...rest } of actions) {
        const doomed = new Set(loaded.has(file) ? withDependants(file) : []);
        const needs = rest.needs.filter((name) => loaded.has(name));
        if (!load && !loaded.has(file)) continue;
        const dependsOn = needs.map((name) => loaded.get(name).group);
        const attempt = load
          ? step(db, { table, file: { name: `${file}` }, dependsOn, cascade, ifLoaded: 'reverse' })
          : reverseRun(db, loaded.get(file).id, { cascade });

        if (doomed.size > 1 && !cascade) await refused(attempt, 'HAS_DEPENDANTS');
        else if (load && needs.some((name) => doomed.has(name))) await refused(attempt, 'DEPENDENCY_MISSING');
        else {
          const result = await attempt;
          const place = (name) => result.reversed.indexOf(loaded.get(name).id);
          for (const name of load ? [] : doomed) {
            expect(place(name)).toBeGreaterThanOrEqual(0);
            for (const base of loaded.get(name).needs)
              if (doomed.has(base)) expect(place(name)).toBeLessThan(place(base));
          }
          for (const name of doomed) loaded.delete(name);
          if (load) loaded.set(file, { ...result, needs });
        }
        const done = await findRuns(db, { table, kind: 'step', status: 'done' });
        expect(new Set(done.map(({ id }) => id))).toEqual(new Set([...loaded.values()].map(({ id }) => id)));
      }
    });
    await fc.assert(property, { seed: 3, numRuns: db.kind === 'memory' ? 40 : 6 });
  });
});

onSqlAdapters("reversing an application's own tables", (open) => {
  async function withOrders() {
    const db = await open();
    const orders = db.name('adm', 'orders');
    await db.query(sql`create table ${orders} (item text not null, run integer)`);
    defineReversal(db, 'import', {
      reverse: async (tx, { run }) => {
        await tx.query(sql`delete from ${orders} where run = ${run.id}`);
      },
    });
    return {
      db,
      insert:
        (item) =>
        (run, tx = db) =>
          tx.query(sql`insert into ${orders} values (${item}, ${run.id})`),
      items: async () => (await db.query(sql`select item from ${orders}`)).map(({ item }) => item),
    };
  }
  const options = { kind: 'import', file: { name: 'a.csv' }, ifLoaded: 'reverse' };

  it('keeps the old data where a reload in one transaction fails', async () => {
    const { db, insert, items } = await withOrders();
    await withRunTransaction(db, options, insert('old'));
    await refused(withRunTransaction(db, options, insert(null)), 'DATABASE_ERROR');
    expect(await items()).toEqual(['old']);
    await withRunTransaction(db, options, insert('new'));
    expect(await items()).toEqual(['new']);
  });

  it('reverses before work that brings its own transactions', async () => {
    const { db, insert, items } = await withOrders();
    await withRun(db, options, insert('old'));
    expect((await withRun(db, options, items)).value).toEqual([]);
  });
});
