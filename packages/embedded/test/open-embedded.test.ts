import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { sql } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratchFile, scratchFolder } from '../../../test/support/adapters.js';
import { bundleChild } from '../../../test/support/bundle-child.js';
import { quickStart } from '../../../test/support/child-process.js';
import manifest from '../package.json';
import { engineVersion } from '../src/find-engine.js';
import { lockFolder } from '../src/lock-folder.js';
import { thisProcess } from '../src/owner.js';

async function startChild(folder, ending) {
  const script = await bundleChild(new URL('./open-folder.child.ts', import.meta.url));
  const args = [quickStart, script, folder, ending];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
  onTestFinished(() => child.kill('SIGKILL'));
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (printed += text));
  const ended = once(child, 'close').then(([code]) => ({ code, printed }));
  await once(child, 'message');
  return {
    pid: child.pid,
    ended,
    open: async () => child.send('open') && (await once(child, 'message'))[0],
    kill: () => child.kill('SIGKILL') && ended,
  };
}

test('a folder has one owner at a time and keeps what was committed, however its owners end', async () => {
  const folder = join(scratchFolder(), 'missing', 'a long name '.repeat(12));
  const [creator, forgetful, ...rivals] = await Promise.all(
    ['crash', 'end', 'block', 'block', 'block'].map((ending) => startChild(folder, ending)),
  );

  // Killed while the database is being made.
  creator.open();
  await creator.ended;
  expect(readdirSync(folder)).toContain('unfinished');
  writeFileSync(join(folder, 'postgres', 'PG_VERSION'), '');

  const outcomes = await Promise.all(rivals.map((rival) => rival.open()));
  expect(outcomes.map(({ code }) => code).sort()).toEqual(['FOLDER_LOCKED', 'FOLDER_LOCKED', undefined]);
  const winner = rivals[outcomes.findIndex(({ opened }) => opened)];
  await expect(openEmbedded(folder)).rejects.toMatchObject({
    code: 'FOLDER_LOCKED',
    message: expect.stringContaining(`process ${winner.pid} on ${hostname()}`),
  });
  await winner.kill();

  expect(await forgetful.open()).toEqual({ opened: true, timers: 0 });
  expect(await forgetful.ended).toEqual({ code: 0, printed: '' });
  expect(readdirSync(folder).sort()).toEqual(['postgres', `red-pglite-${engineVersion}`]);

  await expect(openEmbedded(folder, { prefix: 'Not valid' })).rejects.toMatchObject({
    code: 'INVALID_OPTIONS',
  });
  const db = await openEmbedded(folder);
  const visits = await db.query(sql`select pid from public.visit`);
  expect(visits.map(({ pid }) => Number(pid))).toEqual([winner.pid, forgetful.pid]);

  const link = join(scratchFolder(), 'link');
  symlinkSync(folder, link);
  await expect(openEmbedded(link)).rejects.toMatchObject({ details: { pid: process.pid } });
  await db.close();

  // Damage is reported, and never taken for an unfinished creation.
  writeFileSync(join(folder, 'postgres', 'global', 'pg_control'), 'damaged');
  await expect(openEmbedded(folder)).rejects.toMatchObject({ code: 'FOLDER_FAILED' });
  expect(readdirSync(folder).sort()).toEqual(['postgres', `red-pglite-${engineVersion}`]);
  expect(process.exitCode).toBeUndefined();
});

describe('the lock', () => {
  function lockedBy(owner) {
    const folder = scratchFolder();
    mkdirSync(join(folder, 'red.lock'));
    writeFileSync(join(folder, 'red.lock', 'old.json'), JSON.stringify({ ...thisProcess(false), ...owner }));
    return folder;
  }
  const unusedPid = 2 ** 30;
  const linux = process.platform === 'linux';

  test('goes to exactly one of many who find its owner dead', async () => {
    const folder = lockedBy({ pid: unusedPid, hasBeacon: linux });
    const results = await Promise.allSettled(Array.from({ length: 30 }, () => lockFolder(folder)));
    expect(results.filter(({ reason }) => reason?.code === 'FOLDER_LOCKED')).toHaveLength(29);
    results.find(({ value }) => value).value();
    expect(readdirSync(folder)).toEqual([]);
  });

  test.runIf(linux).each([
    ['whose pid is now ours', { hasBeacon: true }],
    ['in a container that has ended', { hasBeacon: true, pid: 1, host: 'other', pidNamespace: 'other' }],
    ['from before the machine was restarted', { boot: 'earlier' }],
    ['that had no socket and whose pid is unused', { pid: unusedPid }],
  ])('is taken from an owner %s', async (_, owner) => {
    const folder = lockedBy(owner);
    (await lockFolder(folder))();
    expect(readdirSync(folder)).toEqual([]);
  });

  test.each([
    ['on another machine', { pid: unusedPid, hasBeacon: true, host: 'other', boot: 'other' }],
    ['in another container that has no socket', { pid: unusedPid, pidNamespace: 'other' }],
    ['that has no socket and whose pid is in use', {}],
  ])('stays with an owner %s', async (_, owner) => {
    await expect(openEmbedded(lockedBy(owner))).rejects.toMatchObject({ code: 'FOLDER_LOCKED' });
  });
});

describe('openEmbedded', () => {
  test.each([
    ['notes.txt', 'FOLDER_NOT_OURS'],
    ['red-pglite-0.4', 'FOLDER_VERSION_MISMATCH'],
  ])('leaves a folder that holds %s as it is', async (name, code) => {
    const folder = join(scratchFile(name, ''), '..');
    await expect(openEmbedded(folder)).rejects.toMatchObject({ code });
    expect(readdirSync(folder)).toEqual([name]);
  });

  test('refuses a file, a URL and an empty path', async () => {
    const file = scratchFile('data', 'kept');
    await expect(openEmbedded(file)).rejects.toMatchObject({ code: 'FOLDER_FAILED' });
    expect(readFileSync(file, 'utf8')).toBe('kept');
    for (const folder of ['postgres://localhost/db', '', undefined]) {
      await expect(openEmbedded(folder)).rejects.toMatchObject({ code: 'INVALID_OPTIONS' });
    }
  });

  test('marks folders with the minor version to which PGlite is pinned', () => {
    const [, minor] = /^(\d+\.\d+)\.\d+$/.exec(manifest.dependencies['@electric-sql/pglite']);
    expect(engineVersion).toBe(minor);
  });
});
