import { activity } from '@red/audit';
import { apply, defineWarehouse, plan } from '@red/automation';
import { defineTable, sql, within } from '@red/core';
import { raw } from '@red/core/internal';
import {
  applyTable,
  changes,
  diff,
  dropColumn,
  editsOf,
  historise,
  lastChange,
  put,
  read,
  readJoined,
  readStream,
  update,
  versions,
} from '@red/historisation';
import { actAs, grant, readAs } from '@red/security-views';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serverUrl } from './support/adapters.js';
import { deferred } from './support/deferred.js';
import { openApplication } from './support/host-clients.js';
import { runPsql } from './support/psql.js';

const contactWith = (columns) =>
  defineTable({ name: 'contact', key: ['id'], columns: { id: 'text', visits: 'integer', ...columns } });
const contact = contactWith({ spare: 'text' });
const withPhone = contactWith({ spare: 'text', phone: 'text' });
const warehouseOf = (table) => defineWarehouse({ tables: [table], grants: [{ role: 'clerk', table }] });

/** Resolves once this many sessions wait for a lock that meets the condition. */
function waiting(db, count, condition = 'true') {
  const waiters = sql`
    select from pg_locks where not granted and ${raw(condition)}
      and database = (select oid from pg_database where datname = current_database())`;
  return expect.poll(() => db.query(waiters), { timeout: 30_000, interval: 5 }).toHaveLength(count);
}

/** Runs `first` in a transaction that stays open. Gives a function that runs the rest in it, and commits. */
async function begin({ db, transaction }, first) {
  const [begun, rest] = [deferred(), deferred()];
  onTestFinished(() => rest.resolve(() => {}));
  const ended = transaction(async (client, run) => {
    await first(within(db, client), run);
    begun.resolve();
    return (await rest.promise)(within(db, client), run);
  });
  await Promise.race([begun.promise, ended]);
  return (last = (_tx, _run) => {}) => {
    rest.resolve(last);
    return ended;
  };
}

describe.skipIf(!serverUrl)('a change of a table among transactions that read and edit (server)', () => {
  const ways = {
    apply: (db) => () => apply(db, warehouseOf(withPhone)),
    applyTable: (db) => () => applyTable(db, withPhone),
    dropColumn: (db) => () => dropColumn(db, contact, 'spare'),
    async script(db) {
      const { script } = await plan(db, warehouseOf(withPhone), { script: true });
      return async () => expect(await runPsql(serverUrl, script)).toMatchObject({ code: 0 });
    },
  };

  test.each([
    ['apply', 'Kysely'],
    ['applyTable', 'postgres.js'],
    ['dropColumn', 'node-postgres'],
    ['script', 'node-postgres'],
  ])('lets those that have begun finish, and holds new edits back: %s, %s', async (way, kind) => {
    const application = await openApplication(kind, serverUrl, { max: 12 });
    const { db } = application;
    await apply(db, warehouseOf(contact));
    await historise(
      db,
      contact,
      ['a', 'b', 'c', 'd'].map((id) => ({ id, visits: 0, spare: null })),
    );
    const change = await ways[way](db);
    const visit = (id) => (tx) => update(tx, contact, { id }, { set: { visits: 1 } });
    async function select(tx, run) {
      await actAs(tx, 'clerk');
      expect(await run(`select id from ${db.schema('psv')}.contact`)).toHaveLength(4);
    }

    const afterSelect = await begin(application, select);
    const afterRead = await begin(application, (tx) => readAs(tx, 'clerk', contact));
    const afterEdit = await begin(application, visit('c'));
    const changing = change();
    await waiting(db, 1);
    // An old process cannot edit once its column is gone, so this one is left out there.
    const later = way === 'dropColumn' ? undefined : visit('d')(db);
    await waiting(db, later ? 2 : 1);

    // The open edit keeps the change waiting, so these two end only if they get past it.
    await afterSelect(visit('a'));
    await afterRead(visit('b'));
    await waiting(db, later ? 2 : 1);
    await afterEdit(select);
    await Promise.all([changing, later]);
    const rows = await db.query(sql`select * from ${db.name('psb', 'contact')} where visits = 1`);
    expect(rows).toHaveLength(later ? 4 : 3);
    expect(rows[0]).toSatisfy((row) => (later ? 'phone' in row : !('spare' in row)));
  });

  test('lets a reader edit while it waits for that reader', async () => {
    const application = await openApplication('node-postgres', serverUrl, { max: 12 });
    const { db } = application;
    await put(db, contact, { id: 'a', visits: 0, spare: null });
    const afterRead = await begin(application, (tx) => read(tx, contact));
    const changing = applyTable(db, withPhone);
    await waiting(db, 1, "locktype = 'relation'");
    await afterRead(async (tx, run) => {
      await run("set local lock_timeout = '1ms'");
      await update(tx, contact, { id: 'a' }, { set: { visits: 1 } });
    });
    await changing;
    expect(await read(db, withPhone)).toEqual([{ id: 'a', visits: 1, spare: null, phone: null }]);
  });
});

