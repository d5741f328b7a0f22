import { apply, copyWarehouse, defineWarehouse, plan, runJobs } from '@red/automation';
import { csv } from '@red/connectors';
import { connect, migrate, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { openEmbedded } from '@red/embedded';
import { historise, read } from '@red/historisation';
import { findRuns } from '@red/registry';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { automationFormat } from '../../packages/automation/src/storage/postgres/automation-format.js';
import { coreFormat } from '../../packages/core/src/migrations/core-format.js';
import { citusUrl, scratchFolder, serverUrl } from '../support/adapters.js';
import { bundleChild } from '../support/bundle-child.js';
import { runNode } from '../support/child-process.js';
import { inDatabase, runOn } from '../support/citus-database.js';
import { runPsql } from '../support/psql.js';
import { withSizes } from '../support/sizes.js';
import { expectSameAnswers, expectToCarryOn } from './carry-on.js';
import { describeSchema } from './describe-schema.js';
import { ask, recordQuestions, rowQuestions, selectAs, sqlQuestions } from './questions.js';
import {
  asRole,
  newDatabase,
  releasedInFolder,
  releasedOnServer,
  restore,
  useRoles,
} from './released-warehouse.js';
import { defineShop, defineTables, loadCustomers, roles, run, writeStory } from './story.js';

let killedChild: string;
beforeAll(async () => {
  killedChild = await bundleChild(new URL('killed.child.ts', import.meta.url));
});

const killUpgrade = (place) =>
  expect(runNode([killedChild, place])).rejects.toMatchObject({ signal: 'SIGKILL' });

async function opened(opening) {
  const db = await opening;
  onTestFinished(() => db.close());
  return db;
}

/** Upgrades every format, and finds nothing else to change. */
async function expectOnlyAnUpgrade(db, released) {
  const { changes } = await apply(db, defineShop(released));
  expect(changes.filter(({ kind }) => !['format', 'loader', 'definition'].includes(kind))).toEqual([]);
  expect(await db.query(sql`select distinct digest from adm.warehouse_definition`)).toHaveLength(1);
}

describe.runIf(serverUrl)('a warehouse that the release wrote on a server', () => {
  useRoles();

  test.skipIf(citusUrl)('is upgraded by the script of a plan', async () => {
    const released = await releasedOnServer();
    const planner = await opened(connect(released.url));
    const { script } = await plan(planner, defineShop(released), { script: true });
    expect(await runPsql(released.url, script)).toEqual({ code: 0, output: '' });
    const db = await opened(connect(released.url, { automaticChanges: false }));
    expect((await plan(db, defineShop(released))).changes).toEqual([]);
    await expectSameAnswers(db, released);
  });

  test('stays whole when its upgrade is killed, gives the same answers after the next, and carries on', async () => {
    const released = await releasedOnServer();
    const db = await opened(connect(released.url));
    const database = new URL(released.url).pathname.slice(1);
    // The release's tables could not be changed under this.
    await runOn(inDatabase(serverUrl, database), 'create publication everything for all tables');
    const before = await describeSchema(db);
    await killUpgrade(released.url);
    expect(await describeSchema(db)).toEqual(before);

    await expectSameAnswers(db, released);
    await expectToCarryOn(db, released);
  });

  test('is upgraded once by handles that race, to the schema that the same story makes today', async () => {
    const released = await releasedOnServer();
    const { url, facts, answers, distributed } = released;
    const race = async (name) => {
      const db = await opened(connect(url));
      expect(await ask({ [name]: recordQuestions(db, facts, distributed)[name] })).toMatchObject({
        [name]: answers.records[name],
      });
    };
    await Promise.all(['diff', 'codes', 'grants', 'tracked tables', 'ledger', 'job log'].map(race));
    const db = await opened(connect(url));
    await expectOnlyAnUpgrade(db, released);

    const fresh = await opened(connect(await newDatabase()));
    await writeStory(fresh, { folder: scratchFolder(), distributed });
    await apply(fresh, defineShop(released));
    // The story gives this job a past date, which only the release accepts. Its first load builds the indexes.
    expect((await runJobs(fresh, defineShop(released), { jobs: ['suppliers'] })).jobs[0].status).toBe('done');
    expect(await describeSchema(db)).toEqual(await describeSchema(fresh));
  });

  test("serves its readers from today's views after a load that has upgraded only the formats of history", async () => {
    const released = await releasedOnServer();
    const db = await opened(connect(released.url));
    const { sale } = defineTables(released.distributed);
    const unchanged = [{ id: 1, buyer: 'C1', address: '1 Elm Street', total: 0 }];
    await historise(db, sale, unchanged, { mode: 'delta', businessDate: '2025-03-09' });
    expect(await ask(sqlQuestions(db))).toEqual(released.answers.sql);

    const securedViews = async () =>
      Object.entries(await describeSchema(db))
        .filter(([name]) => /^\w+ (?:psv|apv)\./.test(name))
        .sort();
    const afterLoad = await securedViews();
    await migrate(db, automationFormat);
    expect(afterLoad).toEqual(await securedViews());
  });

  test('keeps its staged records for those who read them, and shows them the new ones that history holds', async () => {
    const released = await releasedOnServer();
    const db = await opened(connect(released.url));
    const records = async (from) => await db.query(sql`select line, record from ${raw(from)} order by 1, 2`);
    await run(db, 'create view public.delivered as select line, record from tsa.parcel');
    await run(db, `grant usage on schema tsa to ${roles.all}`);
    await run(db, `grant select (line, record) on tsa.parcel to ${roles.all}`);
    const before = await records('public.delivered');
    expect(before).not.toEqual([]);

    const { parcel } = defineTables(released.distributed);
    await read(db, parcel);
    expect(await records('public.delivered')).toEqual(before);
    expect(await records('tsa.parcel_st')).toEqual(before);

    // The load also ends the release's staging, which is older than ten days.
    const source = csv(Buffer.from('id,state\nP9,lost\n'));
    await withSizes({ minKeysForCases: 1 }, () => historise(db, parcel, source, { mode: 'delta' }));
    expect(await records('tsa.parcel_st')).toEqual([]);
    const after = await records('public.delivered');
    expect(after).toEqual([{ line: '2', record: 'P9,lost' }]);
    // Citus wants a reader to have privileges on the shards of history as well.
    if (!citusUrl)
      expect(await selectAs(db, roles.all, '(select line, record from tsa.parcel)')).toEqual([
        expect.stringContaining('P9,lost'),
      ]);
  });

  test('without automatic changes, stays as it is until apply, which also lets its loader go on', async () => {
    const released = await releasedOnServer();
    const { url, facts, answers, distributed } = released;
    const db = await opened(connect(url, { automaticChanges: false }));
    const before = await describeSchema(db);
    const recorded = { ...answers.rows, ...answers.records };
    const questions = { ...rowQuestions(db, facts, distributed), ...recordQuestions(db, facts, distributed) };
    for (const [name, question] of Object.entries(questions)) {
      const answer = await ask({ [name]: question }).catch((error) => error);
      if (answer.code === 'APPLY_NEEDED' || answer[name] === 'APPLY_NEEDED') continue;
      expect(answer).toMatchObject({ [name]: recorded[name] });
    }
    const byApplyOnly = defineWarehouse({ tables: [], automaticChanges: false });
    const refusal = { code: 'APPLY_NEEDED', message: expect.stringContaining('an older version') };
    await expect(runJobs(await opened(connect(url)), byApplyOnly)).rejects.toMatchObject(refusal);
    for (const limited of [asRole(url, roles.loader), `${url}?default_transaction_read_only=on`])
      await expect(findRuns(await opened(connect(limited)))).rejects.toMatchObject(refusal);
    await plan(db, defineShop(released));
    expect(await describeSchema(db)).toEqual(before);

    await expectOnlyAnUpgrade(db, released);
    expect(await ask(rowQuestions(db, facts, distributed))).toEqual(answers.rows);
    const loader = await opened(connect(asRole(url, roles.loader), { automaticChanges: false }));
    expect((await loadCustomers(loader, released, 5, 50)).counts).toMatchObject({
      changed: 1,
      suppressed: 1,
    });
  });

  test.skipIf(citusUrl)('can be copied before its upgrade, and the copy gives its answers', async () => {
    const { url, facts, answers, distributed } = await releasedOnServer();
    const copy = await opened(connect(await newDatabase()));
    await copyWarehouse(await opened(connect(url)), copy, { withoutTracked: true });
    const { 'tracked rows': _, ...rows } = rowQuestions(copy, facts, distributed);
    const { 'public.customer_report as owner': __, ...views } = sqlQuestions(copy);
    expect({ ...answers.rows, ...(await ask(rows)) }).toEqual(answers.rows);
    expect({ ...answers.sql, ...(await ask(views)) }).toEqual(answers.sql);
  });

  test.skipIf(citusUrl)('has the schema that the first migration of each format makes today', async () => {
    const withRequired = (format) => [format, ...(format.requires ?? []).flatMap(withRequired)];
    for (const format of new Set([coreFormat, ...withRequired(automationFormat)])) {
      // The release had no mirrors.
      const first = format.migrations.slice(0, format.component === 'mirror' ? 0 : 1);
      vi.spyOn(format, 'migrations', 'get').mockReturnValue(first);
      if (format.rebuild) vi.spyOn(format, 'rebuild').mockResolvedValue();
    }
    onTestFinished(() => vi.restoreAllMocks());

    const url = await newDatabase();
    await restore(url, 'empty');
    const today = await opened(connect(await newDatabase()));
    await migrate(today, automationFormat);
    expect(await describeSchema(today)).toEqual(await describeSchema(await opened(connect(url))));
  });
});

describe.skipIf(citusUrl)('a warehouse that the release wrote in a folder', () => {
  test('stays whole when its upgrade is killed, gives the same answers after the next, and carries on', async () => {
    const released = await releasedInFolder();
    await killUpgrade(released.path);
    const db = await opened(openEmbedded(released.path));
    const formats = Object.entries(await describeSchema(db)).filter(([name]) => name.startsWith('format '));
    expect(new Set(formats.map(([, versions]) => versions))).toEqual(new Set(['1']));

    await expectSameAnswers(db, released);
    await expectToCarryOn(db, released);
  });
});
