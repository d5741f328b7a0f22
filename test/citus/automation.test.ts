import { apply, defineWarehouse, plan } from '@red/automation';
import { connect } from '@red/core';
import { historise, reverse, verify } from '@red/historisation';
import { defineMart, refreshMarts } from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import { customer, customers, day, order, orders } from '../../packages/gdpr/test/shop.js';
import { openSite } from '../../packages/security-views/test/support/site.js';
import { onCitus } from '../support/adapters.js';

onCitus('a warehouse definition', () => {
  test('is applied in one transaction, distributes loaded tables, and lets a loader without DDL rights work', async () => {
    const { db, role, prefix } = await openSite();
    const [reader, loader] = [await role('reader'), await role('loader')];
    const totals = defineMart({
      name: 'totals',
      sql: ({ psb }) => `select sum(total) as total from ${psb}.order`,
      materialised: true,
    });
    const single = { ...customer, distributed: false };
    await historise(db, single, customers(1), day(1));
    const warehouse = defineWarehouse({
      tables: [customer, order],
      marts: [totals],
      grants: [customer, order].map((table) => ({ role: reader.name, table })),
      loaders: [loader.name],
    });
    expect(JSON.stringify(await plan(db, warehouse))).toContain('create_distributed_table');
    await apply(db, warehouse);
    expect((await plan(db, warehouse)).changes).toEqual([]);

    const loading = await connect(loader.url, { prefix, automaticChanges: false });
    onTestFinished(() => loading.close());
    await historise(loading, order, orders(1), day(1));
    await reverse(loading, (await historise(loading, customer, customers(2), day(2))).id);
    expect(await refreshMarts(loading)).toMatchObject([{ rows: 1 }]);
    expect(await reader.query('select count(*)::int from "order" join customer on true')).toEqual([
      { count: 4 },
    ]);
    expect((await verify(db)).problems).toEqual([]);
  });
});
