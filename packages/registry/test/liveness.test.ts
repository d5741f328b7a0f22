import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, inMemory, sql } from '@red/core';
import { claimRun, findRuns, finishRun, getRun, runLog, startRun, withRun } from '@red/registry';
import { expect, it, onTestFinished, vi } from 'vitest';
import { onServer, onSqlAdapters, ownerUrl } from '../../../test/support/adapters.js';
import { bundleChild } from '../../../test/support/bundle-child.js';

const prefixOf = (db) => db.schema('adm').replace(/_adm$/, '');
const statusOf = async (db, id) => (await getRun(db, id)).status;

async function secondHandle(db) {
  const other = await connect(ownerUrl, { prefix: prefixOf(db) });
  onTestFinished(() => other.close());
  return other;
}

/** Makes all runs look like those of another machine, last heard of some seconds ago. */
const silenceFor = (db, seconds) =>
  db.query(sql`
    update ${db.name('adm', 'run')}
    set host = 'elsewhere', heartbeat_at = now() - ${seconds} * interval '1 second'`);

onServer('a run whose process is gone', (open) => {
  it.each(['transaction', 'plain'])(
    'reads as failed once its process is killed (%s), and can be retried',
    async (mode) => {
      const db = await open();
      const script = await bundleChild(new URL('children/endless-run.ts', import.meta.url));
      const args = [script, ownerUrl, prefixOf(db), mode];
      const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
      onTestFinished(() => void child.kill('SIGKILL'));
      const id = Number.parseInt(String(await once(child.stdout, 'data')), 10);
      expect(await findRuns(db, { status: 'running' })).toMatchObject([{ id }]);

      child.kill('SIGKILL');
      await once(child, 'exit');
      await expect.poll(() => findRuns(db, { status: 'failed' })).toMatchObject([{ id }]);
      expect((await runLog(db, { run: id })).at(-1).code).toBe('PROCESS_DIED');
      expect(await withRun(db, { kind: 'import', file: { name: 'a.csv' } }, () => {})).toMatchObject({
        group: 1,
        status: 'done',
      });
    },
  );

  it('on another machine is alive while it has a heartbeat or its lock, and can still finish', async () => {
    const db = await open();
    const reader = await secondHandle(db);
    const run = await startRun(db, { kind: 'load' });
    await silenceFor(db, 30);
    expect(await statusOf(reader, run.id)).toBe('running');
    await silenceFor(db, 90);
    expect(await statusOf(reader, run.id)).toBe('failed');
    await db.transaction(async (tx) => {
      await claimRun(tx, run);
      expect(await statusOf(reader, run.id)).toBe('running');
      await finishRun(tx, run);
    });
    expect(await statusOf(reader, run.id)).toBe('done');
  });

  it('renews the heartbeat of a run that goes on', async () => {
    const db = await open();
    const reader = await secondHandle(db);
    const timers = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => timers.mockRestore());
    const beats = () => timers.mock.calls.filter(([, delay]) => delay === 10_000).map(([beat]) => beat);
    const run = await startRun(db, { kind: 'load' });
    for (const _ of [1, 2]) {
      await silenceFor(db, 90);
      const before = beats().length;
      await beats().at(-1)();
      expect(await statusOf(reader, run.id)).toBe('running');
      expect(beats().length).toBeGreaterThan(before);
    }
  });
});

onSqlAdapters('a run that its handle no longer works on', (open, adapter) => {
  it('is dead at once where nobody else can have the database open', async () => {
    const db = await open();
    const run = await startRun(db, { kind: 'load' });
    expect(await statusOf(db, run.id)).toBe('running');
    // A handle that is opened later has the same data and empty slots.
    const later = {
      ...db,
      slot: inMemory().slot,
      transaction: (work) => db.transaction((tx) => work({ ...tx, db: later })),
    };
    expect(await statusOf(later, run.id)).toBe(adapter === 'embedded' ? 'failed' : 'running');
  });
});
