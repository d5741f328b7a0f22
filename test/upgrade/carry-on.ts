import { readAt, rowHistory, undoBatch } from '@red/audit';
import { runJobs } from '@red/automation';
import { applyRetention, erase, liftRestriction, releaseHolds } from '@red/gdpr';
import { historise, read, rejects, replayRejects, reverse, verify } from '@red/historisation';
import { codeCategory, keyDomain } from '@red/registry';
import { checkSecurity, grant, refreshMarts } from '@red/security-views';
import { expect } from 'vitest';
import { ask, recordQuestions, rowQuestions, selectAs, sqlQuestions } from './questions.js';
import { defineShop, defineTables, landFiles, loadCustomers, roles, run, writeFile } from './story.js';

export async function expectSameAnswers(db, { facts, answers, distributed }) {
  expect(await ask(rowQuestions(db, facts, distributed))).toEqual(answers.rows);
  expect(await ask(recordQuestions(db, facts, distributed))).toMatchObject(answers.records);
  expect(await ask(sqlQuestions(db))).toEqual(answers.sql);
  await expectSound(db);
}

async function expectSound(db) {
  expect((await verify(db)).problems).toEqual([]);
  const { findings } = await checkSecurity(db);
  expect(findings.filter(({ role }) => role !== roles.loader)).toEqual([]);
}

const seen = async (db, role, view) => (await selectAs(db, role, view)).map((row) => JSON.parse(row));

async function expectLoads(db, released) {
  const { facts, folder, distributed } = released;
  const { customer, rate, parcel, supplier, product } = defineTables(distributed);
  await expect(loadCustomers(db, released, 2, 22)).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
  const next = await loadCustomers(db, released, 5, 50, 'C5,N,,,,5\nC7,N,,,,70\n');
  expect(next.counts).toMatchObject({ added: 1, changed: 1, unchanged: 5, suppressed: 1, deleted: 0 });
  expect(next.knownAt > facts.tokens.at(-1)).toBe(true);

  await (await codeCategory(db, 'region')).match([{ value: 'West', code: 'South' }]);
  await replayRejects(db, customer, { run: facts.runs.second });
  expect(await rejects(db, customer)).toEqual([]);
  expect(await read(db, customer, { on: '2025-03-03', where: { id: 'C6' } })).toMatchObject([
    { region: 'South' },
  ]);

  const tea = { id: 'tea', name: 'Green tea', size: '9007199254740993', cost: '0.50', seen: '2025-03-05' };
  expect((await historise(db, product, [tea], { businessDate: '2025-03-05' })).counts.unchanged).toBe(1);
  await expect(
    historise(db, rate, [{ id: 'vat', percent: 9 }], { businessDate: '2020-06-01' }),
  ).rejects.toMatchObject({
    code: 'BEHIND_HORIZON',
  });
  expect(await (await keyDomain(db, { name: 'article', bytes: 4 })).resolveMany(['ART-0001', 'new'])).toEqual(
    [500, 503],
  );

  landFiles(folder);
  writeFile(folder, 'landing/parcels-2025-03-03.csv', 'id,state\nP1,sent\nP2,sent\n');
  await run(db, `insert into public.supplier values (3, 'Quay', 30)`);
  const { jobs } = await runJobs(db, defineShop(released), { jobs: ['parcels', 'suppliers'] });
  const loaded = jobs.flatMap(({ loads }) => loads).filter(({ status }) => status === 'done');
  expect(loaded.flatMap(({ file }) => file ?? [])).toEqual(['parcels-2025-03-03.csv']);
  expect((await read(db, parcel)).map(({ state }) => state)).toEqual(['sent', 'sent']);
  expect((await read(db, supplier)).map(({ name }) => name)).toEqual(['Harbour', 'Linden', 'Quay']);
}

