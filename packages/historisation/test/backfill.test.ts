import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { csv, datedFiles } from '@red/connectors';
import { defineTable } from '@red/core';
import { backfill, read, reverse, storedTables } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFolder } from '../../../test/support/adapters.js';

const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', value: 'text' } });

function folderOf(files) {
  const folder = scratchFolder();
  const write = (name, content) => writeFileSync(join(folder, name), content);
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { write, list: () => datedFiles(folder) };
}

onEveryAdapter('backfill', (open) => {
  test('leaves a purged file out, also under another name, until its content changes', async () => {
    const db = await open();
    const { write, list } = folderOf({ '2026-03-01.csv': 'id,value\n1,secret\n' });
    const statuses = async () => (await backfill(db, item, await list())).map(({ status }) => status);
    await reverse(db, (await backfill(db, item, await list()))[0].id, { purge: true });
    write('2026-03-02.csv', 'id,value\n1,secret\n');
    expect([await statuses(), await read(db, item)]).toEqual([['skipped', 'skipped'], []]);
    write('2026-03-01.csv', 'id,value\n1,a\n');
    expect(await statuses()).toEqual(['done', 'skipped']);
  });

  test('stops at a broken file, and the same call resumes there', async () => {
    const db = await open();
    const { write, list } = folderOf({
      '2026-03-01.csv': 'id,value\n1,a',
      '2026-03-02.json': '[{"id":1,"value":"b"',
      '2026-03-03.jsonl': '{"id":1,"value":"c"}',
    });
    await expect(backfill(db, item, await list())).rejects.toMatchObject({
      code: 'INVALID_JSON',
      details: { fileName: '2026-03-02.json', done: 1, total: 3 },
    });

    write('2026-03-02.json', '[{"id":1,"value":"b"}]');
    const seen = [];
    await backfill(db, item, await list(), {
      onFile: ({ done, result }) => seen.push([done, result.status]),
    });
    expect(seen).toEqual([
      [1, 'skipped'],
      [2, 'done'],
      [3, 'done'],
    ]);
    for (const [index, value] of [...'abc'].entries()) {
      expect(await read(db, item, { on: `2026-03-0${index + 1}` })).toEqual([{ id: 1, value }]);
    }
    expect((await backfill(db, item, await list())).map(({ status }) => status)).toEqual(
      Array(3).fill('skipped'),
    );
  });

  test('refuses a file that has changed since it was loaded', async () => {
    const db = await open();
    const { write, list } = folderOf({ '2026-03-01.csv': 'id,value\n1,a' });
    await backfill(db, item, await list());
    write('2026-03-01.csv', 'id,value\n1,b');
    await expect(backfill(db, item, await list())).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
  });

  test('loads nothing if a later entry has a bad date or could not be resumed', async () => {
    const db = await open();
    const source = csv(Buffer.from('id,value\n1,a'), { fileName: 'a.csv' });
    for (const bad of [
      { source, businessDate: '2026-02-30' },
      { source: [{ id: 1 }], businessDate: '2026-03-02' },
    ]) {
      await expect(backfill(db, item, [{ source, businessDate: '2026-03-01' }, bad])).rejects.toMatchObject({
        code: 'INVALID_OPTIONS',
      });
    }
    expect(await storedTables(db)).toEqual([]);
  });
});
