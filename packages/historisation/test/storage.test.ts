import { transact } from '@red/core';
import { storageOf } from '@red/historisation/internal';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { day, load } from './support/deliveries.js';

onEveryAdapter('retention', (open) => {
  test('visits only the keys with something expired, or with a statement that may have lost for good', async () => {
    const db = await open();
    await load(db, 1, { changed: 'a', statedOnce: 'a', statedTwice: 'a', untouched: 'a' });
    await load(db, 2, { changed: 'b' }, { mode: 'delta' });
    await load(db, 3, { statedOnce: 'a', statedTwice: 'a' }, { mode: 'delta' });
    await load(db, 4, { statedTwice: 'a' }, { mode: 'delta' });

    await transact(db, async (tx) => {
      const storage = storageOf(tx);
      const { history, control } = storage.table(await storage.catalog.definition('item'));
      const visited = async (horizon, lastFullDate) => {
        const nothingExpired = { business: day(1), technical: '2000-01-01 00:00:00+00' };
        const keys = await history.keysToPrune({ ...nothingExpired, ...horizon }, lastFullDate);
        const versions = await history.select({ keys, on: day(4) });
        return versions.map(({ row }) => row.split('\t')[0]).sort();
      };
      expect(await visited({})).toEqual([]);
      expect(await visited({ business: day(2) })).toEqual(['changed']);
      expect(await visited({}, day(3))).toEqual(['changed', 'statedOnce', 'statedTwice']);
      expect(await visited({ technical: await control.lastStamp() })).toEqual(['changed', 'statedTwice']);
    });
  });
});
