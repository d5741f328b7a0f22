import { trackTable } from '@red/audit';
import { apply, defineWarehouse, plan, runJobs } from '@red/automation';
import { connect, defineTable, inMemory, sql, within } from '@red/core';
import { raw } from '@red/core/internal';
import { defineSubject, erase, restrict } from '@red/gdpr';
import { historise, put, read, verify } from '@red/historisation';
import { codeCategory, findRuns, runLog } from '@red/registry';
import { checkSecurity, defineMart, grant, readAs, refreshMarts } from '@red/security-views';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { citusUrl, ownDatabase, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { blocksSomebody } from '../../../test/support/blocks-somebody.js';
import { runOn } from '../../../test/support/citus-database.js';
import { runPsql } from '../../../test/support/psql.js';
import { describeSchema } from '../../../test/upgrade/describe-schema.js';

const [reader, app] = [uniquePrefix(), uniquePrefix()];
/** Text that would do harm if psql or Postgres took it for anything else. */
const odd = `o'ž \\ :USER $red0$ $$;\n\\echo leaked\n-- "x"`;
const ran = { code: 0, output: '' };

function shop(version, more = {}) {
  const isLater = version > 1;
  const customer = defineTable({
    name: 'customer',
    key: ['id'],
    columns: {
      id: 'text',
      region: { type: 'text', codes: 'region' },
      email: { type: 'text', personal: true },
      balance: { type: isLater ? 'numeric' : 'integer', sensitive: !isLater },
      ...(isLater
        ? {
            'full name': { type: 'text', renamedFrom: 'name', optional: true },
            phone: { type: 'text', optional: true },
          }
        : { name: { type: 'text', optional: true } }),
    },
    rowsBy: ['region'],
    indexes: [{ where: ['region'], orderBy: [isLater ? 'full name' : 'name'] }],
    dataset: 'shop',
  });
  const sale = defineTable({
    name: 'sale',
    key: ['id'],
    columns: { id: 'text', buyer: { type: 'text', references: 'customer' } },
  });
  const balances = defineMart({
    name: 'balances',
    sql: ({ psb }) =>
      `select region, sum(balance) as total from ${psb}.customer group by region -- it's :USER`,
    columns: { region: { sensitive: false } },
    key: ['region'],
    materialised: true,
    subject: false,
  });
  const warehouse = defineWarehouse({
    tables: isLater ? [customer, sale] : [customer],
    codes: [
      {
        name: 'region',
        codes: ['North', odd, ...(isLater ? ['West'] : [])],
        matches: isLater ? [{ value: 'W', code: 'West' }] : [],
      },
    ],
    marts: [balances],
    groups: { people: [customer] },
    grants: [
      {
        role: reader,
        group: 'people',
        rows: { region: ['North', isLater ? 'West' : odd] },
        mask: { email: 'hash' },
      },
    ],
    retention: [{ dataset: 'shop', historyDays: 36_000 + version }],
    erasure: isLater ? [{ table: sale, action: 'delete' }] : [],
    jobs: { greet: { run() {}, schedule: isLater ? '0 6 1 1 *' : '1h' } },
    applications: [app],
    ...more,
  });
  return { customer, sale, warehouse };
}

async function newDatabase() {
  const url = await ownDatabase();
  const db = await connect(url, { create: 'on apply' });
  onTestFinished(() => db.close());
  return {
    url,
    db,
    script: async (warehouse) => (await plan(db, warehouse, { script: true, user: odd })).script,
  };
}

/** Times, secrets and the numbers that a plan uses up differ between any two warehouses. */
const varying =
  /_at$|^(?:at|done_in|pid|bound_in|id|position|run|run_group|on_group|standing_at_start|uid|erasure|refresh_run|basis|pseudonym|secret|inner_key|outer_key)$/;

async function admRows(db) {
  const tables = await db.query(sql`
    select tablename from pg_tables where schemaname = 'adm' and tablename not in ('lock_mark', 'job_log') order by 1`);
  const steady = ({ row }) =>
    JSON.stringify(JSON.parse(row), (name, value) => (varying.test(name) ? value === null : value)).replace(
      /(?:!|erased:)[\w-]{20,}/g,
      '!',
    );
  const rowsOf = async (name) =>
    (await db.query(raw(`select to_jsonb(t) as row from adm.${name} t`))).map(steady).sort();
  return Object.fromEntries(
    await Promise.all(tables.map(async ({ tablename }) => [tablename, await rowsOf(tablename)])),
  );
}

const person = (id, region = 'North') => ({ id, region, email: `${id}@private.example`, balance: 1 });

describe.runIf(serverUrl && !citusUrl)('a plan as a script', () => {
  beforeAll(() => runOn(serverUrl, `create role ${reader}; create role ${app}`));
  afterAll(() => runOn(serverUrl, `drop role ${reader}; drop role ${app}`));

  test('does what apply does, on an empty database and after loads, edits, jobs and erasures', async () => {
    const [scripted, applied] = [await newDatabase(), await newDatabase()];
    const onBoth = (work) => Promise.all([scripted, applied].map(({ db }) => work(db)));
    async function expectTwins(warehouse) {
      expect((await plan(scripted.db, warehouse)).changes).toEqual([]);
      expect(await describeSchema(scripted.db)).toEqual(await describeSchema(applied.db));
      expect(await admRows(scripted.db)).toEqual(await admRows(applied.db));
    }
    const [first, second] = [shop(1), shop(2)];

    // Planned on another empty database. Nothing in it is drawn at random, so it has no secret.
    const installation = await applied.script(first.warehouse);
    const withoutTimes = (script) => script.replace(/"\d{4}-\d\d-\d\dT.*"/g, '');
    expect(withoutTimes(await scripted.script(first.warehouse))).toBe(withoutTimes(installation));
    const session = {
      PGCLIENTENCODING: 'LATIN1',
      PGOPTIONS:
        '-c standard_conforming_strings=off -c datestyle=SQL,DMY -c default_transaction_isolation=serializable',
    };
    expect(await runPsql(scripted.url, installation, session)).toEqual(ran);
    await apply(applied.db, first.warehouse, { user: odd });
    await expectTwins(first.warehouse);
    expect(await runPsql(scripted.url, installation)).toMatchObject({
      code: 3,
      output: expect.stringContaining('has changed since'),
    });

    await onBoth(async (db) => {
      await historise(db, first.customer, [person('C1'), person('C2', 'W'), person('C3'), person('C4')], {
        businessDate: '2026-01-01',
      });
      await erase(db, first.customer, { id: 'C3' });
    });
    const change = await scripted.script(second.warehouse);
    expect(change).not.toMatch(/private\.example|'C\d'/);
    await onBoth(async (db) => {
      await historise(db, first.customer, [person('C5'), person('C6', 'W')], {
        mode: 'delta',
        businessDate: '2026-01-02',
      });
      await put(db, first.customer, person('C7'));
      await erase(db, first.customer, { id: 'C4' });
      await refreshMarts(db);
      await runJobs(db, first.warehouse, { jobs: ['greet'] });
    });
    expect(await runPsql(scripted.url, change)).toEqual(ran);
    await apply(applied.db, second.warehouse, { user: odd });
    await expectTwins(second.warehouse);

    const { db } = scripted;
    const [weakening] = await findRuns(db, { kind: 'protection change' });
    expect(weakening).toMatchObject({ status: 'done', user: odd });
    expect((await runLog(db, { run: weakening.id })).map(({ code }) => code)).toEqual([
      'RUN_STARTED',
      'PROTECTION_WEAKENED',
      'RUN_DONE',
    ]);
    const dueTimes = await onBoth((each) => each.query(sql`select due_at from adm.job where name = 'greet'`));
    expect(dueTimes[0]).toEqual(dueTimes[1]);
    await put(db, second.sale, { id: 'S1', buyer: 'C1' });
    await grant(db, { role: reader, table: second.sale });
    await codeCategory(db, { name: 'region', codes: ['East'] });
    const masked = await onBoth(async (each) => (await readAs(each, reader, second.customer))[0].email);
    expect(masked[0]).not.toBe(masked[1]);
    expect((await verify(db)).problems).toEqual([]);
    expect((await checkSecurity(db)).findings.filter(({ role }) => role !== app)).toEqual([]);
  });

  test('refuses a warehouse that has changed, waits for edits, and says what cannot be a script', async () => {
    const { url, db, script } = await newDatabase();
    const [first, second] = [shop(1), shop(2)];
    const note = defineTable({ name: 'note', key: ['id'], columns: { id: 'text', about: 'text' } });
    const withNote = (columns) =>
      shop(1, {
        tables: [
          first.customer,
          defineTable({ name: 'note', key: ['id'], columns: { id: 'text', ...columns } }),
        ],
      }).warehouse;
    await apply(db, withNote({ about: 'text' }));
    const run = (text) => db.query(raw(text));
    async function expectRefusal(warehouse, meanwhile, what) {
      const planned = await script(warehouse);
      await meanwhile();
      const before = await admRows(db);
      expect(await runPsql(url, planned)).toMatchObject({ code: 3, output: expect.stringContaining(what) });
      expect(await admRows(db)).toEqual(before);
    }
    const linked = withNote({ about: { type: 'text', references: 'customer' } });
    const madeAnew = await script(withNote({ about: 'integer' }));
    await expectRefusal(linked, () => put(db, note, { id: 'N1', about: 'C1' }), 'the rows of psa.note_ctl');
    expect(await runPsql(url, madeAnew)).toMatchObject({ code: 3 });
    await expectRefusal(
      second.warehouse,
      () => grant(db, { role: reader, table: first.customer }),
      'a grant',
    );
    await expectRefusal(second.warehouse, () => codeCategory(db, { name: 'other', codes: ['a'] }), 'a code');
    await expectRefusal(
      second.warehouse,
      () => run(`grant select on psb.customer to ${reader}`),
      'a privilege',
    );
    await expectRefusal(
      second.warehouse,
      () => run(`alter default privileges grant select on tables to ${reader}`),
      'default privileges',
    );

    const notScriptable = { code: 'NOT_SCRIPTABLE', message: expect.stringContaining('Change table "note"') };
    await expect(script(linked)).rejects.toMatchObject(notScriptable);
    await expect(plan(inMemory(), linked, { script: true })).rejects.toMatchObject({
      code: 'NEEDS_DATABASE',
    });

    // The table's first rows, and with them its indexes, come after the plan.
    const change = await script(second.warehouse);
    // As on a database from which the planned one was copied, no plan has used up the numbers of codes.
    const [{ map }] = await run("select key_map as map from adm.key_domain where name = 'adm.code'");
    await run(`select setval('adm.${map}_seq', max(uid)) from adm.${map}`);
    await put(db, first.customer, person('C1'));
    const { running } = await db.transaction(async (tx) => {
      // The script waits for this reader. It must let go of the table's lock, for which the edit then waits.
      await tx.query(sql`select from psv.customer`);
      const running = runPsql(url, change);
      await blocksSomebody(tx);
      await put(within(db, tx), first.customer, person('C2'));
      await blocksSomebody(tx);
      return { running };
    });
    expect(await running).toEqual(ran);
    expect(await read(db, second.customer)).toHaveLength(2);
    expect(await run(`select from adm.${map}, adm.${map}_seq where uid > last_value`)).toEqual([]);
    expect(await runPsql(url, await script(second.warehouse))).toEqual(ran);
    expect((await plan(db, second.warehouse)).changes).toEqual([]);

    // A new table that refers to an application's users, some of whom are erased before and after the plan.
    await db.transaction((tx) =>
      tx.script(
        raw('create table public.users (id integer primary key); insert into public.users values (1), (2)'),
      ),
    );
    await trackTable(db, 'users');
    await defineSubject(db, 'public.users', { personal: [] });
    await erase(db, 'public.users', { id: 1 });
    const login = defineTable({
      name: 'login',
      key: ['id'],
      columns: { id: 'text', who: { type: 'integer', references: 'public.users' } },
    });
    const withLogins = shop(2, { tables: [second.customer, second.sale, login] }).warehouse;
    const addition = await script(withLogins);
    await erase(db, 'public.users', { id: 2 });
    expect(await runPsql(url, addition)).toEqual(ran);
    expect((await plan(db, withLogins)).changes).toEqual([]);

    await restrict(db, second.customer, { id: 'C1' });
    const stricter = shop(2, { erasure: [{ table: second.sale, action: 'detach' }] }).warehouse;
    await expect(script(stricter)).rejects.toMatchObject({ code: 'NOT_SCRIPTABLE' });
    expect(await runPsql(url, await script(shop(3).warehouse))).toEqual(ran);
  });
});
