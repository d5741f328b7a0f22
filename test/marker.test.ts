import { execFileSync } from 'node:child_process';
import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { closeBatch, openBatch, stampUser, trackTable, undoBatch, withBatch } from '@red/audit';
import { apply, defineWarehouse, runJobs } from '@red/automation';
import { csv } from '@red/connectors';
import { defineTable, encodeFields, inMemory, RedError, transact, within } from '@red/core';
import { raw } from '@red/core/internal';
import { erase, liftErasure } from '@red/gdpr';
import {
  backfill,
  correct,
  fuse,
  historise,
  historiseAll,
  importHistory,
  put,
  read,
  remove,
  replayRejects,
  reverse,
  update,
  verify,
} from '@red/historisation';
import {
  codeCategory,
  commitRuns,
  defineDataset,
  defineReversal,
  failRun,
  finishRun,
  keyDomain,
  openKeyWriter,
  recordUnmatched,
  reverseRun,
  reverseRunWithin,
  startRun,
  startRunWithin,
  withRun,
  withRunTransaction,
} from '@red/registry';
import { applyMarts, defineMart, grant, refreshMarts, revoke } from '@red/security-views';
import { expect, test } from 'vitest';
import { analyse, application, placesWithMarker } from '../packages/gdpr/test/shop.js';
import { memoryContents, onEveryAdapter, scratchFile, scratchFolder, serverUrl } from './support/adapters.js';
import { postgresBinaries } from './support/local-postgres.js';
import { methodsOf, publicCalls } from './support/public-calls.js';

const personal = { type: 'text', personal: true } as const;
const person = defineTable({
  name: 'person',
  key: ['id'],
  columns: { id: 'text', email: personal },
  rowsBy: ['id', 'email'],
});
/** No reference leads from it to a person. */
const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'text', size: 'integer' } });
const [key, email] = ['MARK-id', 'MARK@example.com'];

const delta = { mode: 'delta', force: true } as const;
const labels = (text) => ({
  factFamily: text,
  parserVersion: text,
  channel: text,
  user: text,
  parameters: { [text]: `for ${text}` },
});
const file = (text, content = 'id,size\nI1,1\n') => csv(scratchFile(`export_${text}.csv`, content));
const request = (text) => ({ kind: 'chore', ...labels(text) });
const report = (text) => (run) => run.log(`${text} rang`, { code: text, details: { [text]: [text] } });
const topics = (db) => codeCategory(db, { name: 'topic' });
const inTicket = (app, id) => raw(`insert into ${app.name('ticket')} values (${id}, 'x')`);

/**
 * For each public call that stores a caller's text: a call with the marker in every argument that takes free text. They
 * run in this order. `n` makes each round's keys and dates its own, and `app` is unset in memory.
 */
