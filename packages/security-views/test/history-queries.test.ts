import { defineTable, sql } from '@red/core';
import { joinTransaction, raw } from '@red/core/internal';
import { applyRetention, erase, restrict, setRetention } from '@red/gdpr';
import {
  applyTable,
  correct,
  dropTable,
  historise,
  knownNow,
  periods,
  put,
  reverse,
} from '@red/historisation';
import {
  actAs,
  applyMarts,
  checkSecurity,
  defineMart,
  grant,
  martStatus,
  refreshMarts,
} from '@red/security-views';
import { expect, test } from 'vitest';
import { asSuperuser, citusUrl, onServer, onSqlAdapters } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { denied, openSite } from './support/site.js';

const columns = { id: 'text', status: 'text', email: { type: 'text', personal: true } };
const ticketWith = (more = {}, settings = {}) =>
  defineTable({ name: 'ticket', key: ['id'], columns: { ...columns, ...more }, ...settings });
const ticket = ticketWith();
const load = (db, day, status, email = 'a@example.org', table = ticket) =>
  historise(db, table, [{ id: 'T1', status, email }], { businessDate: `2026-03-0${day}` });

/** Runs SQL in which `psb` and `psv` stand for the warehouse's schemas, and gives each row as a list. */
const sqlIn = (db) => (text) =>
  db.transaction(async (tx) => {
    const statement = raw(text.replace(/\b(ps[bv]|apb)\./g, (_, layer) => `${db.schema(layer)}.`));
    if (text.includes('psv.')) await actAs(tx, { roles: ['member'] });
    return (await tx.query(statement)).map(Object.values);
  });

onSqlAdapters('the dimension', (open) => {
  test('keeps a version key until the start of its version changes', async () => {
    const db = await open();
    const dimension = async (layer = 'psb') =>
      (
        await sqlIn(db)(`select version_key, status, is_current from ${layer}.ticket_dim order by bdate_from`)
      ).map((row) => row.join(' '));
    await load(db, 2, 'open');
    expect(await dimension()).toEqual(['1/2026-03-02 open t']);
    await load(db, 6, 'done');
    const both = ['1/2026-03-02 open f', '1/2026-03-06 done t'];
    expect(await dimension()).toEqual(both);

    const cases = [
      [() => load(db, 4, 'waiting'), [both[0], '1/2026-03-04 waiting f', both[1]]],
      [() => load(db, 4, 'done'), [both[0], '1/2026-03-04 done t']],
      [() => load(db, 6, 'open'), ['1/2026-03-02 open t']],
      [() => load(db, 6, 'lost'), [both[0], '1/2026-03-06 lost t']],
      [
        () =>
          correct(db, ticket, {
            row: { id: 'T1', status: 'new', email: null },
            from: '2026-03-03',
            to: '2026-03-04',
            reason: 'wrong',
          }),
        [both[0], '1/2026-03-03 new f', '1/2026-03-04 open f', both[1]],
      ],
      [
        () => put(db, ticket, { id: 'T1', status: 'archived', email: null }, { from: '2999-01-01' }),
        [...both, '1/2999-01-01 archived f'],
      ],
    ];
    for (const [change, expected] of cases) {
      const run = await change();
      expect(await dimension()).toEqual(expected);
      await reverse(db, run.id);
      expect(await dimension()).toEqual(both);
    }

    await load(db, 4, 'open', 'b@example.org');
    await grant(db, { role: 'member', table: ticket });
    expect(await dimension()).toEqual([both[0], '1/2026-03-04 open f', both[1]]);
    expect(await dimension('psv')).toEqual(both);
  });

  test('gives way to a table of its name, and comes back when that is dropped', async () => {
    const db = await open();
    const query = sqlIn(db);
    const other = defineTable({ name: 'ticket_dim', key: ['id'], columns: { id: 'integer' } });
    await load(db, 1, 'open');
    await grant(db, { role: 'member', table: ticket });
    await historise(db, other, [{ id: 7 }]);
    await applyTable(db, ticketWith({ note: { type: 'text', optional: true } }));
    await grant(db, { role: 'member', table: other });
    for (const layer of ['psb', 'psv'])
      expect(await query(`select id from ${layer}.ticket_dim`)).toEqual([['7']]);
    await dropTable(db, other);
    for (const layer of ['psb', 'psv'])
      expect(await query(`select id from ${layer}.ticket_dim`)).toEqual([['T1']]);
  });
});

