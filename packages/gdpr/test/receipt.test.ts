import { defineTable } from '@red/core';
import { erase } from '@red/gdpr';
import { historise } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { customer, day, personal, subject, to, withCustomers } from './shop.js';

onEveryAdapter('the preview and the receipt of an erasure', (open) => {
  test('count by domain, and name the personal columns that no reference connects to the subject', async () => {
    const db = await withCustomers(open);
    const table = (name, columns, more) =>
      defineTable({ name, key: ['id'], columns: { id: 'text', ...columns }, ...more });
    const call = table(
      'call',
      { who: to('customer'), no: personal },
      { domains: { shop: {}, web: {}, post: {} } },
    );
    for (const [n, domain] of ['shop', 'web', 'web'].entries())
      await historise(db, call, [{ id: 'K', who: subject.id, no: `${n}` }], { ...day(n + 1), domain });
    await historise(db, table('letter', { street: personal }), [{ id: 'L', street: 'a', extra: 'b' }], {
      unknownColumns: 'add',
    });
    await historise(db, table('product', {}), [{ id: 'P' }]);

    for (const preview of [true, false]) {
      const { tables, domains, unconnected } = await erase(db, customer, subject, { preview });
      expect(unconnected).toEqual({ letter: ['street', 'extra'] });
      expect(Object.keys(domains.call)).toEqual(['shop', 'web']);
      expect(domains).toMatchObject({
        customer: { default: { deleted: 1 } },
        call: { shop: { anonymised: 1 }, web: { anonymised: tables.call.anonymised - 1 } },
      });
    }
  });

  test('give the rewrite as a step to take, and not as a place beyond reach', async () => {
    const db = await withCustomers(open);
    const { beyondReach, nextSteps } = await erase(db, customer, subject);
    expect(beyondReach.join()).not.toMatch(/tuples|statistics|rewrite/);
    expect(nextSteps).toEqual(db.kind === 'memory' ? [] : [expect.stringContaining('rewriteTables')]);
  });
});
