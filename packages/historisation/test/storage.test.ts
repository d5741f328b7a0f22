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

onEveryAdapter('the tables with erased keys', (open) => {
  test('still include one whose erasure was lifted, but not one whose erasure was rolled back', async () => {
    const db = await open();
    await load(db, 1, { a: 'a' });
    const erasure = { id: crypto.randomUUID(), table: 'item', at: '2026-03-01T00:00:00.000Z', rules: {} };
    const erase = ({ ledger }) => {
      ledger.save(erasure);
      ledger.add([{ table: 'item', bsk: 1, erasure, subjectBsk: 1 }]);
    };
    const erasedTables = () =>
      transact(db, async (tx) => {
        const storage = storageOf(tx);
        return (await storage.table(await storage.catalog.definition('item')).control.state()).erasedTables;
      });

    const failing = transact(db, (tx) => {
      erase(storageOf(tx));
      throw new Error('stopped');
    });
    await expect(failing).rejects.toThrow('stopped');
    expect(await erasedTables()).toEqual([]);

    await transact(db, (tx) => erase(storageOf(tx)));
    await transact(db, (tx) => storageOf(tx).ledger.lift('item', [1]));
    expect(await erasedTables()).toEqual(['item']);
  });
});
