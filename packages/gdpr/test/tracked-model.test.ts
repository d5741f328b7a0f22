import { defineSubject, erase, exportSubject } from '@red/gdpr';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onServer } from '../../../test/support/adapters.js';
import { effort } from '../../historisation/test/model/stage.js';
import { trackedApplication } from './expenses.js';

const tables = ['claim', 'attachment', 'comment'];
const small = fc.integer({ min: 0, max: 2 });
const step = fc.record({
  table: fc.constantFrom('claim', ...tables),
  deletes: fc.integer({ min: 0, max: 4 }).map((n) => n === 0),
  id: small,
  claim: small,
  user: small,
});
const action = fc.constantFrom('delete', 'anonymise');

/**
 * Plays steps by the rules of the manual. Each state of a row has a text of its own. It is written for a claim's user, a
 * comment's author, or the user of an attachment's claim, and is in their export. It is erased with them too, except that a
 * present row goes with its present owner.
 */
function play(steps, base) {
  const live = { claim: new Map(), attachment: new Map(), comment: new Map() };
  const [owners, statements] = [new Map(), []];
  const ownerOf = (table, row) => (table === 'attachment' ? live.claim.get(row.claim) : row).user;
  for (const [n, { table, deletes, id, claim, user }] of steps.entries()) {
    if (table !== 'claim' && !deletes && !live.claim.has(claim)) continue;
    if (deletes) {
      for (const child of table === 'claim' ? ['attachment', 'comment'] : [])
        for (const [key, row] of live[child]) if (row.claim === id) live[child].delete(key);
      live[table].delete(id);
      statements.push(`delete from app.${table} where id = ${base + id}`);
      continue;
    }
    const text = `text-${base}-${n}`;
    live[table].set(id, { text, claim, user });
    owners.set(text, ownerOf(table, { claim, user }));
    const values = {
      ...(table !== 'claim' && { claim: base + claim }),
      ...(table !== 'attachment' && { person: base + user }),
      body: `'${text}'`,
    };
    const [names, given] = [Object.keys(values).join(), Object.values(values).join()];
    statements.push(`insert into app.${table} (id, ${names}) values (${base + id}, ${given})
                     on conflict (id) do update set (${names}) = (${given})`);
  }
  const written = [...owners].flatMap(([text, user]) => (user === 0 ? text : [])).sort();
  for (const table of tables)
    for (const row of live[table].values()) owners.set(row.text, ownerOf(table, row));
  const textsOf = (users) => [...owners].flatMap(([text, user]) => (users.includes(user) ? text : [])).sort();
  return { statements, written, textsOf };
}

onServer('tracked tables under random changes', (open) => {
  test(
    "give a person's export all their states, and an erasure takes those and no other",
    async () => {
      const db = await open();
      const app = await trackedApplication(
        db,
        `create table app.users (id int primary key, favourite int);
       create table app.claim (id int primary key, person int not null references app.users on delete cascade, body text);
       create table app.attachment (id int primary key, claim int not null references app.claim on delete cascade, body text);
       create table app.comment (id int primary key, claim int not null references app.claim on delete cascade,
                                 person int references app.users on delete restrict, body text);
       alter table app.users add foreign key (favourite) references app.claim on delete set null`,
      );
      await defineSubject(db, app.users, { personal: [] });
      await app.link('users', 'claim', 'favourite', { action: 'detach' });
      for (const table of ['claim', 'comment'])
        await app.link(table, 'users', 'person', { personal: ['body'] });
      for (const table of ['attachment', 'comment'])
        await app.link(table, 'claim', 'claim', { personal: ['body'] });

      let base = 0;
      const scenario = fc.asyncProperty(
        fc.array(step, { minLength: 25, maxLength: 50 }),
        action,
        action,
        action,
        async (steps, ...actions) => {
          base += 10;
          const { statements, written, textsOf } = play(steps, base);
          await app.run(`
        insert into app.users values (${base}), (${base + 1}), (${base + 2}); ${statements.join(';')};
        update app.users set favourite = (select min(id) from app.claim where id >= ${base}) where id >= ${base}`);
          const { tracked } = await exportSubject(db, app.users, { id: base });
          const exported = Object.values(tracked).flatMap(({ rows, history }) => [
            ...rows,
            ...history.map(({ row }) => row),
          ]);
          expect(exported.flatMap(({ body }) => body ?? []).sort()).toEqual(written);

          const rules = Object.fromEntries(
            tables.map((table, index) => [app.name(table), { action: actions[index] }]),
          );
          const everywhere = tables.flatMap((table) => [`app.${table}`, `history.${table}`]);
          const left = everywhere
            .map((from) => `select body from ${from} where id >= ${base} and body is not null`)
            .join(' union all ');
          await erase(db, app.users, { id: base }, { tables: rules });
          expect(await app.rows(left)).toEqual(textsOf([1, 2]));
          await erase(db, app.users, { id: base + 1 }, { tables: rules });
          expect(await app.rows(left)).toEqual(textsOf([2]));
        },
      );
      await fc.assert(scenario, {
        numRuns: 5 * effort,
        seed: 21,
        endOnFailure: true,
      });
    },
    120_000 * effort,
  );
});
