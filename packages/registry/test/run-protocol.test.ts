import { RedError, sql, transact } from '@red/core';
import * as registry from '@red/registry';
import { expect, it, vi } from 'vitest';
import { onEveryAdapter, onServer } from '../../../test/support/adapters.js';

const { alreadyLoaded, claimRun, defineReversal, failRun, finishRun, reverseRun, reverseRunWithin } =
  registry;
const { standingRun, standingRunOfContent, startRun } = registry;

const file = { name: "o'brien\\a.csv", target: 'customer' };
const request = { kind: 'load', table: 'customer', businessDate: '2026-03-01', file, dataset: 'crm' };
const doneRunOf = (db, run) => transact(db, (tx) => standingRun(tx, run.group));

async function load(db, changes = {}, outcome = { checksum: 'abc' }) {
  const run = await startRun(db, { ...request, ...changes });
  await transact(db, (tx) => {
    claimRun(tx, run);
    return finishRun(tx, run, outcome);
  });
  return run;
}

onEveryAdapter('the steps of a run', (open) => {
  it('gives racing attempts at one file one group, and other names, targets and dates their own', async () => {
    const db = await open();
    const racing = await Promise.all(Array.from({ length: 8 }, () => startRun(db, request)));
    expect(new Set(racing.map((run) => run.id)).size).toBe(8);
    const groups = new Set(racing.map((run) => run.group));
    expect(groups.size).toBe(1);
    for (const changes of [
      { businessDate: '2026-03-02' },
      { businessDate: undefined },
      { businessDate: undefined },
      { file: { ...file, target: 'other' } },
      { file: { ...file, name: 'x'.repeat(10_000) } },
      { file: undefined },
      { file: undefined },
    ]) {
      groups.add((await startRun(db, { ...request, ...changes })).group);
    }
    expect(groups.size).toBe(7);
  });

  it('counts a run as loaded only once its transaction commits, and keeps it so after a late failure', async () => {
    const db = await open();
    const run = await startRun(db, request);
    const undone = transact(db, async (tx) => {
      await finishRun(tx, run, {});
      throw new Error('late');
    });
    await expect(undone).rejects.toThrow('late');
    expect(await doneRunOf(db, run)).toBeUndefined();
    await transact(db, (tx) => finishRun(tx, run, { checksum: 'abc' }));
    await failRun(db, run, new RedError('CONNECTION_FAILED', 'The answer was lost.'));
    expect(await doneRunOf(db, run)).toEqual({ id: run.id, checksum: 'abc' });
  });

  it('refuses a second loaded run, and the end of a run that has failed', async () => {
    const db = await open();
    await load(db);
    await expect(load(db)).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
    const run = await startRun(db, { kind: 'load' });
    await failRun(db, run, new Error());
    await expect(transact(db, (tx) => finishRun(tx, run))).rejects.toMatchObject({ code: 'RUN_NOT_RUNNING' });
  });

  it('finds the same content under any date, and computes no checksum without candidates', async () => {
    const db = await open();
    const run = await load(db);
    const checksum = vi.fn(async () => 'abc');
    const find = (...args) => transact(db, (tx) => standingRunOfContent(tx, ...args));
    expect(await find({ ...file, target: 'other' }, checksum)).toBeUndefined();
    expect(checksum).not.toHaveBeenCalled();
    expect(await find(file, checksum)).toEqual(run);
    expect(await find(file, async () => 'other')).toBeUndefined();
  });

  it('refuses to finish on a group that was reversed or reloaded meanwhile', async () => {
    const db = await open();
    defineReversal(db, 'load', { reverse: async () => {} });
    const base = await load(db);
    const derived = await startRun(db, { kind: 'load', dependsOn: [base.group] });
    const finish = () => transact(db, (tx) => finishRun(tx, derived));
    await reverseRun(db, base.id);
    await expect(finish()).rejects.toMatchObject({ code: 'DEPENDENCY_MISSING' });
    await load(db);
    await expect(finish()).rejects.toMatchObject({ details: { groups: [base.group] } });
  });

  it('reverses and reloads in one transaction', async () => {
    const db = await open();
    defineReversal(db, 'load', { locks: (run) => [run.table], reverse: async () => {} });
    const first = await load(db);
    const derived = await load(db, { file: undefined, dependsOn: [first.group] });
    const second = await startRun(db, request);
    await transact(db, async (tx) => {
      const result = await reverseRunWithin(tx, first.id, { cascade: true });
      expect(result).toMatchObject({ group: first.group, reversed: [derived.id, first.id] });
      await finishRun(tx, second);
    });
    expect(await doneRunOf(db, first)).toEqual({ id: second.id, checksum: undefined });
  });

  it('records a failure without throwing, even on a closed handle', async () => {
    const db = await open();
    const run = await startRun(db, request);
    await db.close();
    await expect(failRun(db, run, new Error())).resolves.toBeUndefined();
  });
});

it.each([
  ['a', 'same', /same content.*'skip'/],
  ['b', 'different', /different content.*'reverse'/],
  [undefined, 'unknown', /cannot be compared/],
])('says how the checksum %s compares with that of the loaded file', (checksum, content, message) => {
  const error = alreadyLoaded('a.csv', { id: 7, checksum: 'a' }, checksum);
  expect(error).toMatchObject({ code: 'ALREADY_LOADED', details: { run: 7, content } });
  expect(error.message).toMatch(message);
});

onServer('a run whose group another is making', (open) => {
  it("joins it, whatever the site's isolation level", async () => {
    const db = await open();
    await startRun(db, { kind: 'load' });
    const [first, second] = await db.transaction(async (tx) => {
      const making = await registry.startRunWithin(tx, request);
      const waiting = startRun(db, request);
      const blocked = sql`select from pg_locks where not granted and transactionid = pg_current_xact_id()::xid`;
      await vi.waitUntil(async () => (await tx.query(blocked)).length > 0, { timeout: 60_000 });
      return [making, waiting];
    });
    expect((await second).group).toBe(first.group);
  });
});
