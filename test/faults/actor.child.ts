import { csv } from '@red/connectors';
import { connect, RedError, type SqlDatabase, sql } from '@red/core';
import { erase } from '@red/gdpr';
import { applyTable, historiseAll, knownNow, read, reverse, verify } from '@red/historisation';
import { findRuns } from '@red/registry';
import { csvOf, dateOf, tableNames, tablesOf } from './shop.js';

// Works on the shop as its parent asks, and answers with a `value` or an error's `code`.

let db: SqlDatabase;
let edition = 0;

/** A process whose definition has been overtaken takes the next one, as a new release of it would. */
async function inEdition(work) {
  for (; ; edition++) {
    try {
      return await work(tablesOf(edition));
    } catch (error) {
      if (error.code !== 'DEFINITION_OUTDATED') throw error;
    }
  }
}

const believed = (tx, table) =>
  tx
    .query(
      sql`select concat_ws(' ', id, amount, bdate_from, bdate_to) as line from ${db.name('psb', `${table}_ta`)}`,
    )
    .then((rows) => rows.map(({ line }) => line).sort());

/** A digest of each table's rows and the addresses in them, apart from the run log and the cache that a crash empties. */
async function contents(tx) {
  const tables = await tx.query(sql`
    select nspname as schema, relname as name from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind = 'r' and relpersistence = 'p' and nspname = any(${['adm', 'tsa', 'psa'].map(db.schema)}::name[])
      and relname not in ('run', 'run_group', 'run_log') order by 1, 2`);
  const summaries = tables.map(async ({ schema, name }) => {
    const [summary] = await tx.query(sql`
      select sum(hashtextextended(t::text, 0)) as digest,
             string_agg(distinct substring(t::text from 'k[0-9]+@example.com'), ' ') as emails
      from ${db.name(schema.slice(-3), name)} t`);
    return { table: `${schema}.${name}`, ...summary };
  });
  return Promise.all(summaries);
}

const actions = {
  async open({ target, prefix }) {
    db = target.startsWith('postgres:')
      ? await connect(target, { prefix })
      : await (await import('@red/embedded')).openEmbedded(target);
  },
  close: () => db.close(),

  load: ({ name, tables, mode, day, records }) =>
    inEdition((defined) => {
      const loads = tables.map((table) => ({
        table: defined[table],
        source: csv(Buffer.from(csvOf(table, records)), { fileName: `${name}.csv` }),
        mode,
        businessDate: dateOf(day),
        force: true,
      }));
      return historiseAll(db, loads);
    }),
  reverse: ({ run, purge }) => reverse(db, run, { purge }),
  erase: ({ keys }) =>
    erase(
      db,
      tablesOf(edition).customer,
      keys.map((id) => ({ id })),
    ),
  async redefine({ table }) {
    edition++;
    await inEdition((defined) => applyTable(db, defined[table]));
  },

  async read({ table, day, settled }) {
    const knownAt = settled ? await knownNow(db) : undefined;
    const rows = await read(db, tablesOf(0)[table], { on: dateOf(day), knownAt });
    return { knownAt, rows: rows.map(({ id, amount }) => `${id} ${amount}`) };
  },
  query: ({ table }) => db.transaction((tx) => believed(tx, table)),
  loads: () => findRuns(db, { kind: 'load', limit: 100_000 }),
  verify: async () => (await verify(db)).problems,

  observe: async () => ({
    problems: await actions.verify(),
    runs: (await findRuns(db, { status: ['done', 'reversed'], limit: 10_000 })).reverse(),
    ...(await db.transaction(async (tx) => ({
      contents: await contents(tx),
      timelines: await Promise.all(tableNames.map((table) => believed(tx, table))),
      buyers: await tx.query(sql`select distinct id, buyer from ${db.name('psb', 'sale_dr')} order by 1, 2`),
    }))),
  }),
};

process.on('message', async (step) => {
  try {
    process.send({ value: await actions[step.type](step) });
  } catch (error) {
    if (!(error instanceof RedError)) throw error;
    process.send({ code: error.code, message: error.message });
  }
});
process.send({});
