import { postgres } from '@red/connectors';
import { defineTable, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { correct, historise, read, rejects, reverse, verify } from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { citusUrl, onServer, onSqlAdapters } from './support/adapters.js';
import { blocksSomebody } from './support/blocks-somebody.js';

const columns = {
  id: 'integer',
  name: 'text',
  amount: 'numeric',
  seen: { type: 'timestamp', tracked: false },
};
const item = defineTable({ name: 'item', key: ['id'], columns });

async function sourceTable(db, amountType = 'numeric') {
  const name = db.name('adm', 'source');
  await db.query(
    sql`create table ${name} (id bigint, name varchar(20), amount ${raw(amountType)}, seen timestamp)`,
  );
  return { name, source: postgres(db, { query: sql`select * from ${name}` }) };
}

/** Loads, and says how many records came into the process. */
async function load(db, table, source, day, options = {}) {
  let fetched = 0;
  const onProgress = ({ phase, records }) => {
    if (phase === 'receiving') fetched = records;
  };
  const run = await historise(db, table, source, { businessDate: `2026-03-0${day}`, onProgress, ...options });
  return { ...run, fetched };
}

onSqlAdapters("a source in the warehouse's own database", (open) => {
  test('is compared there, and only its differing rows are fetched', async () => {
    const db = await open();
    const { name, source } = await sourceTable(db);
    await db.query(sql`insert into ${name} select n, 'n' || n, n, now() from generate_series(1, 1000) n`);
    await load(db, item, source, 1);
    await db.query(sql`update ${name} set seen = now(), amount = amount * 1.0, name = nullif(name, 'n1'),
                       id = case id when 2 then 2000 when 3 then 3000000000 else id end`);

    await expect(load(db, item, source, 2)).rejects.toThrow('no key can be read in 1 of its records');
    const run = await load(db, item, source, 2, { force: true });
    // Distributed history stays on its shards, so there the source is read whole.
    expect(run.fetched).toBe(citusUrl ? 1000 : 3);
    expect(run.counts).toMatchObject({
      read: 1000,
      unchanged: 997,
      changed: 1,
      added: 1,
      deleted: 2,
      rejected: 1,
    });
    expect(await rejects(db, item)).toMatchObject([{ column: 'id', fields: { name: 'n3' } }]);
    expect(await read(db, item, { limit: 2 })).toMatchObject([
      { id: 1, name: null },
      { id: 4, amount: '4' },
    ]);

    await db.query(sql`delete from ${name} where id > 500`);
    await expect(load(db, item, source, 3)).rejects.toThrow('would end 501 of 999 keys');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('is read whole where a column has to be converted', async () => {
    const db = await open();
    const { name, source } = await sourceTable(db, 'text');
    await db.query(sql`insert into ${name} values (1, 'a', ' 1.5', null)`);
    await load(db, item, source, 1);
    expect(await load(db, item, source, 2)).toMatchObject({ fetched: 1, counts: { unchanged: 1 } });
  });

  test('gives the same history as reading it whole, with duplicates, late dates and corrections', async () => {
    const db = await open();
    const { name, source } = await sourceTable(db);
    const day = fc.integer({ min: 1, max: 5 });
    const value = fc.constantFrom('a', 'a', 'a', 'b', null);
    const step = fc.record({
      day,
      values: fc.array(value, { minLength: 3, maxLength: 5 }),
      twice: fc.nat(5),
      corrected: fc.nat(7),
    });
    const tables = [item, defineTable({ name: 'twin', key: ['id'], columns })];
    const corrections = [];
    for (const { day, values, twice, corrected } of fc.sample(step, { seed: 8, numRuns: 25 })) {
      const ids = values.map((_, index) => (twice === 0 && index === 2 ? 1 : index));
      await db.query(sql`truncate ${name}`);
      await db.query(
        sql`insert into ${name} (id, name) select * from unnest(${ids}::bigint[], ${values}::text[])`,
      );
      const compared = await load(db, tables[0], source, day, { force: true });
      expect(compared.counts).toEqual(
        (await load(db, tables[1], source, day, { fingerprints: false, force: true })).counts,
      );
      for (const table of corrected < 5 ? tables : []) {
        const change =
          corrected === 4
            ? { remove: { id: 4 } }
            : { row: { id: corrected, name: 'b', amount: null, seen: null } };
        corrections.push(
          await correct(db, table, {
            ...change,
            from: `2026-03-0${day}`,
            to: `2026-03-0${day + 1}`,
            reason: 'test',
          }),
        );
      }
    }
    for (const { id } of corrections) await reverse(db, id);
    for (const on of [1, 2, 3, 4, 5, 6].map((each) => `2026-03-0${each}`)) {
      expect(await read(db, tables[0], { on })).toEqual(await read(db, tables[1], { on }));
    }
  });
});

onServer("a source in the warehouse's own database", (open) => {
  test.skipIf(citusUrl)(
    'is compared without workers where the server lacks the shared memory for them',
    async () => {
      const db = await open();
      const { name, source } = await sourceTable(db);
      await db.query(sql`insert into ${name} (id, name) select n, 'a' from generate_series(1, 100) n`);
      await load(db, item, source, 1);
      await db.query(sql`update ${name} set name = 'b' where id = 31`);

      const fits = db.name('adm', 'fits');
      await db.query(sql`
      create function ${fits}() returns boolean language plpgsql as $$ begin
        if current_setting('max_parallel_workers_per_gather') <> '0' then raise disk_full; end if;
        return true;
      end $$`);
      const run = await load(
        db,
        item,
        postgres(db, { query: sql`select * from ${name} where ${fits}()` }),
        2,
      );
      expect(run).toMatchObject({ fetched: 1, counts: { changed: 1, unchanged: 99 } });
    },
  );

  test('is read again when another run overtakes the comparison', async () => {
    const db = await open();
    const { name, source } = await sourceTable(db);
    await db.query(sql`insert into ${name} (id, name) values (1, 'a'), (2, 'a')`);
    await load(db, item, source, 1);

    const lock = sql`hashtext(${db.schema('adm')})`;
    const slow = postgres(db, {
      query: sql`select s.* from ${name} s, pg_advisory_xact_lock_shared(${lock})`,
    });
    let loading: Promise<unknown> | undefined;
    await db.transaction(async (tx) => {
      await tx.query(sql`select pg_advisory_xact_lock(${lock})`);
      loading = load(db, item, slow, 3);
      await blocksSomebody(tx);
      await load(db, item, [{ id: 1, name: 'b', amount: null, seen: null }], 2, { mode: 'delta' });
    });
    expect((await loading).counts).toMatchObject({ changed: 1, unchanged: 1 });
    expect(await read(db, item)).toMatchObject([{ name: 'a' }, { name: 'a' }]);
  });
});
