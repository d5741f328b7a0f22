import { verify } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import { codeOf, day, file, load } from './support/deliveries.js';
import { query } from './support/queries.js';

async function soundHistory(db) {
  await load(db, 1, { 1: 'a', 2: 'x' });
  await load(db, 3, file('id,value\n1,b\n3'));
}

onEveryAdapter('verify', (open) => {
  test('counts the tables and versions of a sound history, and can be cancelled', async () => {
    const db = await open();
    await soundHistory(db);
    const seen = [];
    expect(await verify(db, { onProgress: (progress) => seen.push(progress) })).toEqual({
      ok: true,
      tables: 1,
      versions: 5,
      problems: [],
    });
    expect(seen.at(-1)).toEqual({ table: 'item', versions: 5 });
    expect(await codeOf(verify(db, { signal: AbortSignal.abort() }))).toBe('CANCELLED');
  });
});

onSqlAdapters('verify, after tampering', (open) => {
  test.each([
    ['OVERLAP', `update psa.item set bdate_from = '${day(2)}' where value = 'b'`],
    ['OVERLAP', `insert into psa.item select * from psa.item where value = 'b'`],
    ['EMPTY_INTERVAL', `update psa.item set bdate_to = bdate_from where value = 'b'`],
    ['UNMERGED_NEIGHBOURS', `update psa.item set value = 'a' where value = 'b'`],
    ['UNKNOWN_RUN', `update psa.item set opened_run = 999 where value = 'b'`],
    ['WRONG_KEY', `update psa.item set id = '2' where value = 'b'`],
    ['COUNTS', `update psa.item_ctl set counts = counts || '{"added": 7}' where missing = 0`],
    ['COUNTS', 'delete from psa.item_err'],
  ])('finds %s after: %s', async (code, tampering) => {
    const db = await open();
    await soundHistory(db);
    await query(db, tampering);
    expect(await verify(db)).toMatchObject({ ok: false, problems: [{ table: 'item', code }] });
  });
});
