import { allowBatches, readAt, rowHistory, trackTable, undoBatch, withBatch } from '@red/audit';
import { connect } from '@red/core';
import { raw } from '@red/core/internal';
import { expect, test } from 'vitest';
import { asSuperuser, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { application, denied, refusal } from './application.js';

asSuperuser.onSqlAdapters('an application role', (open) => {
  async function start() {
    const app = await application(await open());
    await trackTable(app.db, app.orders);
    const role = await app.role();
    return { ...app, role, as: (text) => app.run(`set local role ${role}; ${text}`) };
  }

  test('causes history under its own name, but can neither read nor alter it', async () => {
    const app = await start();
    await app.as(
      "select set_config('adm.user_name', 'claimed', true); insert into app.orders values (1, 'a')",
    );
    await app.as('truncate app.orders');
    expect(await rowHistory(app.db, app.orders, { id: 1 })).toMatchObject([
      { role: app.role, user: 'claimed' },
      { role: app.role, user: app.role },
    ]);
    for (const statement of [
      'select from history.orders',
      'delete from history.orders',
      'select adm.create_batch()',
    ]) {
      await expect(app.as(statement)).rejects.toMatchObject(denied);
    }
    await app.run(
      `grant usage on schema ${app.db.schema('history')} to ${app.role}; grant select on history.orders to ${app.role}`,
    );
    await app.as('select from history.orders');
  });

  test('cannot give the audit fields values of its own', async () => {
    const app = await start();
    await app.as(`
      select set_config('adm.undoing', 'on', true);
      insert into app.orders (id, created_by, created_at, update_by) values (1, 'someone', '2000-01-01', 'someone');
      update app.orders set created_by = 'someone', create_batch_id = 5, update_at = '2000-01-01'`);
    expect(
      await app.query(
        "select created_by, created_at > '2001-01-01' as recent, create_batch_id, update_by, update_at from app.orders",
      ),
    ).toEqual([
      { created_by: app.role, recent: 't', create_batch_id: null, update_by: null, update_at: null },
    ]);
  });

  test('can be allowed to run batches, and still reaches nothing else', async () => {
    const app = await start();
    await allowBatches(app.db, app.role);
    await app.as(
      "select adm.use_batch(adm.create_batch('shop')); insert into app.orders values (1); select adm.close_batch(1)",
    );
    expect(await app.query('select create_batch_id, created_by from app.orders')).toEqual([
      { create_batch_id: '1', created_by: app.role },
    ]);
    for (const statement of ['select from adm.run', 'select adm.count_write(1, 1, 1, 1, 1)']) {
      await expect(app.as(statement)).rejects.toMatchObject(denied);
    }
  });

  test('can be taken by the work of a batch', async () => {
    const app = await start();
    await withBatch(app.db, {}, (tx) =>
      tx.script(raw(`set local role ${app.role}; insert into ${app.orders} values (1)`)),
    );
    expect(await app.column('select history_role from history.orders')).toEqual([app.role]);
  });
});

asSuperuser.onServer('an owner who is no superuser', (open) => {
  test('tracks, reads and undoes, and default privileges give nothing away', async () => {
    const app = await application(await open(), '');
    const [owner, web] = [await app.role(), await app.role()];
    const url = Object.assign(new URL(serverUrl), { username: owner, password: owner });
    await app.run(`
      alter role ${owner} login password '${owner}'; grant create on database ${url.pathname.slice(1)} to ${owner};
      create table app.orders (id int primary key); alter table app.orders owner to ${owner};
      create table app.foreign_table (id int primary key);
      ${['tables', 'functions', 'sequences', 'schemas'].map((kind) => `alter default privileges for role ${owner} grant all on ${kind} to ${web}`).join(';')}`);
    const db = await connect(url.href, { prefix: uniquePrefix() });
    try {
      const { historyTable } = await trackTable(db, app.orders);
      await expect(trackTable(db, `${app.schema}.foreign_table`)).rejects.toMatchObject(
        refusal('NOT_TRACKABLE'),
      );
      const batch = await withBatch(db, {}, (tx) => tx.query(raw(`insert into ${app.orders} values (1)`)));
      const written = await app.now();
      await undoBatch(db, batch.id);
      expect(await readAt(db, app.orders, written)).toMatchObject([{ id: 1 }]);

      const functions = await app.query(`
        select has_function_privilege('${web}', oid, 'execute') as open, prosecdef and proconfig::text !~ 'search_path=pg_catalog' as loose
        from pg_proc where pronamespace = '${db.schema('adm')}'::regnamespace group by 1, 2`);
      expect(functions).toEqual([{ open: 'f', loose: 'f' }]);
      expect(
        await app.column(`select has_table_privilege('${web}', '${historyTable}', 'select, delete')`),
      ).toEqual(['f']);
      await app.query(`grant select on ${db.schema('adm')}.run to ${web}`);
      await expect(allowBatches(db, web)).rejects.toMatchObject(refusal('ROLE_TOO_WIDE'));
    } finally {
      await db.close();
    }
  });
});
