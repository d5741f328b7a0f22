import { apply, copyWarehouse, defineWarehouse, plan } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, sql, transact, within } from '@red/core';
import { erase } from '@red/gdpr';
import { applyTable, historise, put, read, rejects, update } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { asSuperuser, citusUrl, onEveryAdapter, onServer } from '../../../test/support/adapters.js';
import { connectAs, createRole } from '../../../test/support/roles.js';

const columns = { id: 'integer', tenant: 'text', name: { type: 'text', personal: true }, rank: 'integer' };
const staffWith = (indexes, changes = {}) =>
  defineTable({ name: 'staff', key: ['id'], columns, rowsBy: ['tenant'], indexes, ...changes });
const byName = { orderBy: 'name' };
const byRank = { where: ['tenant'], orderBy: { column: 'rank', descending: true } };
const words = { search: ['name'] };
const ann = { id: 1, tenant: 'A', name: 'Ann', rank: 1 };

/** The first column of each declared index, by the index's OID. */
async function built(db) {
  const found = await db.query(sql`
    select indexrelid as id, left(pg_get_indexdef(indexrelid, 1, true), 17) as first
    from pg_index join pg_class on oid = indexrelid
    where indrelid = ${`${db.schema('psa')}.staff`}::regclass and relname ~ '^list_' order by 2`);
  return new Map(found.map(({ id, first }) => [id, first]));
}
const firstColumns = async (db) => [...(await built(db)).values()];

onServer('declared indexes', (open) => {
  test('come, change and go with the definition', async () => {
    const db = await open();
    await historise(db, staffWith([byName]), [ann]);
    expect(await firstColumns(db)).toEqual(['name']);

    // A load adds, and one with an earlier definition takes nothing away.
    await historise(db, staffWith([byRank, words]), [ann]);
    const all = await built(db);
    await historise(db, staffWith([]), [ann]);
    await put(db, staffWith([byName]), { ...ann, id: 2 });
    expect([all.size, await built(db)]).toEqual([3, all]);

    const { name, ...others } = columns;
    const renamed = { columns: { ...others, title: { ...name, renamedFrom: 'name' } } };
    await applyTable(db, staffWith([{ orderBy: 'title' }, byRank, { search: ['title'] }], renamed));
    expect([...(await built(db)).keys()].sort()).toEqual([...all.keys()].sort());

    const widened = { columns: { ...renamed.columns, rank: 'text' } };
    const warehouse = defineWarehouse({ tables: [staffWith([byRank], widened)] });
    const { changes } = await plan(db, warehouse);
    expect(JSON.stringify(changes)).toMatch(/set indexes.*create index.*drop index/s);
    await apply(db, warehouse);
    expect(await firstColumns(db)).toEqual(['tenant']);
    expect((await plan(db, warehouse)).changes).toEqual([]);
    await applyTable(db, staffWith([], widened));
    expect(await firstColumns(db)).toEqual([]);
  });

  test.skipIf(citusUrl)('let a deep page and a search read only a few rows', async () => {
    const db = await open();
    const byBoth = { orderBy: [{ column: 'rank', descending: true }, 'name'] };
    const staff = staffWith([byName, byRank, byBoth, words]);
    const count = 12_000;
    // Large groups of ties, and many NULLs.
    const rowOf = (_, id) => ({
      id,
      tenant: `T${id % 2}`,
      name: id % 5 ? `N${id % 3000}x` : null,
      rank: id % 3 || null,
    });
    await historise(db, staff, Array.from({ length: count }, rowOf));
    await grant(db, {
      role: 'member',
      table: staff,
      rows: { tenant: { attribute: 'tenant' } },
      reveal: ['name'],
    });

    const rowsRead = (work) =>
      transact(db, async (tx) => {
        const counter = sql`
          select sum(pg_stat_get_xact_tuples_returned(id)) as rows
          from (select ${`${db.schema('psa')}.staff`}::regclass::oid) as t (oid),
               unnest(t.oid || array(select indexrelid from pg_index where indrelid = t.oid)) as id`;
        const [before] = await tx.query(counter);
        await work(within(db, tx));
        return (await tx.query(counter))[0].rows - before.rows;
      });
    const member = { roles: ['member'], attributes: { tenant: 'T1' } };
    const lists = [
      [count, (handle, page) => read(handle, staff, { ...byName, page })],
      [count, (handle, page) => read(handle, staff, { ...byBoth, page })],
      [
        count / 2,
        (handle, page) => read(handle, staff, { where: { tenant: 'T1' }, orderBy: byRank.orderBy, page }),
      ],
      [count / 2, (handle, page) => readAs(handle, member, staff, { orderBy: byRank.orderBy, page })],
    ];
    for (const [length, list] of lists) {
      expect(await rowsRead((handle) => list(handle, { size: 20 }))).toSatisfy(
        (rows) => rows > 20 && rows < 40,
      );
      for (const share of [0.45, 0.9]) {
        const { next: after } = await list(db, { size: length * share });
        // A page from each range of the index, such as the ties and the NULLs. A group of ties has thousands of rows.
        expect(await rowsRead((handle) => list(handle, { size: 20, after }))).toBeLessThan(200);
      }
    }
    const search = { search: { text: 'n2999X', columns: ['name'] }, ...byName, page: { size: 20 } };
    expect(await rowsRead((handle) => read(handle, staff, search))).toBe(4);
    expect(await rowsRead((handle) => readAs(handle, member, staff, search))).toBe(4);
  });
});

