import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import {
  applyLedger,
  defineErasure,
  erase,
  exportLedger,
  liftErasure,
  releaseHolds,
  useErasureSecret,
} from '@red/gdpr';
import {
  applyTable,
  correct,
  fuse,
  historise,
  read,
  rejects,
  replayRejects,
  reverse,
  verify,
  versions,
} from '@red/historisation';
import { keyDomain, runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFile } from '../../../test/support/adapters.js';
import {
  analyse,
  customer,
  customers,
  day,
  delta,
  expectForgotten,
  loadDay,
  order,
  orders,
  placesWithMarker,
  subject,
  visit,
  visits,
} from './shop.js';

const ever = { knownAt: 'ever' };

onEveryAdapter('erasure', (open) => {
  test('deletes the subject, and takes its key and personal columns from the rows that refer to it', async () => {
    const db = await open();
    await loadDay(db, 1);
    await loadDay(db, 2);
    await analyse(db);
    const others = () =>
      Promise.all([versions(db, customer, { id: 'C2' }, ever), versions(db, order, { id: 'O2' }, ever)]);
    const before = await others();

    const preview = await erase(db, customer, subject, { preview: true });
    expect(await read(db, customer)).toHaveLength(2);
    const receipt = await erase(db, customer, subject);

    expect(receipt.tables).toEqual(preview.tables);
    expect(receipt.tables.customer).toMatchObject({ deleted: 3, staged: 2 });
    expect(JSON.stringify(receipt)).not.toContain('MARK');
    await expectForgotten(db);
    expect(await others()).toEqual(before);
    expect((await versions(db, order, { id: 'O1' }, ever)).map(({ row }) => row)).toEqual([
      { id: 'O1', customer_id: null, address: null, total: 10 },
    ]);
    expect((await read(db, visit))[1]).toEqual({
      customer_id: expect.stringMatching(/^erased:/),
      number: 1,
      device: null,
      pages: 3,
    });
  });

  test('keeps the subject out of deliveries, replays, corrections and reversals, and re-versions no child', async () => {
    const db = await open();
    await loadDay(db, 1);
    const second = await loadDay(db, 2);
    const rejected = await historise(db, customer, [{ ...customers(2)[1], born: 'soon' }], delta(2));
    await erase(db, customer, subject);

    for (const n of [3, 4]) {
      const runs = await loadDay(db, n, { stage: 'all' });
      expect(runs.customer.counts).toMatchObject({ read: 2, changed: 1, suppressed: 1, deleted: 0 });
      expect(runs.order.counts).toMatchObject({ changed: 1, unchanged: 1 });
      expect(runs.visit.counts).toMatchObject({ unchanged: 2, added: 0, deleted: 0 });
    }
    expect((await historise(db, customer, customers(1), day(1))).counts.suppressed).toBe(1);
    expect(
      (await replayRejects(db, customer, { run: rejected.id, fix: () => customers(1)[0] })).counts.suppressed,
    ).toBe(1);
    const late = { row: orders(9)[0], from: '2026-02-01', to: '2026-02-02', reason: 'late' };
    await expect(correct(db, order, late)).rejects.toMatchObject({ code: 'CORRECTION_INEFFECTIVE' });
    await historise(db, visit, [{ customer_id: subject.id, number: 7, op: 'D' }], {
      ...delta(5),
      deleted: { column: 'op', value: 'D' },
    });
    await reverse(db, second.customer.id);
    await reverse(db, second.visit.id, { purge: true });
    const dry = await historise(db, order, [...orders(5), { ...orders(5)[0], id: 'O3' }], {
      ...day(5),
      dryRun: true,
    });
    expect(JSON.stringify(dry)).not.toContain('MARK');
    await expectForgotten(db);
  });

  test('removes and suppresses rejects, also those with the wrong number of fields, those of children and those of held loads', async () => {
    const db = await open();
    await loadDay(db, 1);
    async function deliverBadly(n) {
      const file = scratchFile(
        `c${n}.csv`,
        'email,id,note,born\ntwo@example.com,C2,,\nMARK,MARK-shifted,MARK-id,,\n',
      );
      const runs = [
        await historise(db, customer, csv(file), delta(n)),
        await historise(db, customer, [{ ...customers(n)[0], born: 'MARK@example.com' }], delta(n)),
        await historise(
          db,
          order,
          [
            { ...orders(n)[0], id: `O${n}9`, total: 'x' },
            { ...orders(n)[0], total: 'x' },
          ],
          { ...day(n), force: true },
        ),
        await historise(db, visit, [{ ...visits(n)[0], number: n + 10, pages: 'x' }], delta(n)),
      ];
      const held = historise(
        db,
        order,
        [
          { ...orders(n)[0], id: null },
          { ...orders(n)[1], total: 'x' },
        ],
        { ...day(n), expectedRows: 9 },
      );
      await expect(held).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
      return runs;
    }
    const [, dated] = await deliverBadly(2);
    expect(await rejects(db, customer, { run: dated.id })).toMatchObject([
      { line: 1, column: 'born', code: 'INVALID_VALUE' },
    ]);
    expect(JSON.stringify(await runLog(db, { run: dated.id }))).not.toContain('MARK');

    await erase(db, customer, subject);
    await expectForgotten(db);
    expect((await deliverBadly(3)).map(({ counts }) => counts.suppressed)).toEqual([1, 1, 2, 1]);
    await expectForgotten(db);
    expect((await rejects(db, order)).map(({ fields }) => fields.id)).toEqual(['O2', 'O2']);
    expect((await read(db, order)).map(({ id }) => id)).toEqual(['O1']);
  });

  test('scrubs a key whose records lie far apart in a delivery', async () => {
    const db = await open();
    await loadDay(db, 1);
    await erase(db, customer, subject);
    const filler = Array.from({ length: 1100 }, (_, index) => ({ ...orders(1)[1], id: `F${index}` }));
    const run = await historise(db, order, [orders(2)[0], ...filler, orders(3)[0]], delta(2));
    expect(run.counts).toMatchObject({ duplicate: 1, unchanged: 1 });
    await expectForgotten(db);
  });

  test('keeps the number, covers aliases and fused keys, and can be lifted', async () => {
    const db = await open();
    await historise(
      db,
      customer,
      [...customers(1), { ...customers(1)[0], id: `MARK-${'long'.repeat(200)}` }],
      day(1),
    );
    await fuse(db, customer, {
      keys: [{ id: `MARK-${'long'.repeat(200)}` }],
      into: subject,
      reason: 'both are MARK',
    });
    const keys = await keyDomain(db, { name: 'table:customer', cacheSize: 0 });
    await keys.alias('MARK-alias', { of: subject.id });

    expect(await erase(db, customer, [subject, { id: 'MARK-never-seen' }])).toMatchObject({
      subjects: 3,
      unknown: 1,
    });
    expect(await keys.resolveMany([subject.id, 'MARK-alias', 'MARK-never-seen', 'new'])).toEqual([
      1, 1, 4, 5,
    ]);
    expect(await keys.naturalKey(1)).toMatch(/^erased:/);
    await expectForgotten(db);

    expect(await liftErasure(db, customer, subject)).toBe(1);
    expect((await historise(db, customer, customers(2), day(2))).counts).toMatchObject({
      added: 1,
      suppressed: 0,
    });
    expect(await versions(db, customer, subject)).toMatchObject([{ bsk: 1, from: '2026-03-02' }]);
    expect((await verify(db)).problems).toEqual([]);
  });

  test("leaves the versions in which a row was somebody else's", async () => {
    const db = await open();
    await loadDay(db, 1);
    await historise(db, order, [{ ...orders(1)[1], id: 'O1' }], delta(2));
    await erase(db, customer, subject, { tables: { order: { action: 'delete' } } });
    expect(
      (await versions(db, order, { id: 'O1' }, ever)).map(({ from, row }) => [from, row.customer_id]),
    ).toEqual([['2026-03-02', 'C2']]);
    expect((await historise(db, order, orders(1), day(1))).counts.suppressed).toBe(1);
    await expectForgotten(db);
  });

  test('anonymises with replacements of the right type', async () => {
    const db = await open();
    await loadDay(db, 1);
    await expect(defineErasure(db, customer, { replace: { born: 'never' } })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
    });
    await defineErasure(db, customer, {
      action: 'anonymise',
      replace: { email: 'gone@example.com', note: null },
    });
    await erase(db, customer, subject);
    expect((await loadDay(db, 2)).customer.counts).toMatchObject({ unchanged: 1, changed: 1 });
    expect((await read(db, customer))[1]).toMatchObject({ email: 'gone@example.com', note: null });
    await expectForgotten(db);
  });

  test('keeps a table under a legal hold until that ends', async () => {
    const db = await open();
    await loadDay(db, 1);
    const receipt = await erase(db, customer, subject, { tables: { visit: { holdUntil: '2999-01-01' } } });
    expect(receipt).toMatchObject({
      holds: { visit: '2999-01-01' },
      tables: { visit: { held: 1, anonymised: 0 } },
    });
    await erase(db, customer, subject);
    await loadDay(db, 2);
    expect(await read(db, visit)).toContainEqual(visits(2)[0]);
    expect((await verify(db)).problems).toEqual([]);

    expect((await releaseHolds(db, receipt.id)).tables.visit.anonymised).toBe(3);
    await loadDay(db, 3);
    await expectForgotten(db);
  });

  test('reaches grandchildren, personal keys and later tables, but not other people in the same table', async () => {
    const db = await open();
    const person = defineTable({
      name: 'person',
      key: ['id'],
      columns: {
        id: 'integer',
        name: { type: 'text', personal: true },
        boss: { type: 'integer', references: 'person' },
      },
    });
    const account = defineTable({
      name: 'account',
      key: ['owner', 'login'],
      columns: { owner: { type: 'integer', references: 'person' }, login: { type: 'text', personal: true } },
    });
    const session = (name) =>
      defineTable({
        name,
        key: ['id'],
        columns: {
          id: 'integer',
          owner: 'integer',
          login: 'text',
          address: { type: 'text', personal: true },
        },
        references: { account: { table: 'account', columns: ['owner', 'login'] } },
      });
    const sessions = [{ id: 1, owner: 7, login: 'MARK-login', address: 'MARK-ip' }];
    async function load(n) {
      return [
        await historise(
          db,
          person,
          [
            { id: 7, name: 'MARK', boss: null },
            { id: 8, name: 'Eight', boss: 7 },
          ],
          day(n),
        ),
        await historise(db, account, [{ owner: 7, login: 'MARK-login' }], day(n)),
        await historise(db, session('session'), sessions, day(n)),
      ];
    }
    await load(1);
    await erase(db, person, { id: 7 });
    await expectForgotten(db);
    expect((await load(2)).map(({ counts }) => counts.unchanged)).toEqual([1, 1, 1]);
    await historise(db, session('later'), sessions, day(2));

    expect(await read(db, person)).toEqual([{ id: 8, name: 'Eight', boss: null }]);
    const [key] = await read(db, account);
    expect(key.owner).toBeLessThan(0);
    expect(await read(db, session('later'))).toEqual([{ id: 1, ...key, address: null }]);
    await expectForgotten(db);
  });

  test('is done again from the exported ledger after a restore', async () => {
    const first = await open();
    await loadDay(first, 1);
    await erase(first, customer, [subject, { id: 'MARK-later' }]);
    const ledger = JSON.parse(JSON.stringify(await exportLedger(first)));
    expect(JSON.stringify(ledger)).not.toContain('MARK');

    const db = await open();
    await loadDay(db, 1);
    expect(await placesWithMarker(db)).not.toEqual([]);
    await applyLedger(db, ledger);
    await applyLedger(db, ledger);
    const run = await historise(
      db,
      customer,
      [...customers(2), { ...customers(2)[0], id: 'MARK-later' }],
      day(2),
    );
    expect(run.counts.suppressed).toBe(2);
    await expectForgotten(db);
    expect(await read(db, visit)).toEqual(await read(first, visit));
  });

  test('refuses to load without a secret that was supplied from outside', async () => {
    const db = await open();
    await loadDay(db, 1);
    useErasureSecret(db, 'a'.repeat(32));
    await erase(db, customer, subject);
    expect((await exportLedger(db)).secret.secret).toBeUndefined();

    useErasureSecret(db, 'b'.repeat(32));
    const missing = { code: 'ERASURE_SECRET_MISSING' };
    await expect(historise(db, order, orders(2), day(2))).rejects.toMatchObject(missing);
    await expect((await keyDomain(db, { name: 'table:customer' })).resolve(subject.id)).rejects.toMatchObject(
      missing,
    );
    await expectForgotten(db);
  });

  test('refuses bad requests, and works before the first load', async () => {
    const db = await open();
    await expect(erase(db, customer, subject)).rejects.toMatchObject({ code: 'TABLE_NOT_FOUND' });
    await applyTable(db, customer);
    await expect(erase(db, customer, { name: 'x' })).rejects.toMatchObject({ code: 'INVALID_VALUE' });
    await expect(erase(db, customer, subject, { tables: { other: {} } })).rejects.toMatchObject({
      code: 'INVALID_OPTIONS',
    });
    await erase(db, customer, subject);
    expect((await loadDay(db, 1)).customer.counts).toMatchObject({ added: 1, suppressed: 1 });
    await expectForgotten(db);
  });
});
