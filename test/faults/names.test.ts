import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { currentInstant, readAt, rowHistory, trackTable, undoBatch, withBatch } from '@red/audit';
import { apply, defineWarehouse, plan, runJobs, status } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, identifier, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';
import {
  applyRetention,
  erase,
  exportSubject,
  inventory,
  linkTable,
  restrict,
  setRetention,
} from '@red/gdpr';
import {
  diff,
  dropColumn,
  dropTable,
  historise,
  read,
  readJoined,
  rejects,
  reverse,
  verify,
} from '@red/historisation';
import {
  checkSecurity,
  defineMart,
  dropMart,
  grant,
  readAs,
  refreshMarts,
  revoke,
} from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import { shell } from '../../packages/cli/test/shell.js';
import {
  asSuperuser,
  onEveryAdapter,
  onSqlAdapters,
  scratchFolder,
  uniquePrefix,
} from '../support/adapters.js';

/** A name with what means something to SQL, `format`, arrays, dollar quotes, CSV and `String.replace`. */
const odd = (word) => `${word} "a.b" 'ж' \\ $$ $1 $& %s {,} 表;--`;
const [person, sale, id, region, email, born, buyer, total, role, mart] = 'P S i r e d b t R M'
  .split(' ')
  .map(odd);

const people = defineTable({
  name: person,
  key: [id],
  columns: { [id]: 'text', [region]: 'text', [email]: { type: 'text', personal: true } },
  rowsBy: [region],
});
const salesWith = (amount) =>
  defineTable({
    name: sale,
    key: [id],
    columns: { [id]: 'text', [buyer]: { type: 'text', references: person }, ...amount },
    rowsBy: [`${buyer}.${region}`],
  });
const sales = salesWith({ [total]: 'integer' });

