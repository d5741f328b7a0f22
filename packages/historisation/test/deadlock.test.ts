import { defineTable, inMemory, RedError } from '@red/core';
import { applyTable, historise, read, reverse } from '@red/historisation';
import { expect, test, vi } from 'vitest';

const deadlock = new RedError('DATABASE_ERROR', 'deadlock detected', { details: { sqlState: '40P01' } });
const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'text' } });

test('a reversal that loses a deadlock is tried again', async () => {
  const db = inMemory();
  const { id } = await historise(db, item, [{ id: 'tea' }]);
  const onProgress = vi.fn().mockImplementationOnce(() => {
    throw deadlock;
  });
  expect((await reverse(db, id, { onProgress })).reversed).toEqual([id]);
  expect([onProgress.mock.calls.length, await read(db, item)]).toEqual([2, []]);
});

test('a change of a table that loses a deadlock is tried again', async () => {
  const db = inMemory();
  vi.spyOn(db, 'transaction').mockRejectedValueOnce(deadlock);
  expect((await applyTable(db, item)).version).toBe(1);
});
