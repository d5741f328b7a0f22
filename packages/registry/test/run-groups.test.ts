import { RedError, transact } from '@red/core';
import {
  defineDataset,
  failRun,
  findRuns,
  finishRun,
  getRun,
  getRunGroup,
  lineage,
  listDatasets,
  removeDataset,
  runLog,
  startRun,
  withRun,
  withRunTransaction,
} from '@red/registry';
import { describe, expect, it, vi } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';

const orders = {
  kind: 'import',
  table: 'orders',
  businessDate: '2026-03-01',
  file: { name: 'a.csv', checksum: 'a' },
};
const nothing = () => {};
const refused = (work, code) => expect(work).rejects.toMatchObject({ code });
const logCodes = async (db, of) => (await runLog(db, of)).map(({ code }) => code);

onEveryAdapter("an application's own work", (open) => {
  describe.each([
    ['withRun', withRun],
    ['withRunTransaction', withRunTransaction],
  ])('%s', (_, wrap) => {
    it('records labels, counts and log entries', async () => {
      const db = await open();
      const labels = {
        dataset: 'sales',
        factFamily: 'f',
        parserVersion: '2',
        channel: 'c',
        user: 'u',
        parameters: { a: 1.5, b: '\\' },
      };
      const result = await wrap(db, { ...orders, ...labels }, (run) => {
        run.count('orders', { inserted: 2 });
        run.count('orders', { inserted: 3, deleted: 1 });
        run.log('odd\0text', { level: 'warning', code: 'ODD', details: { line: 7, text: '\0' } });
        return 'answer';
      });
      const counts = { orders: { inserted: 5, deleted: 1 } };
      expect(result).toEqual({ id: 1, group: 1, status: 'done', counts, value: 'answer' });
      const instant = expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/);
      expect(await getRun(db, 1)).toStrictEqual({
        ...orders,
        ...labels,
        id: 1,
        group: 1,
        status: 'done',
        file: { name: 'a.csv', target: 'orders' },
        checksum: 'a',
        counts,
        dependsOn: [],
        startedAt: instant,
        endedAt: instant,
      });
      expect(await runLog(db, { run: 1 })).toMatchObject([
        { code: 'RUN_STARTED', at: instant },
        { run: 1, level: 'warning', code: 'ODD', message: 'odd\ufffdtext', details: { line: 7, text: '\0' } },
        { code: 'RUN_DONE', details: { counts } },
      ]);
    });

    it("keeps a failure's log without a foreign error's message, and allows a retry in the same group", async () => {
      const db = await open();
      const error = new TypeError('jane@example.org');
      const failing = wrap(db, orders, (run) => {
        run.log('Half way');
        run.count('orders', { read: 4 });
        throw error;
      });
      await expect(failing).rejects.toBe(error);
      const { group } = await wrap(db, orders, nothing);
      expect(await logCodes(db, { group })).toEqual([
        'RUN_STARTED',
        'MESSAGE',
        'APPLICATION_ERROR',
        'RUN_STARTED',
        'RUN_DONE',
      ]);
      const log = JSON.stringify(await runLog(db, { group }));
      expect(log).toContain('TypeError');
      expect(log).not.toContain('jane');
      expect(await getRunGroup(db, group)).toMatchObject({
        status: 'done',
        runs: [{ status: 'failed', counts: { orders: { read: 4 } } }, { status: 'done' }],
      });
    });

    it('lets a file in once, and skips it only where the content is the same', async () => {
      const db = await open();
      const work = vi.fn();
      const { group } = await wrap(db, orders, work);
      await expect(wrap(db, orders, work)).rejects.toMatchObject({
        code: 'ALREADY_LOADED',
        details: { content: 'same' },
      });
      expect(await wrap(db, { ...orders, ifLoaded: 'skip' }, work)).toMatchObject({
        group,
        status: 'skipped',
      });
      for (const checksum of ['b', undefined]) {
        await refused(
          wrap(db, { ...orders, file: { name: 'a.csv', checksum }, ifLoaded: 'skip' }, work),
          'ALREADY_LOADED',
        );
      }
      expect(work).toHaveBeenCalledTimes(1);
      expect((await getRunGroup(db, group)).status).toBe('done');
    });

    it('does the work once when several attempts race', async () => {
      const db = await open();
      const work = vi.fn();
      const results = await Promise.allSettled(Array.from({ length: 6 }, () => wrap(db, orders, work)));
      expect(work).toHaveBeenCalledTimes(1);
      const codes = results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason.code);
      expect(codes).toEqual(Array(5).fill(expect.stringMatching(/ALREADY_LOADED|RUN_IN_PROGRESS/)));
    });

    it('does not start work on a missing dependency, bad options or a cancelled signal', async () => {
      const db = await open();
      const work = vi.fn();
      await refused(wrap(db, { kind: 'mart', dependsOn: [99] }, work), 'DEPENDENCY_MISSING');
      await refused(wrap(db, { kind: 'reversal' }, work), 'INVALID_OPTIONS');
      await refused(wrap(db, { kind: 'a', businessDate: '2026-02-30' }, work), 'INVALID_OPTIONS');
      await refused(wrap(db, { kind: 'a', dataset: 'x'.repeat(1001) }, work), 'LIMIT_EXCEEDED');
      await refused(wrap(db, { kind: 'a', signal: AbortSignal.abort() }, work), 'CANCELLED');
      expect(work).not.toHaveBeenCalled();
      expect(await findRuns(db)).toMatchObject([{ kind: 'mart', status: 'failed' }]);
    });

    it('refuses a report after the end of the run', async () => {
      const { value: run } = await wrap(await open(), orders, (active) => active);
      expect(() => run.log('late')).toThrow(/has ended/);
    });
  });

  it('shows a run under way with its log, and refuses a second one for its file', async () => {
    const db = await open();
    const mayEnd = deferred();
    const running = withRun(db, orders, (run) => {
      run.log('Working');
      return mayEnd.promise;
    });
    await expect.poll(() => logCodes(db, { run: 1 })).toContain('MESSAGE');
    await refused(withRun(db, orders, nothing), 'RUN_IN_PROGRESS');
    await refused(withRunTransaction(db, orders, nothing), 'RUN_IN_PROGRESS');
    expect((await getRunGroup(db, 1)).status).toBe('running');
    mayEnd.resolve();
    expect((await running).status).toBe('done');
  });

  it("logs a held run with the code, message and details of RED's own error", async () => {
    const db = await open();
    const run = await startRun(db, { kind: 'load' });
    await failRun(db, run, new RedError('DELIVERY_HELD', 'Too few.', { details: { rows: 3n } }), {
      status: 'held',
    });
    expect((await getRun(db, run.id)).status).toBe('held');
    expect((await runLog(db, { run: run.id })).at(-1)).toMatchObject({
      level: 'error',
      code: 'DELIVERY_HELD',
      message: 'Too few.',
      details: { rows: '3' },
    });
  });
});