const north = { [id]: 'P1', [region]: 'North', [email]: 'one@example.com' };
const south = { [id]: 'P2', [region]: 'South', [email]: 'two@example.com' };
const purchases = [
  { [id]: 'S1', [buyer]: 'P1', [total]: 5 },
  { [id]: 'S2', [buyer]: 'P2', [total]: 7 },
];
const csvOf = (rows) =>
  [Object.keys(rows[0]), ...rows.map(Object.values)]
    .map((fields) => `${fields.map((field) => `"${String(field).replaceAll('"', '""')}"`)}\n`)
    .join('');

async function loaded(db) {
  await historise(db, people, csv(Buffer.from(csvOf([north, south]))), { businessDate: '2020-01-01' });
  await historise(db, sales, purchases, { businessDate: '2020-01-01' });
  return db;
}

const byRegion = defineMart({
  name: mart,
  sql: ({ psb }) => `select bsk, ${withLiterals(sql`${identifier(region)}, ${identifier(email)}`)}
                     from ${psb}.${withLiterals(identifier(person))}`,
  columns: { [region]: { sensitive: false }, [email]: { personal: true } },
  subject: { table: people, bsk: 'bsk' },
  rowsBy: [region],
  key: [region],
  materialised: true,
});

onEveryAdapter('odd names', (open) => {
  test('stay names in loads, joins, grants, schema changes, erasure and retention', async () => {
    const db = await loaded(await open());
    const bad = await historise(db, sales, [purchases[0], { ...purchases[1], [total]: 'x' }]);
    expect(await rejects(db, sales)).toMatchObject([{ column: total, fields: { [total]: 'x' } }]);
    await reverse(db, bad.id, { purge: true });
    expect(await readJoined(db, sales, { who: { table: people } })).toEqual([
      { ...purchases[0], who: north },
      { ...purchases[1], who: south },
    ]);

    await grant(db, { role, table: people, rows: { [region]: ['North'] }, mask: { [email]: 'partial' } });
    await grant(db, { role, table: sales, rows: { [`${buyer}.${region}`]: ['South'] } });
    expect(await readAs(db, role, people, { orderBy: email })).toEqual([{ ...north, [email]: '****.com' }]);
    expect(await readAs(db, role, sales)).toEqual([purchases[1]]);

    const price = odd('p');
    const renamed = salesWith({ [price]: { type: 'numeric', renamedFrom: total } });
    const later = purchases.map(({ [total]: _, ...row }) => ({ ...row, [price]: '1.5' }));
    const extra = later.map((row) => ({ ...row, [born]: 'x' }));
    await historise(db, renamed, extra, { businessDate: '2020-02-01', unknownColumns: 'add' });
    await dropColumn(db, sale, born);
    expect(await readAs(db, role, renamed)).toEqual([later[1]]);
    expect(await diff(db, renamed, { from: { on: '2020-01-01' }, to: { on: '2020-02-01' } })).toHaveLength(2);

    expect(Object.keys((await exportSubject(db, people, north)).tables)).toEqual([person, sale]);
    expect(await inventory(db)).toContainEqual(expect.objectContaining({ table: person, column: email }));
    await restrict(db, people, south);
    expect(await readAs(db, role, renamed)).toEqual([]);
    await erase(db, people, north);
    await setRetention(db, { table: renamed, historyDays: 30 });
    expect((await applyRetention(db)).tables[sale].versions).toBe(2);
    expect(await read(db, people)).toEqual([south]);
    expect(await read(db, renamed)).toEqual([{ ...later[0], [buyer]: null }, later[1]]);
    expect((await verify(db)).problems).toEqual([]);
    await revoke(db, { role, table: renamed });
    await dropTable(db, sale);
  });
});

onEveryAdapter('odd names on the command line', (open) => {
  test('stay names', async () => {
    const { done } = shell({ 'people.csv': csvOf([north, south]) }, { database: await open() });
    const json = async (...words) => JSON.parse((await done([...words, '--format', 'json'])).stdout);
    // In a list of columns, a comma is written `\,`.
    const [key, secret, place] = [id, email, region].map((name) => name.replaceAll(',', '\\,'));
    await done([
      'load',
      'people.csv',
      '--table',
      person,
      '--key',
      key,
      '--personal',
      secret,
      '--rows-by',
      place,
    ]);
    expect(await json('show', person, '--where', `${region}=North`)).toEqual([north]);
    expect(await json('show', person, '--order-by', `${secret}:desc`)).toEqual([south, north]);
    await done(['grant', role, '--table', person, '--rows', `${region}=South`, '--reveal', secret]);
    expect(await json('show', person, '--as', role, '--columns', secret)).toEqual([
      { [email]: south[email] },
    ]);
    await done(['erase', person, 'P1', '--yes']);
    expect(await json('show', person)).toEqual([south]);
  });
});

onSqlAdapters("odd names of an application's table", (open) => {
  test('stay names in its history, an undo, an erasure and retention', async () => {
    const db = await loaded(await open());
    const table = { schema: odd(uniquePrefix()), name: sale };
    const relation = identifier(table.schema, table.name);
    const [key, owner, text, added] = [id, buyer, email, born].map((name) => identifier(name));
    const run = (statements) => db.transaction((tx) => tx.script(statements));
    await run(sql`
      create schema ${identifier(table.schema)};
      create table ${relation} (${key} integer primary key, ${owner} text, ${text} text)`);
    await trackTable(db, table);
    await run(sql`insert into ${relation} values (1, 'P1', 'one'), (2, 'P2', 'two')`);
    await run(sql`alter table ${relation} add ${added} date`);
    const before = await currentInstant(db);
    const batch = await withBatch(db, {}, (tx) =>
      tx.script(sql`update ${relation} set ${added} = '2020-01-02'`),
    );
    expect(await readAt(db, table, before)).toMatchObject([{ [born]: null }, { [email]: 'two' }]);
    await undoBatch(db, batch.id);
    await trackTable(db, table);

    await linkTable(db, table, { subject: people, columns: [buyer], personal: [email] });
    expect(JSON.stringify(await exportSubject(db, people, north))).toContain('"one"');
    await erase(db, people, north);
    expect(JSON.stringify(await rowHistory(db, table, { [id]: 1 }))).not.toMatch(/"one"|P1/);
    expect(await rowHistory(db, table, { [id]: 2 })).toHaveLength(3);
    await setRetention(db, { table: withLiterals(relation), liveDays: 0, historyDays: 0 });
    await applyRetention(db);
    expect(await db.query(sql`select from ${relation}`)).toEqual([]);
  });
});

asSuperuser.onSqlAdapters('odd names of roles', (open) => {
  test('stay names in a warehouse with a mart, a loader and a reader in SQL', async () => {
    const db = await open();
    const [reader, loader] = [odd(uniquePrefix()), odd(uniquePrefix())];
    const both = sql`${identifier(reader)}, ${identifier(loader)}`;
    const run = (statements) => db.transaction((tx) => tx.script(statements));
    await run(sql`create role ${identifier(reader)}; create role ${identifier(loader)}`);
    onTestFinished(() => run(sql`drop owned by ${both}; drop role ${both}`));

    const root = scratchFolder();
    writeFileSync(join(root, 'people.csv'), csvOf([north, south]));
    const rights = { role: reader, rows: { [region]: ['North'] }, reveal: [email] };
    const warehouse = defineWarehouse({
      root,
      tables: [people, sales],
      sources: {
        [odd('j')]: { table: people, file: 'people.csv' },
        [odd('k')]: { table: sales, source: () => purchases },
      },
      marts: [byRegion],
      groups: { [odd('g')]: [people, sales] },
      grants: [
        { ...rights, table: people },
        { ...rights, mart: byRegion },
      ],
      retention: [{ table: sales, historyDays: 30 }],
      loaders: [loader],
    });
    await apply(db, warehouse);
    expect((await plan(db, warehouse)).changes).toEqual([]);
    expect((await runJobs(db, warehouse)).jobs.filter(({ status }) => status !== 'done')).toEqual([]);
    expect((await status(db, warehouse)).ok).toBe(true);

    const seen = (layer, name) =>
      db.transaction((tx) => {
        tx.script(sql`set local role ${identifier(reader)}`);
        return tx.query(sql`select ${identifier(email)} from ${db.name(layer, name)}`);
      });
    const only = [{ [email]: north[email] }];
    expect([await seen('psv', person), await seen('apv', mart)]).toEqual([only, only]);
    // A dropped column makes the views anew, with their grants.
    await historise(db, people, [{ ...north, [born]: 'x' }], { mode: 'delta', unknownColumns: 'add' });
    await dropColumn(db, person, born);
    await refreshMarts(db);
    expect([await seen('psv', person), await seen('apv', mart)]).toEqual([only, only]);
    expect((await checkSecurity(db)).findings.filter(({ role }) => role === reader)).toEqual([]);
    await erase(db, people, north);
    expect([await seen('psv', person), await seen('apv', mart)]).toEqual([[], []]);
    await dropMart(db, byRegion);
  });
});