onSqlAdapters('the functions of a table', (open) => {
  test('work with long and odd names, domains, and hidden, renamed, untracked and computed columns', async () => {
    const db = await open();
    const name = `a"'$$ é${'x'.repeat(48)}_on`;
    const table = defineTable({
      name,
      key: ['run', 'v'],
      columns: {
        run: 'integer',
        v: 'text',
        is_current: 'boolean',
        n: { type: 'json', exposeAs: `be"fo're` },
        secret: { type: 'text', hidden: true },
        seen: { type: 'integer', tracked: false },
      },
      computed: { columns: { type: 'integer', sql: 'run * 2', sensitive: false } },
      domains: { web: {} },
    });
    expect(Buffer.byteLength(name)).toBe(59);
    const row = { run: 1, v: 'x', is_current: true, n: { a: 1 }, secret: 's', seen: 1 };
    for (const [day, change] of [{}, { secret: 't', seen: 2 }, { n: { a: 2 }, seen: 3 }].entries())
      await historise(db, table, [{ ...row, ...change }], {
        businessDate: `2026-03-0${day + 1}`,
        domain: 'web',
      });
    await applyTable(db, defineTable({ name: name.slice(0, -3), key: ['id'], columns: { id: 'text' } }));
    await grant(db, { role: 'member', table });

    for (const layer of ['psb', 'psv']) {
      const query = (list, suffix, rest = '') =>
        sqlIn(db)(`select ${list} from ${layer}."${name.replaceAll('"', '""')}${suffix}"${rest}`);
      expect(await query('*', '_on', `('2026-03-03')`)).toEqual(await query('*', ''));
      expect(
        await query(
          'run_, v, bdomain, column_name, old_value, new_value, run',
          '_changes',
          `('2026-03-01', '2026-03-03')`,
        ),
      ).toEqual([['1', 'x', 'web', `be"fo're`, '{"a": 1}', '{"a": 2}', '3']]);
      expect(await query('bdate_to, columns, seen', '_periods', `('{columns}')`)).toEqual([
        ['9999-12-31', '2', null],
      ]);
      expect(await query('version_key, is_current, is_current_, seen', '_dim', ' order by 1')).toEqual([
        ['1/2026-03-01/web', 'f', 't', '1'],
        ['1/2026-03-03/web', 't', 't', '3'],
      ]);
      await expect(query('*', '_periods', `('{secret}')`)).rejects.toThrow(/UNKNOWN_COLUMN.*'secret'/);
      for (const [suffix, nulls] of [
        ['_on', '(null)'],
        ['_changes', `(null, '2026-03-03')`],
        ['_periods', '(null)'],
      ])
        expect(await query('*', suffix, nulls)).toEqual([]);
    }
    await expect(periods(db, table, { columns: ['none'] })).rejects.toMatchObject({ code: 'UNKNOWN_COLUMN' });
  });

  test('refuse times that are gone or not settled, and leave out restricted and erased people', async () => {
    const db = await open();
    const query = sqlIn(db);
    const rows = (status) => ['T1', 'T2', 'T3'].map((id) => ({ id, status, email: `${id}@example.org` }));
    await historise(db, ticket, rows('open'), { businessDate: '2020-01-01' });
    await historise(db, ticket, rows('done'), { businessDate: '2021-01-01' });
    await grant(db, { role: 'member', table: ticket });
    await restrict(db, ticket, { id: 'T2' });
    await erase(db, ticket, { id: 'T3' });
    for (const source of [
      `on('2020-06-01', now())`,
      `changes('2020-06-01', current_date)`,
      `periods('{status}')`,
      'dim',
    ]) {
      const keys = async (layer) =>
        (await query(`select distinct id from ${layer}.ticket_${source} order by 1`)).flat();
      expect(await keys('psb')).toEqual(['T1', 'T2']);
      expect(await keys('psv')).toEqual(['T1']);
    }

    await setRetention(db, { table: ticket, historyDays: 90 });
    await applyRetention(db);
    // No run here is old enough for retention to move the technical horizon.
    await db.query(
      sql`update ${db.name('adm', 'table_policy')} set horizon = horizon || '{"technical": "2021-01-01 00:00:00+00"}'`,
    );
    for (const layer of ['psb', 'psv']) {
      const refuses = (call, code) =>
        expect(query(`select from ${layer}.ticket_${call}`)).rejects.toThrow(code);
      await refuses(`on('2020-06-01')`, 'BEHIND_HORIZON');
      await refuses(`changes(current_date, '2020-06-01')`, 'BEHIND_HORIZON');
      for (const [time, code] of [
        ['2020-06-01', 'BEHIND_HORIZON'],
        ['infinity', /KNOWN_AT_UNSETTLED.*future/],
      ])
        for (const call of [
          `on(current_date, '${time}')`,
          `changes(current_date, current_date, null, '${time}')`,
          `periods('{}', '${time}')`,
        ])
          await refuses(call, code);
      expect(
        await query(`select status from ${layer}.ticket_on(current_date, '${await knownNow(db)}') limit 1`),
      ).toEqual([['done']]);
    }
  });

  test("follow a change of the table, and keep users' views or name them", async () => {
    const db = await open();
    const query = sqlIn(db);
    const counted = (settings) =>
      ticketWith(
        { count: { type: 'integer', optional: true, ...settings } },
        { computed: { one: { type: 'integer', sql: '1' } } },
      );
    await applyTable(db, ticketWith({}, { computed: { one: { type: 'integer', sql: '1' } } }));
    await db.transaction((tx) =>
      tx.script(sql`
        set local citus.enable_ddl_propagation = off;
        create view ${db.name('psb', 'own_on')} as select * from ${db.name('psb', 'ticket_on')}('2026-03-01')`),
    );
    await query(
      `create view psb.own_changes as select * from psb.ticket_changes('2026-02-01', '2026-03-01')`,
    );
    await load(db, 1, 'open', null, counted());
    expect(await query('select * from psb.own_on')).toEqual([['1', 'default', 'T1', 'open', null, '1']]);
    expect(await query(`select * from psb.ticket_on('2026-03-01')`)).toEqual(
      await query('select * from psb.ticket'),
    );

    const blockedBy = (name) => ({
      code: 'CHANGE_BLOCKED',
      details: { blockers: [`${db.schema('psb')}.${name}`] },
    });
    await expect(applyTable(db, counted({ type: 'bigint' }))).rejects.toMatchObject(blockedBy('own_on'));
    await query('drop view psb.own_on');
    await applyTable(db, counted({ type: 'bigint' }));
    expect(await query('select column_name from psb.own_changes')).toEqual([['id'], ['status'], ['one']]);
    await expect(dropTable(db, ticket)).rejects.toMatchObject(blockedBy('own_changes'));
    await query('drop view psb.own_changes');
    await applyTable(
      db,
      ticketWith({ id: { type: 'text', exposeAs: 'code' }, count: { type: 'bigint', optional: true } }),
    );
    expect(await query(`select distinct code from psb.ticket_changes('2026-02-01', '2026-03-01')`)).toEqual([
      ['T1'],
    ]);
    await dropTable(db, ticket);
    expect(
      await query(
        `select from pg_proc where pronamespace = '${db.schema('psb')}'::regnamespace and proname ~ '^ticket'`,
      ),
    ).toEqual([]);
  });

  test('can be read by marts, which know the tables and personal columns behind them', async () => {
    const db = await open();
    await load(db, 1, 'open');
    const mart = (name, select, settings) =>
      defineMart({
        name,
        sql: ({ psb }) => select.replace('@', `${psb}.ticket_`),
        materialised: true,
        ...settings,
      });
    for (const select of [
      `select email from @on('2026-03-01')`,
      `select to_jsonb(t) as whole from @on('2026-03-01', null) t`,
      `select new_value from @changes('2026-02-01', '2026-03-01')`,
      `select email from @periods('{email}')`,
      'select email from @dim',
    ])
      await expect(applyMarts(db, [mart('leaky', select)])).rejects.toThrow(
        'it reads the personal column "email" of "ticket"',
      );
    await expect(
      applyMarts(db, [
        mart('inline', `select id from @on('2026-03-01')`, { materialised: false, inline: true }),
      ]),
    ).rejects.toThrow(/it is inline/);

    const marts = [
      mart('a', `select count(*) from @on('2026-03-02')`),
      mart('b', `select status from @periods('{status}')`),
      mart('c', 'select status, version_key from @dim'),
      mart('d', `select count(*) from @changes('2026-03-01', '2026-03-02')`, { subject: false }),
    ];
    await applyMarts(db, marts);
    await refreshMarts(db);
    const staleness = async () =>
      (await martStatus(db)).map(({ staleBecause, unwatched }) => [...staleBecause, ...unwatched].join());
    expect(await staleness()).toEqual(['', '', '', '']);
    await load(
      db,
      2,
      'done',
      'a@example.org',
      ticketWith({ status: { type: 'text' }, email: { ...columns.email, exposeAs: 'mail' } }),
    );
    expect(await staleness()).toEqual(Array(4).fill('table ticket'));
    await refreshMarts(db);
    expect(await sqlIn(db)('select (table apb.d), status from apb.b order by 2')).toEqual([
      ['1', 'done'],
      ['1', 'open'],
    ]);
  });
});

