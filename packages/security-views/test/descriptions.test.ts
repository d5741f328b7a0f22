import { defineTable, sql } from '@red/core';
import { applyTable, historise, put, storedTables } from '@red/historisation';
import { applyMarts, defineMart, martStatus, refreshMarts, secureTable } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';

const stockWith = (description, units = {}) =>
  defineTable({
    name: 'stock',
    description,
    key: ['sku'],
    columns: {
      sku: 'text',
      units: { type: 'integer', description: description && `${description}: units`, ...units },
    },
    computed: {
      boxes: { type: 'integer', sql: 'units / 6', description: description && `${description}: boxes` },
    },
  });
const load = (db, table, mode = 'full') => historise(db, table, [{ sku: 'tea', units: 12 }], { mode });

/** The comments of each relation in these layers: its own, then those of its columns. */
async function commentsIn(db, layers) {
  const rows = await db.query(sql`
    select right(nspname, 3) || '.' || relname as name, string_agg(description, ' | ' order by objsubid > 0, description desc) as comments
    from pg_class c join pg_namespace n on n.oid = relnamespace
    left join pg_description on objoid = c.oid and classoid = c.tableoid
    where nspname = any(${layers.map(db.schema)}::name[]) and (relkind = 'v' or nspname = ${db.schema('apb')}) group by 1`);
  return Object.fromEntries(rows.map(({ name, comments }) => [name, comments]));
}

onEveryAdapter('a description', (open) => {
  test('makes no new version of a definition, and no definition outdated', async () => {
    const db = await open();
    const stored = async () =>
      (await storedTables(db)).map((t) => [
        t.version,
        t.description,
        t.columns[1].description,
        t.computed[0].description,
      ]);
    for (const [text, mode] of [['First'], ['Second', 'delta'], ['First']]) {
      await load(db, stockWith(text), mode);
      expect(await stored()).toEqual([[1, text, `${text}: units`, `${text}: boxes`]]);
    }
    await load(db, stockWith(undefined));
    await put(db, stockWith('Of an edit'), { sku: 'tea', units: 1 });
    expect(await stored()).toEqual([[1, 'First', 'First: units', 'First: boxes']]);
    await applyTable(db, stockWith(undefined));
    expect(await stored()).toEqual([[1, undefined, undefined, undefined]]);
  });
});

test('a description that Postgres cannot store is refused', () => {
  for (const text of ['a\0', 'a'.repeat(10_001)]) expect(() => stockWith(text)).toThrow(/description/);
});

onSqlAdapters('the comments of views', (open) => {
  test('follow the descriptions of a table', async () => {
    const db = await open();
    async function expectComments(text) {
      const { 'tsa.stock': staging, 'psa.stock_dv': differences } = await commentsIn(db, ['tsa', 'psa']);
      expect([staging, differences]).toEqual([text, text && `${text} | ${text}: units`]);
      const shown = Object.values(await commentsIn(db, ['psb', 'psv']));
      expect(shown).toEqual(Array(8).fill(text && `${text} | ${text}: units | ${text}: boxes`));
      const functions = await db.query(sql`
        select distinct obj_description(oid, 'pg_proc') as text from pg_proc
        where proname ~ '^stock_' and pronamespace = any(${['psb', 'psv'].map(db.schema)}::regnamespace[])`);
      expect(functions).toEqual([{ text }]);
    }
    const odd = `It's "odd" \\ $$; --`;
    await load(db, stockWith(odd));
    await secureTable(db, 'stock');
    await expectComments(odd);
    await load(db, stockWith('New'));
    await expectComments('New');
    await load(db, stockWith(undefined, { type: 'bigint', exposeAs: 'pieces' }));
    await expectComments('New');
    await applyTable(db, stockWith(undefined, { type: 'bigint', exposeAs: 'pieces', tracked: false }));
    await expectComments(null);
  });

  test('follow the descriptions of a mart, which keeps its rows', async () => {
    const db = await open();
    await load(db, stockWith('First'));
    const total = (description) =>
      defineMart({
        name: 'total',
        description,
        sql: ({ psb }) => `select sum(units) as units from ${psb}.stock`,
        columns: { units: { description } },
        materialised: true,
      });
    await applyMarts(db, [total('All')]);
    await refreshMarts(db);
    await load(db, stockWith('Second'), 'delta');
    await refreshMarts(db);
    await applyTable(db, stockWith('Third'));
    for (const [text, changed] of [
      ['All', []],
      ['Sum', ['total']],
      [undefined, ['total']],
    ]) {
      expect(await applyMarts(db, [total(text)])).toEqual(changed);
      expect(Object.values(await commentsIn(db, ['apb', 'apv']))).toEqual(
        Array(3).fill(text ? `${text} | ${text}` : null),
      );
    }
    expect(await martStatus(db)).toMatchObject([{ stale: false }]);
  });
});
