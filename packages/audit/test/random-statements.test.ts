import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { activity, readAt, rowHistory, trackTable, undoBatch, withBatch } from '@red/audit';
import { pastInstant, raw, withLiterals } from '@red/core/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onSqlAdapters, serverUrl } from '../../../test/support/adapters.js';
import { postgresBinaries } from '../../../test/support/local-postgres.js';
import { allPages, application } from './application.js';

const columns = 'id integer primary key, item text, doc json';
const definitions = {
  plain: `create table app.orders (${columns})`,
  partitioned: `
    create table app.orders (${columns}) partition by range (id);
    create table app.low partition of app.orders for values from (minvalue) to (4);
    create table app.high (doc json, item text, id integer not null);
    alter table app.orders attach partition app.high default`,
};

const id = fc.integer({ min: 1, max: 7 });
const item = fc.constantFrom("'a'", "'b'", "''", 'null', "'it''s'");
const writes = fc.tuple(id, id, item, fc.nat(12)).map(([one, other, value, choice]) => {
  const insert = 'insert into app.orders (id, item)';
  return [
    `${insert} values (${one}, ${value}) on conflict do nothing`,
    `${insert} select i, ${value} from generate_series(${one}, 7) as i on conflict do nothing`,
    `${insert} select i, ${value} from generate_series(1, ${one}) as i on conflict (id) do update set item = excluded.item`,
    `update app.orders set item = ${value} where id >= ${one}`,
    `update app.orders set doc = '{"n":  ${other}}' where id = ${one}`,
    'update app.orders set item = item',
    `update app.orders set id = ${other} where id = ${one} and not exists (select from app.orders where id = ${other})`,
    'update app.orders set id = id + 100; update app.orders set id = 108 - id',
    `delete from app.orders where id between ${one} and ${other}`,
    `with gone as (delete from app.orders where id <= ${one} returning id) ${insert} select id, ${value} from gone`,
    `merge into app.orders using generate_series(${one}, 7) as i on id = i
     when matched and id = ${other} then delete when matched then update set item = ${value}
     when not matched then insert (id, item) values (i, 'merged')`,
    `savepoint s; delete from app.orders; rollback to s`,
    one > 5 ? 'truncate app.orders' : `delete from app.orders where id = ${one}`,
  ][choice];
});
const transactions = fc.record({
  statements: fc.array(writes, { minLength: 1, maxLength: 4 }),
  copied: fc.option(id, { freq: 2 }),
  commits: fc.nat(9).map(Boolean),
});

const commitPoint = `
  select json_build_object('at', ${withLiterals(pastInstant)}, 'rows', array(
    select json_build_object('id', id, 'item', item, 'doc', doc) from app.orders order by id))`;

function sendByPsql(app, sequence) {
  const script = sequence.map(({ statements, copied, commits }) => {
    const copy = `delete from app.orders where id = ${copied}; copy app.orders (id, item) from stdin;\n${copied}\tcopied\n\\.\n`;
    return `begin; ${statements.join(';\n')};\n${copied ? copy : ''}${commits ? 'commit' : 'rollback'}; ${commitPoint};`;
  });
  const binaries = postgresBinaries();
  const output = execFileSync(
    binaries ? join(binaries, 'psql') : 'psql',
    ['-XqAt', '-v', 'ON_ERROR_STOP=1', serverUrl],
    {
      input: app.named(`set timezone = 'Asia/Kathmandu'; set datestyle = 'SQL, DMY';\n${script.join('\n')}`),
    },
  );
  return String(output).trim().split('\n');
}

async function sendByHandle(app, sequence) {
  const points = [];
  for (const { statements, copied, commits } of sequence) {
    const rolledBack = new Error('rolled back');
    await app.db
      .transaction(async (tx) => {
        await tx.script(raw(app.named(statements.join(';'))));
        if (copied) {
          await tx.script(raw(`delete from ${app.orders} where id = ${copied}`));
          await tx.copyIn(raw(`${app.orders} (id, item)`), `${copied}\tcopied\n`);
        }
        if (!commits) throw rolledBack;
      })
      .catch((error) => expect(error).toBe(rolledBack));
    points.push(...(await app.column(commitPoint)));
  }
  return points;
}

