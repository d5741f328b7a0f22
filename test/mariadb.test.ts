import { execFileSync } from 'node:child_process';
import { correct, knownNow, read, versions } from '@red/historisation';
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
const edit = fc
  .record({
    id: fc.constantFrom(...ids),
    value: fc.constantFrom('a', 'b', 'c', 'd', undefined),
    start: fc.integer({ min: 1, max: 16 }),
    length: fc.integer({ min: 1, max: 6 }),
  })
  .map(({ id, value, start, length }) => ({ id, value, from: day(start), to: day(start + length) }));

/** MariaDB's rows on every day, after each edit. An edit without a value is a delete. */
function answersOfMariadb(edits) {
  const steps = edits.map(({ id, value, from, to }, step) => {
    const portion = `item for portion of valid from '${from}' to '${to}'`;
    return `
      ${value ? `update ${portion} set value = '${value}'` : `delete from ${portion}`} where id = '${id}';
      select ${step}, day, id, value from item join days on starts <= day and day < ends order by day, id;`;
  });
  return ask(`
    use red;
    create or replace table item (id char(1), value char(1), starts date, ends date, period for valid (starts, ends)) engine = memory;
    create or replace table days (day date) engine = memory;
    insert into days values ${days.map((on) => `('${on}')`)};
    insert into item values ${ids.map((id) => `('${id}', 'a', '${day(3)}', '${openEnd}')`)};
    ${steps.join('')}`)
    .trim()
    .split('\n');
}

/** An UPDATE changes only the rows that exist, while a correction states a row. So it corrects each such stretch. */
async function applyEdit(db, table, { id, value, from, to }) {
  if (!value) return correct(db, table, { remove: { id }, from, to, reason: 'delete' });
  const stretches = [];
  for (const version of await versions(db, table, { id })) {
    if (stretches.at(-1)?.to === version.from) stretches.at(-1).to = version.to;
    else stretches.push({ from: version.from, to: version.to });
  }
  for (const stretch of stretches) {
    const part = { from: [from, stretch.from].sort()[1], to: [to, stretch.to].sort()[0] };
    if (part.from < part.to) await correct(db, table, { row: { id, value }, ...part, reason: 'update' });
  }
}

onEveryAdapter('random interval updates and deletes', (open, adapter) => {
  test.skipIf(skipped)("give the as-of answers of MariaDB's FOR PORTION OF", async () => {
    const db = await open();
    const samples = fc.sample(fc.array(edit, { minLength: 15, maxLength: 15 }), {
      seed: 1011,
      numRuns: adapter === 'memory' ? 10 : 1,
    });
    for (const [index, edits] of samples.entries()) {
      const table = itemWith({}, { name: `item_${index}` });
      await load(
        db,
        3,
        ids.map((id) => ({ id, value: 'a' })),
        { table },
      );
      const tokens = [];
      for (const each of edits) {
        await applyEdit(db, table, each);
        tokens.push(await knownNow(db));
      }
      const answers = [];
      for (const [step, knownAt] of tokens.entries()) {
        for (const on of days) {
          for (const { id, value } of await read(db, table, { on, knownAt }))
            answers.push([step, on, id, value].join('\t'));
        }
      }
      expect(answers).toEqual(answersOfMariadb(edits));
    }
  });
});
