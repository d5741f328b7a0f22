import { defineTable } from '@red/core';
import { raw } from '@red/core/internal';
import { erase } from '@red/gdpr';
import { historise } from '@red/historisation';
import { applyMarts, defineMart, grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { serverUrl } from './support/adapters.js';
import { administer } from './support/databases.js';

const columns = { id: 'text', value: 'text' };
const item = defineTable({ name: 'item', key: ['id'], columns });

test.skipIf(!serverUrl)(
  'what a superuser is the first to use in a warehouse belongs to its owner',
  async () => {
    const server = administer();
    const [owner, reader] = [await server.role(), await server.role()];
    const url = await server.database(owner);
    const own = await server.open(url);
    const superuser = await server.open(
      Object.assign(new URL(serverUrl), { pathname: new URL(url).pathname }).href,
    );

    await historise(superuser, item, [
      { id: '1', value: 'a' },
      { id: '2', value: 'a' },
    ]);
    await grant(superuser, { role: reader, table: item });
    await applyMarts(superuser, [
      defineMart({ name: 'ids', sql: 'select id from psb.item', materialised: true }),
    ]);
    await erase(superuser, item, { id: '2' });

    const others = await own.query(
      raw(`select name from (
           select oid::regclass::text, relowner, relnamespace from pg_class
           union all select oid::regproc::text, proowner, pronamespace from pg_proc
           union all select nspname, nspowner, oid from pg_namespace) object (name, owner, schema)
         where schema::regnamespace::text in ('adm', 'tsa', 'psa', 'psb', 'psv', 'apb', 'apv')
           and owner <> current_user::regrole`),
    );
    expect(others).toEqual([]);
    const wider = defineTable({ name: 'item', key: ['id'], columns: { ...columns, more: 'text' } });
    await historise(own, wider, [{ id: '1', value: 'b', more: 'c' }]);
    expect(await readAs(own, reader, wider)).toEqual([{ id: '1', value: 'b', more: 'c' }]);
  },
);