onServer('a knownAt in SQL', (open) => {
  test('is refused while a run from before it is open, or has committed since the query began', async () => {
    const db = await open();
    const query = sqlIn(db);
    const first = await load(db, 1, 'open');
    const [started, finish] = [deferred(), deferred()];
    const edit = db.transaction(async (tx) => {
      await tx.query(sql`select pg_advisory_xact_lock(hashtext(${db.schema('psb')}))`);
      await put(
        joinTransaction(tx),
        ticket,
        { id: 'T1', status: 'done', email: null },
        { from: '2026-03-01' },
      );
      started.resolve();
      await finish.promise;
    });
    await started.promise;
    try {
      await expect(query(`select from psb.ticket_on('2026-03-01', now())`)).rejects.toThrow(
        /KNOWN_AT_UNSETTLED.*has not ended/,
      );
      expect(await query(`select status from psb.ticket_on('2026-03-01', '${first.knownAt}')`)).toEqual([
        ['open'],
      ]);
      // This query has its snapshot, and reaches the check only after the edit has committed.
      const lock = `pg_advisory_xact_lock(hashtext('${db.schema('psb')}'))`;
      const late = query(
        `select from (select case when ${lock} is not null then now() end as at offset 0) t, psb.ticket_changes('2026-03-01', '2026-03-01', null, at)`,
      );
      const outcome = late.catch((error) => error.message);
      const waiting = `select from pg_locks where locktype = 'advisory' and not granted and objid = hashtext('${db.schema('psb')}')::oid`;
      await expect.poll(() => query(waiting)).toHaveLength(1);
      finish.resolve();
      expect(await outcome).toMatch(/has committed since this query began/);
    } finally {
      finish.resolve();
      await edit;
    }
  });
});

