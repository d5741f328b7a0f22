import { read, storedTables } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, failure, file, item, itemWith, load, timelineOf } from './support/deliveries.js';

onEveryAdapter('the header of a delivery', (open) => {
  test('is matched by name or declared source name, ignoring case, outer spaces and order', async () => {
    const db = await open();
    const table = itemWith({
      value: { type: 'text', from: ['E-Mail'] },
      note: { type: 'text', optional: true },
    });
    await load(db, 1, file(' VALUE ,Id\n5" disk,1'), { table });
    const run = await load(db, 2, [{ 'e-mail ': '5" disk', ID: 1 }], { table });
    expect(run.counts.unchanged).toBe(1);
    expect(await read(db, table)).toEqual([{ id: '1', value: '5" disk', note: null }]);
  });

  test('is refused, naming the column and the fix, where it has too much or too little', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    expect(await failure(load(db, 2, file('id,value,tier\n1,b,gold')))).toMatchObject({
      code: 'UNKNOWN_COLUMN',
      message: expect.stringMatching(/"tier".*unknownColumns/),
    });
    expect(await failure(load(db, 2, file('id\n1')))).toMatchObject({
      code: 'MISSING_COLUMN',
      message: expect.stringMatching(/"value".*optional/),
    });
    expect(await codeOf(load(db, 2, [{ id: '1', value: 'b', VALUE: 'c' }]))).toBe('DUPLICATE_COLUMN');
    expect(await timelineOf(db, '1')).toBe('a[1,)');
  });

  test('may bring a column to ignore, or one to add, which stays protected when it is declared', async () => {
    const db = await open();
    const source = () => file('id,value,tier\n1,a,gold');
    await load(db, 1, source(), { unknownColumns: 'ignore' });
    expect(await read(db, item)).toEqual([{ id: '1', value: 'a' }]);
    await load(db, 2, source(), { unknownColumns: 'add' });
    expect(await read(db, item)).toEqual([{ id: '1', value: 'a', tier: 'gold' }]);
    expect((await storedTables(db))[0].columns[2]).toMatchObject({ name: 'tier', sensitive: true });
    expect((await load(db, 3, source(), { table: itemWith({ tier: 'text' }) })).counts.unchanged).toBe(1);
    expect((await storedTables(db))[0].columns[2]).toMatchObject({
      undeclared: false,
      sensitive: true,
      personal: true,
    });
  });
});
