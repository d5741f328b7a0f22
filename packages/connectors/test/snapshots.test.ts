import { postgres } from '@red/connectors';
import { connect, defineTable, inMemory, sql } from '@red/core';
import { historise, historiseAll, read } from '@red/historisation';
import postgresJs from 'postgres';
import { describe, expect, onTestFinished, test } from 'vitest';
import { onSqlAdapters, ownerUrl, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { rowsOf } from './read-remote.js';
import { serverTable } from './source-table.js';

const [head, line] = ['head', 'line'].map((name) =>
  defineTable({ name, key: ['id'], columns: { id: 'integer' } }),
);

describe.skipIf(!serverUrl)('Postgres sources in one historiseAll', () => {
  function pool() {
    const made = postgresJs(serverUrl, { max: 1 });
    onTestFinished(() => made.end());
    return made;
  }

  test('can be cancelled while one of them waits', async () => {
    const source = postgres(serverUrl, { query: 'select 1 as id from pg_sleep(600)' });
    const loads = [head, line].map((table) => ({ table, source }));
    await expect(historiseAll(inMemory(), loads, { signal: AbortSignal.timeout(200) })).rejects.toMatchObject(
      {
        code: 'CANCELLED',
      },
    );
  });

  test.each([
    ['one URL', () => [serverUrl, serverUrl]],
    ['a pool of one connection', () => Array(2).fill(pool())],
    ['a URL and a pool', () => [`${serverUrl}?application_name=a`, pool()]],
  ])('read one snapshot through %s', async (_, targets) => {
    const { table, run, session } = await serverTable('id int');
    await run('insert into $t values (1)');
    const [first, second] = targets();
    const lock = `hashtext('${table}')`;
    const writer = session();
    await writer(`select pg_advisory_lock(${lock})`);

    const db = inMemory();
    const loading = historiseAll(db, [
      {
        table: head,
        source: postgres(first, { query: `select id from ${table}, pg_advisory_xact_lock_shared(${lock})` }),
      },
      { table: line, source: postgres(second, { table, cursor: 'id' }) },
    ]);
    const waiting = `select from pg_locks where locktype = 'advisory' and not granted and objid = ${lock}::oid`;
    await expect.poll(async () => (await run(waiting)).length, { timeout: 60_000 }).toBe(1);
    await run('insert into $t values (2)');
    await writer(`select pg_advisory_unlock(${lock})`);
    expect((await loading).map(({ counts }) => counts.read)).toEqual([1, 1]);
  });
});

onSqlAdapters("a source in the warehouse's own database", (open) => {
  test('leaves the handle free for transforms and other sources while it shares a snapshot', async () => {
    const db = await open();
    const query = 'select txid_current_snapshot()::text as snapshot, 1 as id';
    async function* own() {
      yield* await db.query(sql`select 1 as id`);
    }
    const seen = [];
    const transform = async ({ id, snapshot }) => {
      seen.push(snapshot);
      await db.query(sql`select txid_current()`);
      return { id };
    };
    await historiseAll(db, [
      { table: head, source: postgres(db, { query }), transform },
      { table: defineTable({ name: 'other', key: ['id'], columns: { id: 'integer' } }), source: own() },
      { table: line, source: postgres(db, { query }), transform },
    ]);
    expect(seen).toEqual([seen[0], seen[0]]);
  });
});

describe.skipIf(!serverUrl || ownerUrl === serverUrl)('a row-level security policy on a source', () => {
  test('is refused, also behind a view and in a comparison in the database, unless it is accepted', async () => {
    const { table, run } = await serverTable('id int');
    await run(`
      insert into $t select generate_series(1, 10);
      create view $t_view with (security_invoker) as select * from $t;
      grant select on $t, $t_view to public`);
    const db = await connect(ownerUrl, { prefix: uniquePrefix() });
    onTestFinished(() => db.close());
    await historise(db, head, postgres(db, { table }));
    await run('alter table $t enable row level security; create policy part on $t using (id > 1)');

    const refusal = { code: 'SOURCE_FAILED', message: expect.stringMatching(/acceptRowSecurity/) };
    for (const target of [ownerUrl, db])
      for (const options of [{ table }, { query: `select * from ${table}_view` }, { table, cursor: 'id' }])
        await expect(historise(db, head, postgres(target, options))).rejects.toMatchObject(refusal);
    expect(await read(db, head)).toHaveLength(10);

    expect(await rowsOf(postgres(ownerUrl, { table, acceptRowSecurity: true }))).toHaveLength(9);
    expect((await historise(db, head, postgres(db, { table, acceptRowSecurity: true }))).counts.deleted).toBe(
      1,
    );
  });
});