onEveryAdapter('reading runs', (open) => {
  it('searches by each label, parameter, status and range, a page at a time', async () => {
    const db = await open();
    await withRun(
      db,
      { ...orders, factFamily: 'sales', parserVersion: '1', parameters: { shop: 7, test: true } },
      nothing,
    );
    await withRun(
      db,
      {
        kind: 'mart',
        businessDate: '2026-03-02',
        channel: 'cron',
        dependsOn: [1],
        parameters: { shop: '7' },
      },
      nothing,
    );
    await failRun(db, await startRun(db, { kind: 'mart', user: 'u', dataset: 'd' }), new Error());
    const { startedAt } = await getRun(db, 1);
    for (const [search, ids] of [
      [{}, [3, 2, 1]],
      [{ group: 2 }, [2]],
      [{ kind: 'mart', status: 'done' }, [2]],
      [{ status: ['failed', 'held'] }, [3]],
      [{ table: 'orders' }, [1]],
      [{ file: 'a.csv' }, [1]],
      [{ factFamily: 'sales' }, [1]],
      [{ parserVersion: '1' }, [1]],
      [{ channel: 'cron' }, [2]],
      [{ user: 'u' }, [3]],
      [{ dataset: 'd' }, [3]],
      [{ dependsOn: [1] }, [2]],
      [{ parameters: { shop: 7 } }, [1]],
      [{ parameters: { shop: '7' } }, [2]],
      [{ parameters: { shop: 7, test: false } }, []],
      [{ businessFrom: '2026-03-02' }, [2]],
      [{ businessTo: '2026-03-02' }, [1]],
      [{ startedFrom: new Date(startedAt), startedTo: '9999-01-01' }, [3, 2, 1]],
      [{ startedTo: startedAt }, []],
      [{ startedFrom: '9999-01-01' }, []],
      [{ before: 3, limit: 1 }, [2]],
    ]) {
      expect(
        (await findRuns(db, search)).map(({ id }) => id),
        JSON.stringify(search),
      ).toEqual(ids);
    }
    await refused(findRuns(db, { status: 'lost' }), 'INVALID_OPTIONS');
    await refused(getRun(db, 9), 'RUN_NOT_FOUND');
    await refused(runLog(db, { group: 9 }), 'RUN_NOT_FOUND');
  });

  it('traces lineage in both directions, by the shortest way', async () => {
    const db = await open();
    for (const dependsOn of [[], [], [1, 2], [3, 1, 1], [4]])
      await withRun(db, { kind: 'step', dependsOn }, nothing);
    const brief = (runs) => runs.map(({ group, distance }) => `${group}@${distance}`);
    expect(brief((await lineage(db, 1)).downstream)).toEqual(['3@1', '4@1', '5@2']);
    expect(brief((await lineage(db, 5)).upstream)).toEqual(['4@1', '1@2', '3@2', '2@3']);
  });

  it('leaves a run without a process running until something ends it', async () => {
    const db = await open();
    const run = await startRun(db, { kind: 'batch', watched: false });
    expect((await getRun(db, run.id)).status).toBe('running');
    await transact(db, (tx) => finishRun(tx, run));
    expect((await getRun(db, run.id)).status).toBe('done');
  });

  it('groups tables into data sets by definition and by runs that are done', async () => {
    const db = await open();
    await defineDataset(db, { name: 'sales', description: 'Shops', tables: ['shop', 'old'] });
    await defineDataset(db, { name: 'sales', tables: ['shop', 'shop'] });
    await withRun(db, { ...orders, dataset: 'sales' }, nothing);
    await withRun(db, { kind: 'a', dataset: 'crm', table: 'shop' }, nothing);
    await failRun(db, await startRun(db, { kind: 'a', dataset: 'sales', table: 'failed' }), new Error());
    expect(await listDatasets(db)).toEqual([
      { name: 'crm', tables: ['shop'] },
      { name: 'sales', description: 'Shops', tables: ['orders', 'shop'] },
    ]);
    expect([await removeDataset(db, 'crm'), await removeDataset(db, 'crm')]).toEqual([true, false]);
  });
});