/** The runs of one date keep their order among each other, whichever of them goes. */
async function expectReversals(db, { facts, distributed }) {
  const { customer, stock } = defineTables(distributed);
  const units = async () =>
    Object.fromEntries(
      (await read(db, stock, { on: '2025-03-02', domain: 'shop' })).map(({ id, units }) => [id, units]),
    );
  const delta = (rows, options) =>
    historise(db, stock, rows, { domain: 'shop', mode: 'delta', businessDate: '2025-03-02', ...options });
  await reverse(db, (await delta([{ id: 'jam', units: 0 }])).id);
  await delta([{ id: 'tea', units: 7, seq: 7 }], { sequenceColumn: 'seq' });
  expect(await units()).toEqual({ jam: 12, oil: 3, tea: 9 });
  await reverse(db, facts.runs.lateReplay);
  expect(await units()).toEqual({ jam: 99, oil: 3, tea: 9 });
  await reverse(db, facts.runs.afternoon);
  await reverse(db, facts.runs.highest);
  expect(await units()).toEqual({ jam: 1, oil: 2, tea: 7 });

  const balances = async (on) =>
    (await read(db, customer, { on, where: { id: { in: ['C1', 'C2'] } } })).map(({ balance }) => balance);
  await reverse(db, facts.runs.correction, { cascade: true });
  await reverse(db, facts.runs.second, { cascade: true });
  expect([await balances('2025-03-01'), await balances('2025-03-03')]).toEqual([
    ['1.10', '20'],
    ['1.10', '22'],
  ]);

  await undoBatch(db, facts.batch);
  await run(db, `update public.ticket set body = 'last' where id = 2`);
  const changes = await rowHistory(db, 'public.ticket', { id: 2 });
  expect(changes.map(({ after }) => after.body)).toEqual(['second', 'later', 'second', 'last']);
}

async function expectOldTokens(db, { facts, answers, distributed }) {
  const questions = rowQuestions(db, facts, distributed);
  const names = Object.keys(defineTables(distributed)).map((name) => `read ${name}`);
  const now = await ask(Object.fromEntries(names.map((name) => [name, questions[name]])));
  // The first answer of each is for the present.
  for (const name of names) expect(now[name].slice(1), name).toEqual(answers.rows[name].slice(1));
}

async function expectErasures(db, { facts, distributed }) {
  const { customer, sale, invoice, stock } = defineTables(distributed);
  const payers = async () => (await read(db, invoice)).map(({ payer }) => payer);
  expect(await payers()).toEqual(['One', 'Gone']);
  await releaseHolds(db, facts.erasure);
  const receipt = await erase(db, customer, { id: 'C1' });
  expect(await payers()).toEqual(['One', null]);
  await releaseHolds(db, receipt.id);
  expect(await read(db, customer, { knownAt: facts.tokens[0], where: { id: 'C1' } })).toEqual([]);
  expect(await read(db, sale, { where: { id: 1 } })).toMatchObject([{ buyer: null, address: null }]);
  expect((await readAt(db, 'public.ticket', facts.instant)).map(({ body }) => body)).toEqual([
    null,
    'second',
    null,
  ]);

  await reverse(db, facts.runs.afternoon, { purge: true });
  expect(await read(db, stock, { knownAt: facts.tokens[2], where: { units: 99 } })).toEqual([]);
  await applyRetention(db);

  const tables = await selectAs(
    db,
    undefined,
    `(select oid::regclass from pg_class where relkind = 'r' and relnamespace in
    (select oid from pg_namespace where nspname ~ '^(public|adm|tsa|psa|apb|history)$'))`,
  );
  for (const { oid: table } of tables.map((row) => JSON.parse(row)))
    expect(String(await selectAs(db, undefined, table)), table).not.toMatch(
      /(?:one|gone)@example|1111111|"(?:One|Gone)"/,
    );
}

async function expectReaders(db, { distributed }) {
  const { customer, stock } = defineTables(distributed);
  const ids = async (role, view) => (await seen(db, role, view)).map(({ id }) => id);
  expect(await ids(roles.north, 'psv.customer')).toEqual(['C5', 'C7', 'C8']);
  await liftRestriction(db, customer, { id: 'C3' });
  await refreshMarts(db);
  expect(await ids(roles.all, 'apv.contacts')).toEqual(['C2', 'C3', 'C4', 'C5', 'C7', 'C8']);
  expect(await seen(db, roles.north, 'apv.balances')).toEqual([{ region: 'North', total: 84 }]);
  await grant(db, { role: roles.north, table: stock });
  expect(await ids(roles.north, 'psv.stock')).toEqual(['jam', 'tea', 'tea']);
  await expect(seen(db, roles.north, 'psb.customer')).rejects.toMatchObject({
    details: { sqlState: '42501' },
  });
}

/** Goes on with the story's warehouse as its users would. */
export async function expectToCarryOn(db, released) {
  await expectLoads(db, released);
  await expectReversals(db, released);
  await expectOldTokens(db, released);
  await expectErasures(db, released);
  await expectReaders(db, released);
  await expectSound(db);
}