const planters = {
  async historise({ db, text, n }) {
    await historise(db, item, file(text), { ...delta, ...labels(text), businessDate: `2026-01-0${n}` });
    await historise(db, item, file(text), { ...delta, businessDate: `2026-01-0${n}` }).catch(() => {});
    await historise(db, person, csv(scratchFile(`p${n}.csv`, `id,email\n,see ${text}\n`)), delta);
    const since = () => Object.assign([{ id: 'I2', size: 2 }], { cursor: () => text });
    await historise(db, item, { cursorName: `people/${text}`, since }, delta);
    await historise(db, item, csv(scratchFile(`header${n}.csv`, `id,size,${text}\n`)), {
      ...delta,
      unknownColumns: 'ignore',
    });
  },
  historiseAll: ({ db, text, n }) =>
    historiseAll(db, [
      { table: item, source: file(text), ...delta, ...labels(text), businessDate: `2026-02-0${n}` },
    ]),
  backfill: ({ db, text, n }) =>
    backfill(db, item, [{ businessDate: `2026-03-0${n}`, source: file(text) }], {
      ...delta,
      ...labels(text),
    }),
  importHistory: ({ db, text, n }) =>
    importHistory(
      db,
      defineTable({ name: `imported_${n}`, key: ['id'], columns: { id: 'text' } }),
      [{ id: 'I1', bdate_from: '2026-03-01', bdate_to: '9999-12-31', opened_run: 1 }],
      { user: text },
    ),
  put: ({ db, text, n }) => put(db, item, { id: `P${n}`, size: n }, { reason: `${text} rang`, user: text }),
  update: ({ db, text, n }) =>
    update(db, item, { id: 'I1' }, { set: { size: n }, reason: `${text} rang`, user: text }),
  remove: ({ db, text, n }) => remove(db, item, { id: `P${n}` }, { reason: `${text} rang`, user: text }),
  correct: ({ db, text, n }) =>
    correct(db, item, {
      row: { id: 'I1', size: 10 + n },
      from: `2026-04-0${n}`,
      to: '2026-05-01',
      reason: `${text} rang`,
      author: text,
    }),
  async fuse({ db, text, n }) {
    await historise(db, item, [{ id: `F${n}`, size: 1 }], delta);
    await fuse(db, item, {
      keys: [{ id: `F${n}` }],
      into: { id: 'I1' },
      reason: `says ${text}`,
      author: text,
    });
  },
  async replayRejects({ db, text }) {
    const { id } = await historise(db, item, [{ id: 'I4', size: 'large' }], delta);
    await replayRejects(db, item, { run: id, fix: (fields) => ({ ...fields, size: 4 }), user: text });
  },
  async reverse({ db, text }) {
    const { id } = await historise(db, item, [{ id: 'I5', size: 5 }], delta);
    await reverse(db, id, { reason: `Asked for by ${text}.`, user: text });
  },
  erase: ({ db, text, n }) => erase(db, person, { id: `gone-${n}` }, { user: text, request: `from ${text}` }),
  liftErasure: ({ db, text, n }) => liftErasure(db, person, { id: `gone-${n}` }, { user: text }),

  withRun: ({ db, text, n }) =>
    withRun(
      db,
      { ...request(text), file: { name: `${text}.txt`, target: text }, businessDate: `2026-01-0${n}` },
      report(text),
    ),
  withRunTransaction: ({ db, text }) => withRunTransaction(db, request(text), report(text)),
  'run.log': ({ db, text }) => withRun(db, { kind: 'chore' }, report(text)),
  startRun: async ({ db, text }) => failRun(db, await startRun(db, request(text)), new Error(text)),
  startRunWithin: ({ db, text }) =>
    transact(db, async (tx) => finishRun(tx, await startRunWithin(tx, request(text)))),
  failRun: async ({ db, text }) =>
    failRun(
      db,
      await startRun(db, { kind: 'chore' }),
      new RedError('SOURCE_FAILED', text, { details: { text } }),
    ),
  async finishRun({ db, text, isLater }) {
    const run = await startRun(db, { kind: 'chore' });
    const outcome = { warning: { code: 'ODD', message: text }, checksum: isLater ? undefined : text };
    await commitRuns(db, [run], (tx) => finishRun(tx, run, outcome));
  },
  reverseRun: async ({ db, text }) =>
    reverseRun(db, (await withRun(db, { kind: 'chore' }, () => {})).id, { reason: text, user: text }),
  async reverseRunWithin({ db, text }) {
    const { id } = await withRun(db, { kind: 'chore' }, () => {});
    await transact(db, (tx) => reverseRunWithin(tx, id, { reason: text, user: text }));
  },
  async defineDataset({ db, text, isLater }) {
    await defineDataset(db, { name: 'shop', description: `Kept by ${text}` });
    if (!isLater) await withRun(db, { kind: 'chore', table: 'notes', dataset: text }, () => {});
  },

  codeCategory: ({ db, text }) =>
    codeCategory(db, { name: 'topic', description: `By ${text}`, codes: ['help', 'bill'] }, { user: text }),
  'category.define': async ({ db, text, n }) =>
    (await topics(db)).define(
      [{ code: `c${n}`, name: text, abbreviation: text, description: { en: text } }],
      { user: text },
    ),
  'category.match': async ({ db, text }) =>
    (await topics(db)).match(
      [
        { value: text, code: 'help' },
        { value: 'aid', code: 'help', context: { agent: text } },
      ],
      { user: text },
    ),
  async 'category.unmatch'({ db, text }) {
    await (await topics(db)).match([{ value: 'sos', code: 'help' }]);
    await (await topics(db)).unmatch([{ value: 'sos' }], { user: text });
  },
  'category.associate': async ({ db, text }) =>
    (await topics(db)).associate([{ code: 'help', name: 'near', to: 'bill' }], { user: text }),
  'category.dissociate': async ({ db, text }) =>
    (await topics(db)).dissociate([{ code: 'help', name: 'near', to: 'bill' }], { user: text }),
  'category.change': async ({ db, text, n }) =>
    (await topics(db)).change({ define: [{ code: `d${n}`, name: text }] }, { user: text }),
  'category.remove': async ({ db, text, n }) => (await topics(db)).remove([`d${n}`], { user: text }),
  'category.translate': async ({ db, text }) =>
    (await topics(db)).translate(`ask ${text}`, { recordUnmatched: true }),
  'category.translateMany': async ({ db, text }) =>
    (await topics(db)).translateMany([`call ${text}`], { recordUnmatched: true }),
  recordUnmatched: ({ db, text }) =>
    transact(db, (tx) => recordUnmatched(tx, 'topic', undefined, undefined, new Map([[`for ${text}`, 1]]))),

  'domain.resolve': async ({ db, text }) => (await keyDomain(db, { name: 'one' })).resolve(text),
  'domain.resolveMany': async ({ db, text }) => (await keyDomain(db, { name: 'many' })).resolveMany([text]),
  'domain.import': async ({ db, text }) => (await keyDomain(db, { name: 'imported' })).import([[text, 7]]),
  'domain.alias': async ({ db, n }) =>
    (await keyDomain(db, { name: 'table:person' })).alias(`MARK-alias${n}`, { of: key }),
  async openKeyWriter({ db, text }) {
    await keyDomain(db, { name: 'written' });
    await transact(db, async (tx) => {
      const writer = await openKeyWriter(tx, 'written');
      await writer.resolve([encodeFields([text])]);
      await writer.finish();
    });
  },

  grant: ({ db, text }) =>
    grant(db, {
      role: 'support',
      table: person,
      rows: { id: [key, 'P2'], email: [text] },
      author: text,
      reason: `for ${text}`,
    }),
  async revoke({ db, text }) {
    await grant(db, { role: 'former', table: person, rows: { id: [key] } });
    await revoke(db, { role: 'former', table: person, author: text, reason: text });
  },
  async refreshMarts({ db, text, app }) {
    if (!app) return;
    const query = ({ psb }) => `select id, size from ${psb}.item`;
    await applyMarts(db, [defineMart({ name: 'sizes', sql: query, materialised: true, rowsBy: ['id'] })]);
    await grant(db, { role: 'support', mart: 'sizes', rows: { id: [text, 'I1'] } });
    await refreshMarts(db, { user: text, force: true });
  },

  withBatch: ({ db, text, app, n }) =>
    app && withBatch(db, labels(text), (tx) => tx.query(inTicket(app, 10 + n))),
  async openBatch({ db, text, app, n }) {
    if (!app) return;
    const batch = await openBatch(db, labels(text));
    await app.run(
      `${batch.stamp}; insert into app.ticket values (${20 + n}, 'x'); update app.ticket set body = 'y' where id > 20`,
    );
    await closeBatch(db, batch.id);
  },
  stampUser: ({ db, text }) =>
    transact(db, async (tx) => {
      await stampUser(tx, text);
      await withRun(within(db, tx), { kind: 'chore' }, () => {});
    }),
  async undoBatch({ db, text, app, n }) {
    if (!app) return;
    const batch = await withBatch(db, {}, (tx) => tx.query(inTicket(app, n)));
    await undoBatch(db, batch.id, { user: text, reason: text });
  },

  apply: ({ db, text, warehouse }) => apply(db, warehouse, { user: text }),
  async runJobs({ db, text, warehouse, folder, n }) {
    writeFileSync(join(folder, `${text} 2026-06-0${n}.csv`), 'id,size\nL1,1\n');
    writeFileSync(join(folder, `${text} 2026-07-0${n}.csv`), 'wrong\n1\n');
    await runJobs(db, warehouse);
  },
};