asSuperuser.onServer('declared indexes', (open) => {
  test('serve an application that owns nothing, go into a copy, and keep no erased word', async () => {
    const owner = await open();
    const role = await createRole(owner);
    const staff = staffWith([byName, words]);
    await apply(
      owner,
      defineWarehouse({ tables: [staff], applications: [role], grants: [{ role: 'all', table: staff }] }),
    );
    const app = await connectAs(owner, role);
    await historise(app, staff, [
      { ...ann, name: 'zzmarker' },
      { ...ann, id: 2 },
    ]);
    const { next: after } = await readAs(app, 'all', staff, { page: { size: 1 } });
    expect((await built(owner)).size).toBe(2);

    if (!citusUrl) {
      const copy = await open();
      await copyWarehouse(owner, copy);
      expect(await firstColumns(copy)).toEqual(await firstColumns(owner));
      expect((await readAs(copy, 'all', staff, { page: { size: 1, after } })).rows).toMatchObject([
        { id: 2 },
      ]);
    }

    await owner.query(sql`analyze ${owner.name('psa', 'staff')}`);
    const sampled = sql`select from pg_stats where schemaname = ${owner.schema('psa')} and most_common_elems::text ~ ${'zzmarker|ann'}`;
    if (!citusUrl) expect(await owner.query(sampled)).toHaveLength(1);
    for (const id of [1, 2]) await erase(owner, staff, { id });
    expect(await owner.query(sampled)).toEqual([]);
  });
});

onEveryAdapter('a value that is too long for a declared index', (open) => {
  test('is rejected, and keeps the index from being added', async () => {
    const db = await open();
    const staff = staffWith([byName]);
    const file = `id,tenant,name,rank\n1,${'t'.repeat(2001)},${'é'.repeat(1000)},1\n2,A,${'n'.repeat(2001)},1\n3,A,Cy,1\n`;
    await historise(db, staff, csv(Buffer.from(file)));
    expect(await read(db, staff, { columns: ['id'] })).toEqual([{ id: 1 }, { id: 3 }]);
    expect(await rejects(db, staff)).toMatchObject([
      { code: 'ROW_TOO_WIDE', reason: expect.stringContaining('"name"') },
    ]);
    await expect(update(db, staff, { id: 3 }, { set: { name: 'n'.repeat(2001) } })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
    });
    await expect(applyTable(db, staffWith([byRank]))).rejects.toMatchObject({ code: 'INCOMPATIBLE_CHANGE' });
  });
});