asSuperuser.onServer('a role that logs in', () => {
  test('can use the functions and the dimension of the views that it may read, and no others', async () => {
    const { db, role, prefix, owner } = await openSite();
    const [reader, stranger] = [await role('reader'), await role('stranger')];
    await load(db, 1, 'open');
    await grant(db, { role: reader.name, table: ticket });
    await grant(db, { role: stranger.name, table: defineTable({ name: 'other', key: ['id'], columns }) });
    for (const source of [
      `on('2026-03-01')`,
      `on('2026-03-01', now())`,
      `changes('2026-02-01', '2026-03-01')`,
      `periods('{email}')`,
      'dim',
    ]) {
      const rows = await reader.query(`select * from ticket_${source}`);
      expect(rows[0].id).toBe('T1');
      expect(JSON.stringify(rows)).not.toContain('example.org');
      await expect(reader.query(`select * from ${prefix}_psb.ticket_${source}`)).rejects.toMatchObject(
        denied,
      );
      await expect(stranger.query(`select * from ticket_${source}`)).rejects.toMatchObject(denied);
    }
    expect(
      (await checkSecurity(db)).findings.filter(({ role }) => role?.startsWith(prefix) || !role),
    ).toEqual([]);

    // A new name for a column makes the views and their functions anew.
    for (const schema of (citusUrl ? ['psb', 'psa'] : ['psb']).map(db.schema))
      await owner.query(`grant usage on schema ${schema} to ${stranger.name};
        grant select on all tables in schema ${schema} to ${stranger.name}`);
    await applyTable(db, ticketWith({ id: { type: 'text', exposeAs: 'code' } }));
    expect(await reader.query(`select code from ticket_on('2026-03-01')`)).toEqual([{ code: 'T1' }]);
    expect(await stranger.query(`select code from ${prefix}_psb.ticket_on('2026-03-01', now())`)).toEqual([
      { code: 'T1' },
    ]);
  });
});