/** These store a caller's text only through one of the calls above. */
const storeThroughOthers = 'main mirror plan startWorker copyWarehouse';

/** These store no text but names and definitions, which stand for things in code, and keys as digests. */
const storeOnlyNames = `
  allowBatches allowHistory applyLedger applyMarts applyTable defineErasure defineSubject defineTableGroup ensureKeyDomain keyDomain linkTable run.count
  secureTable setRetention trackTable`;

/** `restrict` numbers a key as a load does, and an erasure renames that. */
const storeNoText = `
  actAs addWorkingDays alreadyLoaded applyRetention businessDay category.dismiss changes checkSecurity claimRun closeBatch
  columnsOf commitRuns connect csv currentInstant datedFiles debezium debeziumBatches defineCalendar defineMart defineReversal defineTable defineWarehouse diff
  domain.lookup domain.lookupMany domain.naturalKey domain.naturalKeys dropColumn dropMart dropTable retypeColumns dueDate encodeFields
  eraseFromMarts explainAccess exportLedger exportSubject exportTable feedStatus file findRuns getRun getRunGroup identifier inferTable inMemory inventory
  isWorkingDay jobLog json jsonLines keyDomainLock keyMapRelation knownNow lastChange liftRestriction lineage listCodeCategories
  listDatasets listGrants listTableGroups loadTranslator lookupEncodedKeys martInventory martStatus migrate missingReferences
  heldDeliveries heldDelivery mirrorDefinitions mirrorStatus removeMirror
  activity editsOf onRunCommitted openEmbedded parquet periods postgres proposeLinks provenance read readAs readAt readJoined readStream RedError rejects releaseHolds
  removeDataset removeTableGroup rest restrict restrictedKeys reword rewriteTables rowHistory runLog securitySql setRestriction sql
  standingRun standingRunOfContent status storedTables timeline trackedTables transact unlinkTable untrackTable
  category.associated category.get category.getByUid category.history category.list category.matches category.translator
  category.unmatched useErasureSecret verify versions visibleRow within domain.within fixedWidth xlsx xml zip zipEntries`;

