import { defineTable, inMemory, transact } from '@red/core';
import { applyTable } from '@red/historisation';
import { storageOf } from '@red/historisation/internal';
import { expect, test } from 'vitest';
import {
  hideRestrictedLater,
  recheckKeysLater,
  recheckRunLater,
  withRecheck,
} from '../src/privacy/recheck/recheck.js';

const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'text' } });

test.each([
  ['a run', (tx, table, state) => recheckRunLater(tx, table, state)],
  ['keys to recheck', (tx) => recheckKeysLater(tx, 'item', [])],
  ['a change to what is restricted', (tx) => hideRestrictedLater(tx)],
])('noting %s fails before and after withRecheck, and works within it', async (_, note) => {
  const db = inMemory();
  const table = await applyTable(db, item);
  await transact(db, async (tx) => {
    const state = await storageOf(tx).table(table).control.state();
    const failure = expect.objectContaining({ code: 'INTERNAL_ERROR' });
    expect(() => note(tx, table, state)).toThrow(failure);
    await withRecheck(tx, async () => note(tx, table, state));
    expect(() => note(tx, table, state)).toThrow(failure);
  });
});
