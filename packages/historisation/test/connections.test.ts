import { connect } from '@red/core';
import { read, reverse } from '@red/historisation';
import { findRuns } from '@red/registry';
import postgres from 'postgres';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import {
  codeOf,
  counts,
  csvText,
  day,
  file,
  itemWith,
  load,
  manyRows,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';
import { watchedFile } from './support/watched-file.js';

async function onPool(options) {
  const pool = postgres(serverUrl, { onnotice: () => {}, ...options });
  onTestFinished(() => pool.end());
  return { pool, db: await connect(pool, { prefix: uniquePrefix() }) };
}

describe.skipIf(!serverUrl)("a host's pool (server)", () => {
  test('of two gives three prompt errors for loads that fail on their last row, and one success', async () => {
    const { db } = await onPool({ max: 2 });
    const text = csvText(manyRows(3000));
    const loads = [1, 2, 3].map((number) => codeOf(load(db, number, file(`${text}x,"open`))));
    const [run, ...codes] = await Promise.all([load(db, 4, file(text)), ...loads]);
    expect(codes).toEqual(['INVALID_CSV', 'INVALID_CSV', 'INVALID_CSV']);
    expect(run.counts).toEqual(counts({ read: 3000, added: 3000 }));
  });

  test('that camel-cases, in another zone and date style, keeps values exact and its own settings', async () => {
    const { db, pool } = await onPool({
      max: 1,
      transform: postgres.camel,
      connection: { TimeZone: 'Asia/Kathmandu', DateStyle: 'SQL, DMY' },
    });
    const table = itemWith({
      big_one: 'bigint',
      price: 'numeric',
      seen_at: 'timestamp',
      born_on: 'date',
      data: 'json',
    });
    const row = {
      id: '1',
      value: 'a',
      big_one: '9007199254740993',
      price: '1.10',
      seen_at: '2020-03-01T10:00:00.123456Z',
      born_on: '2020-01-02',
      data: { a_b: 1 },
    };
    const { knownAt } = await load(db, 1, [row], { table });
    const back = await read(db, table, { knownAt, on: day(1), where: { born_on: '2020-01-02' } });
    expect(back).toEqual([row]);
    expect((await load(db, 2, back, { table, fingerprints: false })).counts).toEqual(
      counts({ read: 1, unchanged: 1 }),
    );
    await reverse(db, (await load(db, 3, [{ ...row, value: 'b' }], { table })).id);
    expect(await timelineOf(db, '1', { table })).toBe('a[1,)');
    expect([...(await pool`select current_setting('TimeZone') as time_zone`)]).toEqual([
      { timeZone: 'Asia/Kathmandu' },
    ]);
  });

  test('that loses its connection during a load gives an error, intact history and a working retry', async () => {
    const name = uniquePrefix();
    const { db } = await onPool({ connection: { application_name: name } });
    const { pool: operator } = await onPool({ max: 1 });
    await load(db, 1, { k0: 'old' });
    const text = csvText(manyRows(3000));
    const atEnd = () =>
      operator`select pg_terminate_backend(pid, 60000) from pg_stat_activity where application_name = ${name}`;
    expect(await codeOf(load(db, 2, watchedFile(text, { fileName: 'items.csv', atEnd })))).toBe(
      'CONNECTION_FAILED',
    );
    expect(await valuesOf(db)).toEqual({ k0: 'old' });
    expect((await load(db, 2, file(text, { fileName: 'items.csv' }))).counts).toEqual(
      counts({ read: 3000, added: 2999, changed: 1 }),
    );
    expect((await findRuns(db)).map(({ status }) => status)).toEqual(['done', 'failed', 'done']);
  });

  test('reads only the rows of its keys for a small delta on a long history', async () => {
    const { db, pool } = await onPool({ max: 1 });
    for (let number = 1; number <= 5; number++)
      await load(db, number, manyRows(5000, `v${number}`), { mode: number % 2 ? 'full' : 'delta' });
    await load(db, 5, manyRows(30_000).slice(5000), { mode: 'delta' });
    async function rowsRead() {
      await pool`select pg_stat_force_next_flush()`;
      const [{ total }] = await pool`
        select sum(seq_tup_read + coalesce(idx_tup_fetch, 0))::integer as total
        from pg_stat_user_tables where schemaname in ${pool(['adm', 'tsa', 'psa'].map((layer) => db.schema(layer)))}`;
      return total;
    }
    const before = await rowsRead();
    const delta = manyRows(5000, 'new').filter((_, index) => index % 50 === 0);
    expect((await load(db, 6, delta, { mode: 'delta' })).counts.changed).toBe(100);
    const readByDelta = (await rowsRead()) - before;
    expect(readByDelta).toBeGreaterThanOrEqual(100);
    expect(readByDelta).toBeLessThan(2500);
  });
});
