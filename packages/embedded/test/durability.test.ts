import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { raw } from '@red/core/internal';
import { openEmbedded } from '@red/embedded';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../../../test/support/adapters.js';

/** Of all that is written, this disk keeps only what has been synced: a file with its name, or a directory's names. */
function forgetfulDisk(root) {
  const synced = new Map();
  const spy = vi.spyOn(fs, 'fsyncSync').mockImplementation((descriptor) => {
    const path = fs.readlinkSync(`/proc/self/fd/${descriptor}`);
    const stats = fs.fstatSync(descriptor);
    const entry = (name) => [name, fs.lstatSync(join(path, name))];
    synced.set(
      stats.ino,
      stats.isDirectory() ? new Map(fs.readdirSync(path).map(entry)) : fs.readFileSync(path),
    );
    // Postgres counts on this for the files of new tables.
    if (stats.isFile()) synced.get(fs.statSync(dirname(path)).ino)?.set(basename(path), stats);
  });
  syncBuiltinESMExports();
  const unplug = () => {
    spy.mockRestore();
    syncBuiltinESMExports();
  };
  onTestFinished(unplug);

  function write(path, stats) {
    const content = synced.get(stats.ino);
    if (!stats.isDirectory()) return fs.writeFileSync(path, content instanceof Buffer ? content : '');
    fs.mkdirSync(path, { recursive: true });
    for (const [name, each] of content ?? []) if (name !== 'red.lock') write(join(path, name), each);
  }
  /** A copy of the root as a power cut would leave it now. */
  function cutPower() {
    const copy = scratchFolder();
    write(copy, fs.statSync(root));
    return copy;
  }
  return { cutPower, unplug };
}

test.runIf(process.platform === 'linux')(
  'after a power cut a folder has all that was committed, from its log and from its data files',
  async () => {
    const root = scratchFolder();
    const disk = forgetfulDisk(root);
    const db = await openEmbedded(join(root, 'new', 'warehouse'));
    const insert = (from, to) => raw(`insert into public.item select generate_series(${from}, ${to})`);
    await db.query(raw('create table public.item (id integer primary key)'));
    await db.query(insert(1, 1000));
    // Recovery starts here, so it finds the first rows only in the table's file.
    await db.query(raw('checkpoint'));
    await db.transaction((tx) => tx.query(insert(1001, 2000)));
    const left = await db.transaction((tx) => tx.query(insert(2001, 3000)).then(disk.cutPower));
    disk.unplug();
    await db.close();

    const recovered = await openEmbedded(join(left, 'new', 'warehouse'), { create: false });
    onTestFinished(() => recovered.close());
    expect(await recovered.query(raw('select count(*), max(id) from public.item'))).toEqual([
      { count: '2000', max: '2000' },
    ]);
    await expect(recovered.query(insert(1, 1))).rejects.toMatchObject({ details: { sqlState: '23505' } });
  },
);
