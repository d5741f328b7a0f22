import { rowHistory, trackTable, undoBatch, withBatch } from '@red/audit';
import { raw } from '@red/core/internal';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { application, refusal } from './application.js';

const withoutBatches = { create_batch_id: false, update_batch_id: false };

onSqlAdapters('audit fields under other names', (open) => {
  test("fill an ORM's own columns, in UTC, and are put back by an undo", async () => {
    const app = await application(
      await open(),
      `create table app.orders (id integer primary key, item text, "createdAt" timestamp(3) not null default now(),
                                "updatedAt" timestamp not null, updated_by varchar(40))`,
    );
    const fields = {
      ...withoutBatches,
      created_at: 'createdAt',
      update_at: 'updatedAt',
      update_by: 'updated_by',
      created_by: `who's "it" $$`,
    };
    await expect(trackTable(app.db, app.orders, { fields })).rejects.toMatchObject(
      refusal('AUDIT_FIELD_TAKEN'),
    );
    const { fieldNames } = await trackTable(app.db, app.orders, { fields, takeOverFields: true });
    expect(fieldNames).toEqual({ ...fields, create_batch_id: undefined, update_batch_id: undefined });
    const stamp = () =>
      app.column("select tgfoid from pg_trigger where tgrelid = 'app.orders'::regclass order by 1");
    const installed = await stamp();
    for (const options of [{ fields }, { fields: true }, {}])
      expect(await trackTable(app.db, app.orders, options)).toMatchObject({ fieldNames });
    expect(await stamp()).toEqual(installed);

    await app.run(
      `set local timezone = 'Asia/Tokyo'; set local adm.user_name = 'ann'; insert into app.orders (id, "updatedAt") values (1, '2000-01-01')`,
    );
    const [created] = await app.query('select * from app.orders');
    expect(created).toMatchObject({ [fields.created_by]: 'ann', updated_by: null });
    expect(Object.keys(created)).toHaveLength(6);
    const isNow = (column) => `abs(extract(epoch from "${column}" - timezone('UTC', now()))) < 600`;
    expect(
      await app.column(`select ${isNow('createdAt')} and ${isNow('updatedAt')} from app.orders`),
    ).toEqual(['t']);
    const batch = await withBatch(app.db, { user: 'bob' }, (tx) =>
      tx.query(raw(`update ${app.orders} set item = 'a'`)),
    );
    expect(await app.column('select updated_by from app.orders')).toEqual(['bob']);
    await undoBatch(app.db, batch.id);
    expect(await app.query('select * from app.orders')).toEqual([created]);
  });

  test('follow a migration that renames one, or makes it required', async () => {
    const app = await application(await open());
    await trackTable(app.db, app.orders);
    await app.run(
      "set local adm.user_name = 'ann'; insert into app.orders values (1, 'a'); update app.orders set item = 'b'",
    );
    const renamed = { fields: { update_by: 'updated_by' } };
    await expect(trackTable(app.db, app.orders, renamed)).rejects.toThrow(
      'first rename the column to updated_by',
    );
    await app.run('alter table app.orders rename update_by to updated_by');
    expect((await trackTable(app.db, app.orders)).fieldNames.update_by).toBe('updated_by');
    await expect(trackTable(app.db, app.orders, { fields: { update_by: 'update_by' } })).rejects.toThrow(
      'is the column updated_by',
    );
    await app.run('alter table app.orders alter updated_by set not null');
    await trackTable(app.db, app.orders, { fields: { ...renamed.fields, ...withoutBatches } });
    await app.run(`alter table app.orders drop create_batch_id;
                   set local adm.user_name = 'bob'; update app.orders set item = 'c'; insert into app.orders values (2)`);
    expect(await app.column('select updated_by from app.orders')).toEqual(['bob', 'bob']);
    expect((await rowHistory(app.db, app.orders, { id: 1 })).map(({ after }) => after.updated_by)).toEqual([
      'ann',
      'bob',
    ]);

    const none = Object.fromEntries(
      ['created_by', 'created_at', 'update_by', 'update_at'].map((field) => [field, false]),
    );
    for (const fields of [
      { created_by: 'updated_by' },
      { updated_at: 'x' },
      { update_at: '' },
      { update_at: true },
      none,
    ])
      await expect(trackTable(app.db, app.orders, { fields })).rejects.toMatchObject(
        refusal('INVALID_OPTIONS'),
      );
    await expect(trackTable(app.db, app.orders, { fields: { created_by: 'item' } })).rejects.toThrow(
      'it has item already',
    );
  });
});