describe.skipIf(!serverUrl)('reads that wait for a change of columns (server)', () => {
  const teamWith = (columns) =>
    defineTable({ name: 'team', key: ['id'], columns: { id: 'text', ...columns } });
  const personWith = (columns, region = 'region') =>
    defineTable({
      name: 'person',
      key: ['id'],
      columns: { id: 'text', team_id: 'text', ...columns },
      references: { team: { table: 'team', columns: ['team_id'] } },
      rowsBy: [`team.${region}`],
    });
  const [team, person] = [teamWith({ region: 'text' }), personWith({ name: 'text', born: 'date' })];
  const renamed = personWith({ called: { type: 'text', renamedFrom: 'name' }, born: 'date' });
  const widened = personWith({ name: 'text', born: 'timestamp' });
  const [key, reader, from] = [{ id: 'p' }, 'clerk', { on: '2020-01-01' }];
  async function all(stream) {
    const items = [];
    for await (const item of stream) items.push(item);
    return items;
  }
  const asReader = [
    (db) => readAs(db, reader, person),
    (db) => diff(db, person, { from, reader }),
    (db) => versions(db, person, key, { reader }),
  ];
  const joined = (db) => readJoined(db, person, { team: { table: team } });
  const reads = [
    ...asReader,
    joined,
    (db) => read(db, person),
    (db) => all(readStream(db, person)),
    (db) => diff(db, person, { from }),
    (db) => versions(db, person, key),
    (db) => all(changes(db, person)),
    (db) => activity(db, { tables: [editsOf(person)] }),
    (db) => lastChange(db, person, key),
  ];

  async function open(kind) {
    const application = await openApplication(kind, serverUrl, { max: 2 * reads.length + 3 });
    const { db } = application;
    await put(db, team, { id: 't', region: 'North' });
    await put(db, person, { id: 'p', team_id: 't', name: 'Ann', born: '1990-05-01' });
    await grant(db, { role: reader, table: person, rows: { 'team.region': ['North'] } });
    return application;
  }

  test.each([
    ['a rename', 'postgres.js', renamed, reads],
    ['a widening', 'Kysely', widened, reads],
    [
      "a rename of a parent's column",
      'node-postgres',
      teamWith({ area: { type: 'text', renamedFrom: 'region' } }),
      [...asReader, joined],
    ],
  ])('give what they would give after it: %s, %s', async (_name, kind, next, chosen) => {
    const application = await open(kind);
    const { db, transaction } = application;
    const readAll = () =>
      Promise.all(chosen.flatMap((each) => [each(db), transaction((client) => each(within(db, client)))]));
    const commit = await begin(application, (tx) => applyTable(tx, next));
    const during = readAll();
    await waiting(db, 2 * chosen.length);
    await commit();
    const answers = await during;
    expect(answers).toEqual(await readAll());
    expect(answers).not.toContainEqual([]);
  });

  test.each([
    ['a rename', renamed],
    ['a widening', widened],
  ])('are a conflict in a transaction whose snapshot is older: %s', async (_name, next) => {
    const application = await open('node-postgres');
    const isolate = (_tx, run) => run('set transaction isolation level repeatable read; select');
    const unchanged = await begin(application, isolate);
    expect(await unchanged((tx) => read(tx, person))).toHaveLength(1);
    const older = await begin(application, isolate);
    await applyTable(application.db, next);
    await expect(older((tx) => read(tx, person))).rejects.toMatchObject({ code: 'TRANSACTION_CONFLICT' });
  });
});
