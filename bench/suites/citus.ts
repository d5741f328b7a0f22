import { join } from 'node:path';
import { csv } from '@red/connectors';
import { connect, type SqlDatabase, type Table } from '@red/core';
import { raw } from '@red/core/internal';
import { erase } from '@red/gdpr';
import { historise, read } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { createCitusDatabase, runOn } from '../../test/support/citus-database.js';
import { Extracts } from '../load/extracts.js';
import { redTable } from '../load/red-table.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const lookups = 15;

/** A table in 32 shards, beside the same table on the coordinator alone. It needs RED_TEST_CITUS_URL. */
export default async function citus({ folder, rows }: BenchContext): Promise<Comparison[]> {
  const cluster = process.env.RED_TEST_CITUS_URL;
  if (!cluster) return [];
  const { url, drop } = await createCitusDatabase(cluster, `red_bench_citus_${process.pid}`, 32);
  const db = await connect(url);
  try {
    return await compare(db, url, folder, new Extracts(rows));
  } finally {
    await db.close();
    await drop();
  }
}

async function compare(
  db: SqlDatabase,
  url: string,
  folder: string,
  extracts: Extracts,
): Promise<Comparison[]> {
  const spread: Table = { ...redTable(extracts.shape), name: 'spread', distributed: true };
  const single: Table = { ...spread, name: 'single', distributed: false };
  const comparisons: Comparison[] = [];
  async function time(
    work: string,
    run: (table: Table, turn: number) => Promise<unknown>,
    turns: number = 1,
  ): Promise<void> {
    const timeOn = async (table: Table): Promise<number> => {
      const times: number[] = [];
      for (let turn = 0; turn < turns; turn++) times.push(await seconds(() => run(table, turn)));
      return median(times);
    };
    const [redSeconds, alternativeSeconds] = [await timeOn(spread), await timeOn(single)];
    comparisons.push({ work, alternative: 'not distributed', redSeconds, alternativeSeconds });
  }

  const path = join(folder, 'extract.csv');
  const load = (day: number) => (table: Table) =>
    historise(db, table, csv(path), { businessDate: `2026-03-0${day}` });
  // Otherwise the table that goes first would pay for creating the warehouse, and for Node's compiler.
  new Extracts(20_000).write(path);
  await load(1)({ ...single, name: 'warm_up' });
  extracts.write(path);
  await time(`First load of ${extracts.size.toLocaleString('en')} keys`, load(1));
  const note = await bytesPerRow(url, extracts.size);
  extracts.nextDay();
  extracts.write(path);
  await time('Daily load', load(2));

  const [{ role }] = (await db.query(raw('select current_user as role'))) as [{ role: string }];
  await time('First grant', (table) => grant(db, { role, table }));
  const id = (turn: number): string => `C${String(turn * 7).padStart(8, '0')}`;
  await time('One key by read', (table, turn) => read(db, table, { where: { id: id(turn) } }), lookups);
  await time(
    'One key by readAs',
    (table, turn) => readAs(db, role, table, { where: { id: id(turn) } }),
    lookups,
  );
  await time(
    'One key by psv.lookup',
    ({ name }, turn) => db.query(raw(`select * from psv.lookup(null::psv.${name}, '{"id": "${id(turn)}"}')`)),
    lookups,
  );
  await time('Count in PSV', ({ name }) => db.query(raw(`select count(*) from psv.${name}`)));
  await time('Erase one key', (table) => erase(db, table, { id: id(1) }));

  const checksum = async ({ name }: Table): Promise<string> =>
    JSON.stringify(
      await runOn(
        url,
        `select count(*), sum(hashtext(concat(id, balance, bdate_from, bdate_to))) from psa.${name}`,
      ),
    );
  if ((await checksum(spread)) !== (await checksum(single)))
    throw new Error('The two tables have different histories.');
  return comparisons.map((comparison, index) =>
    index === 0 ? { ...comparison, target: 1 / 1.5, note } : comparison,
  );
}

async function bytesPerRow(url: string, rows: number): Promise<string> {
  const [sizes] = await runOn(
    url,
    `select citus_total_relation_size('psa.spread') as history, citus_total_relation_size('tsa.spread_st') as staging,
            pg_total_relation_size('psa.spread_fp') as fingerprints,
            (select sum(pg_total_relation_size(oid)) from pg_class
             where relkind = 'r' and relname like 'keys_table_spread%') as "key map"`,
  );
  return `Bytes a row: ${Object.entries(sizes ?? {})
    .map(([part, bytes]) => `${part} ${Math.round(Number(bytes) / rows)}`)
    .join(', ')}`;
}