test('every public call either plants the marker, or is listed as storing no free text', async () => {
  const db = inMemory();
  const calls = [
    ...(await publicCalls()),
    ...methodsOf('category', await topics(db)),
    ...methodsOf('domain', await keyDomain(db, { name: 'any' })),
    ...(await withRun(db, { kind: 'chore' }, (run) => methodsOf('run', run))).value,
  ];
  const listed = [
    ...Object.keys(planters),
    ...`${storeThroughOthers} ${storeOnlyNames} ${storeNoText}`.trim().split(/\s+/),
  ];
  expect(calls.filter((call) => !listed.includes(call))).toEqual([]);
}, 60_000);

async function openWarehouse(open) {
  const db = await open();
  defineReversal(db, 'chore', { reverse() {} });
  await historise(db, person, [
    { id: key, email },
    { id: 'P2', email: 'two@example.com' },
  ]);
  const app =
    db.kind === 'memory'
      ? undefined
      : await application(db, 'create table app.ticket (id int primary key, body text)');
  if (app) await trackTable(db, app.name('ticket'));

  const folder = scratchFolder();
  const landed = defineTable({ name: 'landed', key: ['id'], columns: { id: 'text', size: 'integer' } });
  async function plant(text, n) {
    const warehouse = defineWarehouse({
      tables: [landed],
      sources: { drop: { table: landed, folder, quiet: 0 } },
      jobs: {
        [`task${n}`]: { run: () => Promise.reject(new RedError('SOURCE_FAILED', `No answer for ${text}`)) },
      },
    });
    for (const planter of Object.values(planters))
      await planter({ db, app, text, n, isLater: n > 1, warehouse, folder });
    await analyse(db);
    return warehouse;
  }

  async function places() {
    if (db.kind === 'memory')
      return memoryContents(db).flatMap(([name, text]) => {
        return text
          .split('\n')
          .filter((line) => line.includes('MARK'))
          .map((line) => `${name}: ${line.trim()}`);
      });
    const found = await placesWithMarker(db);
    if (db.engine !== 'server' || !postgresBinaries()) return found;
    const schemas = `--schema=${db.schema('adm').replace(/adm$/, '*')}`;
    const dump = execFileSync(join(postgresBinaries(), 'pg_dump'), [schemas, serverUrl], {
      encoding: 'utf8',
    });
    return [...found, ...dump.split('\n').filter((line) => line.includes('MARK'))];
  }
  return { db, plant, places, folder, landed };
}

onEveryAdapter('text that callers gave', (open) => {
  test("loses an erased person's personal values, and their landed files stay loaded", async () => {
    const { db, plant, places, folder, landed } = await openWarehouse(open);
    const warehouse = await plant(email, 1);
    if (db.kind !== 'memory') {
      const tables =
        'access_grant code_change code_unmatched dataset entitlement job job_log landed_file run run_group run_log';
      expect(await places()).toEqual(
        expect.arrayContaining([
          ...`${tables} warehouse_definition`.split(' ').map((name) => `adm.${name}`),
          ...[
            'psa.item_ctl',
            'psa.person_err',
            'app.ticket',
            'history.ticket',
            'statistics of adm.run.user_name',
          ],
        ]),
      );
    }

    await erase(db, person, { id: key }, { user: email, request: `${key} wrote` });
    expect(await places()).toEqual([]);
    expect((await runJobs(db, warehouse, { jobs: ['drop'] })).jobs[0].loads).toEqual([]);
    const [loaded] = readdirSync(folder).sort();
    const take = async () =>
      (await runJobs(db, warehouse, { jobs: ['drop'] })).jobs[0].loads.map(({ status }) => status);
    utimesSync(join(folder, loaded), new Date(), new Date(Date.now() + 5000));
    expect(await take()).toEqual(['skipped']);
    writeFileSync(join(folder, loaded), 'id,size\nL2,2\n');
    expect(await take()).toEqual(['done']);
    expect((await read(db, landed)).map(({ id }) => id)).toEqual(['L2']);
    expect(await places()).toEqual([]);
    expect((await verify(db)).problems).toEqual([]);
  }, 120_000);

  test("loses an erased person's key, also where it arrives later", async () => {
    const { db, plant, places } = await openWarehouse(open);
    await plant(key, 1);
    await erase(db, person, { id: key });
    expect(await places()).toEqual([]);
    await plant(key, 2);
    expect(await places()).toEqual([]);
    expect((await verify(db)).problems).toEqual([]);
  }, 120_000);
});