const declared = (row) => row && { id: row.id, item: row.item, doc: row.doc };

onSqlAdapters('random statements', (open, adapter) => {
  for (const [kind, definition] of Object.entries(definitions)) {
    for (const fields of [true, false]) {
      const start = async () => {
        const app = await application(
          await open(),
          `${definition}; insert into app.orders values (1, 'old'), (5, 'old')`,
        );
        await trackTable(app.db, app.orders, { fields });
        return app;
      };

      test(`a ${kind} table, fields ${fields}, reads back at every commit point`, async () => {
        const app = await start();
        const sequence = fc.sample(transactions, { seed: kind.length + Number(fields), numRuns: 40 });
        const sent = await (adapter === 'server' ? sendByPsql : sendByHandle)(app, sequence);
        const points = sent.map((line) => JSON.parse(line));
        expect(points).toHaveLength(sequence.length);
        for (const { at, rows } of points)
          expect((await readAt(app.db, app.orders, at)).map(declared)).toEqual(rows);

        for (const key of [1, 4, 7]) {
          const changes = await rowHistory(app.db, app.orders, { id: key });
          const instants = changes.map(({ at }) => Date.parse(at));
          expect(instants).toEqual(instants.toSorted((left, right) => left - right));
          for (const { at, rows } of points) {
            const next = changes.find((change) => Date.parse(change.at) > Date.parse(at));
            const made = changes.findLast((change) => Date.parse(change.at) <= Date.parse(at));
            const state = made ? made.after : next?.before;
            if (next || made) expect(declared(state)).toEqual(rows.find((row) => row.id === key));
          }
        }
      });

      test.runIf(fields)(
        `the feed of a ${kind} table has each statement's rows before and after it`,
        async () => {
          const app = await start();
          const sequence = fc.sample(fc.array(writes, { minLength: 1, maxLength: 4 }), {
            seed: 5,
            numRuns: 25,
          });
          const note =
            "insert into app.states (rows) select coalesce(json_object_agg(id, o), '{}') from app.orders o";
          await app.run(`create table app.states (number serial, rows json); ${note}`);
          let count = 0;
          const asUser = (text) => `set local adm.user_name = '${++count}'; ${text}; ${note}`;
          for (const texts of sequence)
            await app.run(
              texts
                .flatMap((text) => text.split(/; (?=update)/))
                .map(asUser)
                .join(';'),
            );
          const states = (await app.column('select rows from app.states order by number')).map((text) =>
            JSON.parse(text),
          );

          const { entries } = await activity(app.db, { limit: 1000 });
          for (const { user, key, before, after } of entries) {
            if (before) expect(before).toMatchObject(declared(states[user - 1][key.id]));
            if (after) expect(after).toMatchObject(declared(states[user][key.id]));
          }
          for (let user = 1; user <= count; user++) {
            const [before, after] = [states[user - 1], states[user]];
            const changed = Object.keys({ ...before, ...after }).filter(
              (id) => !isDeepStrictEqual(before[id], after[id]),
            );
            const listed = entries
              .filter((entry) => entry.user === String(user))
              .map(({ key }) => String(key.id));
            expect(listed).toEqual(expect.arrayContaining(changed));
          }
          const users = entries.map(({ user }) => Number(user));
          expect(users).toEqual(users.toSorted((left, right) => right - left));
          expect(await allPages(app.db, { limit: 37 })).toEqual(entries);
        },
      );

      test(`batches on a ${kind} table, fields ${fields}, are undone exactly, the last first`, async () => {
        const app = await start();
        const dump = () => app.column('select o::text from app.orders as o order by id');
        const done = [];
        for (const { statements } of fc.sample(transactions, { seed: 3 + Number(fields), numRuns: 8 })) {
          const before = await dump();
          const { id } = await withBatch(app.db, {}, (tx) => tx.script(raw(app.named(statements.join(';')))));
          done.unshift({ id, before });
        }
        for (const { id, before } of done) {
          await undoBatch(app.db, id);
          expect(await dump()).toEqual(before);
        }
      });
    }
  }
});
