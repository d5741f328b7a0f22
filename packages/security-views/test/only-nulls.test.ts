import { defineTable } from '@red/core';
import { applyTable } from '@red/historisation';
import { defineTableGroup, grant, listGrants } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';

const tableOf = (name, columns, settings = {}) =>
  defineTable({ name, key: ['id'], columns: { id: 'text', ...columns }, ...settings });
const pay = tableOf(
  'pay',
  { team: { type: 'text', hidden: true }, salary: { type: 'numeric', sensitive: true } },
  { rowsBy: ['team'] },
);
const person = tableOf('person', { id: { type: 'text', personal: true } });
const room = tableOf('room', { floor: 'integer', code: { type: 'text', sensitive: true } });

onEveryAdapter('a grant', (open) => {
  test('warns where its reader would see only NULLs, in a table and in each table of a group', async () => {
    const db = await open();
    const said = async (request) => (await grant(db, request)).warnings?.map(({ message }) => message);
    await applyTable(db, pay);
    await defineTableGroup(db, { name: 'all', tables: [pay, person, room] });

    expect(await said({ role: 'a', group: 'all' })).toEqual([
      `Role "a" will see only the key, and NULL in every other column, in the table "pay". Those columns are protected. Name those that the role may see, as with reveal: ['salary'].`,
      expect.stringMatching(/only NULLs in the table "person".*reveal: \['id'\]/),
    ]);
    expect(await said({ role: 'b', table: room })).toBeUndefined();
    expect(await said({ role: 'b', table: person, mask: { id: 'hash' } })).toBeUndefined();

    // Another grant counts only if it covers all the rows of this one.
    await grant(db, { role: 'c', table: pay, rows: { team: ['x', 'y'] }, reveal: ['salary'] });
    expect(await said({ role: 'c', table: pay, rows: { team: ['x'] } })).toBeUndefined();
    expect(await said({ role: 'c', table: pay, rows: { team: ['x', 'z'] } })).toHaveLength(1);
    expect((await listGrants(db)).filter((each) => 'warnings' in each)).toEqual([]);
  });
});
