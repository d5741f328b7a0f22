import { execFileSync } from 'node:child_process';
import { put, read, remove, update } from '@red/historisation';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { day, itemWith, load, openEnd } from '../packages/historisation/test/support/deliveries.js';
import { onEveryAdapter } from './support/adapters.js';
import { hasMariadb, startLocalMariadb } from './support/local-mariadb.js';
import type { Server } from './support/local-postgres.js';

const skipped = !hasMariadb;
let server: Server | undefined;

function ask(statements) {
  const address = ['--host=127.0.0.1', `--port=${new URL(server.url).port}`, '--user=root'];
  const args = ['--no-defaults', ...address, '--batch', '--skip-column-names'];
  return execFileSync('mariadb', args, { input: statements, encoding: 'utf8', stdio: 'pipe' });
}

beforeAll(async () => {
  if (skipped) return;
  server = await startLocalMariadb();
  await vi.waitFor(() => ask('create database red'), { timeout: 60_000, interval: 100 });
});

afterAll(() => server?.stop());

const ids = ['1', '2', '3'];
const days = Array.from({ length: 22 }, (_, index) => day(index + 1));
const text = fc.constantFrom('a', 'b', 'c');
const edit = fc
  .record({
    kind: fc.constantFrom('update', 'update', 'update', 'remove', 'put'),
    id: fc.constantFrom(...ids),
    row: fc.record({ value: text, note: text }),
    columns: fc.subarray(['value', 'note'], { minLength: 1 }),
    start: fc.integer({ min: 1, max: 16 }),
    length: fc.integer({ min: 0, max: 6 }),
  })
  .map(({ start, length, ...rest }) => ({
    ...rest,
    from: day(start),
    to: length ? day(start + length) : openEnd,
  }));

/** MariaDB's rows on every day, after each edit. */
function answersOfMariadb(edits) {
  const steps = edits.map(({ kind, id, row, columns, from, to }, step) => {
    const portion = `item for portion of valid from '${from}' to '${to}'`;
    const set = columns.map((column) => `${column} = '${row[column]}'`);
    return `
      ${kind === 'update' ? `update ${portion} set ${set}` : `delete from ${portion}`} where id = '${id}';
      ${kind === 'put' ? `insert into item values ('${id}', '${row.value}', '${row.note}', '${from}', '${to}');` : ''}
      select ${step}, day, id, value, note from item join days on starts <= day and day < ends order by day, id;`;
  });
  return ask(`
    use red;
    create or replace table item (id char(1), value char(1), note char(1), starts date, ends date, period for valid (starts, ends)) engine = memory;
    create or replace table days (day date) engine = memory;
    insert into days values ${days.map((on) => `('${on}')`)};
    insert into item values ${ids.map((id) => `('${id}', 'a', 'a', '${day(3)}', '${openEnd}')`)};
    ${steps.join('')}`)
    .trim()
    .split('\n');
}

/** Where MariaDB changes no row, RED refuses the edit. */
function applyEdit(db, table, { kind, id, row, columns, from, to }) {
  const set = Object.fromEntries(columns.map((column) => [column, row[column]]));
  const edits = {
    put: () => put(db, table, { id, ...row }, { from, to }),
    update: () => update(db, table, { id }, { set, from, to }),
    remove: () => remove(db, table, { id }, { from, to }),
  };
  return edits[kind]().catch((error) =>
    error.details.cause === 'absent' ? undefined : Promise.reject(error),
  );
}

onEveryAdapter('random edits', (open, adapter) => {
  test.skipIf(skipped)("give the as-of answers of MariaDB's FOR PORTION OF", async () => {
    const db = await open();
    const samples = fc.sample(fc.array(edit, { minLength: 15, maxLength: 15 }), {
      seed: 1011,
      numRuns: adapter === 'memory' ? 30 : 1,
    });
    for (const [index, edits] of samples.entries()) {
      const table = itemWith({ note: 'text' }, { name: `item_${index}` });
      let { knownAt: last } = await load(
        db,
        3,
        ids.map((id) => ({ id, value: 'a', note: 'a' })),
        { table },
      );
      const tokens = [];
      for (const each of edits) {
        last = (await applyEdit(db, table, each))?.knownAt ?? last;
        tokens.push(last);
      }
      const answers = [];
      for (const [step, knownAt] of tokens.entries()) {
        for (const on of days) {
          for (const { id, value, note } of await read(db, table, { on, knownAt }))
            answers.push([step, on, id, value, note].join('\t'));
        }
      }
      expect(answers).toEqual(answersOfMariadb(edits));
    }
  });
});
