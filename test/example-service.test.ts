import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { connect, defineTable } from '@red/core';
import { read, verify } from '@red/historisation';
import { findRuns } from '@red/registry';
import { describe, expect, onTestFinished, test } from 'vitest';
import { deploy } from '../examples/hr-service/deploy.js';
import { employee, employeeDefinition } from '../examples/hr-service/employee.js';
import { eraseDeletedAccounts } from '../examples/hr-service/erasure-worker.js';
import { inProcess } from '../examples/hr-service/memory-storage.js';
import { onPostgres } from '../examples/hr-service/postgres-storage.js';
import { createService } from '../examples/hr-service/service.js';
import { placesWithMarker } from '../packages/gdpr/test/shop.js';
import { nodePostgresPool, ownDatabase, serverUrl, uniquePrefix } from './support/adapters.js';
import { runOn } from './support/citus-database.js';
import { urlOf } from './support/roles.js';

/** A database with an ordinary owner, and a role for the service. */
async function deployOnServer() {
  const [ownerRole, role] = [uniquePrefix(), uniquePrefix()];
  for (const name of [ownerRole, role]) await runOn(serverUrl, `create role ${name} login password 'secret'`);
  onTestFinished(() => runOn(serverUrl, `drop role ${ownerRole}, ${role}`));
  const url = await ownDatabase();
  await runOn(url, `alter database ${new URL(url).pathname.slice(1)} owner to ${ownerRole}`);
  const owner = nodePostgresPool(urlOf(ownerRole, url));
  await deploy(owner, role, employee);
  return { url, owner, role, open: () => onPostgres(nodePostgresPool(urlOf(role, url))) };
}

const storages = {
  memory: inProcess,
  ...(serverUrl && { server: async () => (await deployOnServer()).open() }),
};

async function addAccounts(storage, more = []) {
  const accounts = [['hr1', 'T1', 'hr'], ['hr2', 'T2', 'hr'], ['member1', 'T1', 'member'], ...more];
  for (const [id, tenant, role] of accounts)
    await storage.addAccount({ id, tenant, role, email: `${id}@example.com` });
}

/** Starts a process of the service. It gives a function that makes a client for a user. */
async function start(storage, table = employee) {
  const server = serve({
    fetch: createService(storage, table).fetch,
    hostname: '127.0.0.1',
    port: 0,
    overrideGlobalObjects: false,
  });
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return (user, base = '') =>
    async (method, path = '', body = undefined, headers = {}) => {
      const response = await fetch(`http://127.0.0.1:${server.address().port}${base}${path}`, {
        method,
        body: JSON.stringify(body),
        headers: { 'x-user': user, ...headers },
      });
      return { status: response.status, etag: response.headers.get('etag'), body: await response.json() };
    };
}

const hire = (call, id, row = {}) =>
  call('PUT', `/employees/${id}?from=2026-01-01`, {
    name: `Name ${id}`,
    title: 'Clerk',
    salary: 100,
    ...row,
  });

describe.each(Object.keys(storages))('the example service (%s)', (name) => {
  test('gets a raise, a back-dated promotion, a conflict, a rollback and a termination right', async () => {
    const storage = await storages[name]();
    await addAccounts(storage);
    const call = (await start(storage))('hr1', '/employees/E1');
    const career = async () => (await call('GET')).body.map((period) => Object.values(period).join(' '));

    expect(await call('PUT', '?from=2026-01-01', { name: '', title: 'Clerk', salary: 0 })).toMatchObject({
      status: 422,
      body: {
        fields: [
          { column: 'name', message: 'must not be empty' },
          { column: 'salary', message: 'must be above zero' },
        ],
      },
    });
    await call('PUT', '?from=2026-01-01', { name: 'A', title: 'Clerk', salary: 100 });
    await call('PATCH', '?from=2026-06-01', { salary: 120, approval: 'A1' });
    await call('PATCH', '?from=2026-03-01', { title: 'Lead' });
    const promoted = [
      '2026-01-01 2026-03-01 Clerk 100',
      '2026-03-01 2026-06-01 Lead 100',
      '2026-06-01 9999-12-31 Lead 120',
    ];
    expect(await career()).toEqual(promoted);

    expect((await call('PATCH', '?from=2026-07-01', { salary: 999, approval: 'A1' })).status).toBe(403);
    expect(await career()).toEqual(promoted);

    const { etag } = await call('GET');
    const rivals = await Promise.all(
      ['A2', 'A3'].map((approval, index) =>
        call('PATCH', '?from=2026-09-01', { salary: 130 + index, approval }, { 'if-match': etag }),
      ),
    );
    expect(rivals.map(({ status }) => status).sort()).toEqual([200, 412]);
    const winner = rivals.findIndex(({ status }) => status === 200);

    expect(
      (await call('DELETE', '?from=2026-12-01', undefined, { 'if-match': rivals[winner].etag })).status,
    ).toBe(200);
    expect((await career()).slice(2)).toEqual([
      '2026-06-01 2026-09-01 Lead 120',
      `2026-09-01 2026-12-01 Lead ${130 + winner}`,
    ]);
    expect((await call('PATCH', '?from=2026-12-01', { title: 'Head' })).status).toBe(404);
    expect((await findRuns(storage.db, { kind: 'edit' })).map(({ user }) => user)).toEqual(
      Array(5).fill('hr1'),
    );
  });

  test('keeps tenants apart in its lists, its histories and its feed, and shows a member only their own salary', async () => {
    const storage = await storages[name]();
    await addAccounts(storage);
    const as = await start(storage);
    const [hr, otherHr, member] = ['hr1', 'hr2', 'member1'].map((user) => as(user));
    await hire(otherHr, 'E1', { name: 'Other' });
    await hire(hr, 'E1', { account: 'member1' });
    await hire(hr, 'E2', { title: 'Lead' });
    for (const id of ['E3', 'E4']) await hire(hr, id);
    await hr('PATCH', '/employees/E3?from=2026-02-01', { salary: 120, approval: 'A1' });

    const page = async (call, query) => {
      const { rows, next } = (await call('GET', `/employees?${query}`)).body;
      return [...rows.map(({ name, salary }) => `${name} ${salary}`), next];
    };
    expect(await page(hr, 'title=Clerk&size=2')).toEqual(['Name E1 100', 'Name E3 120', 'E3']);
    expect(await page(hr, 'title=Clerk&size=2&after=E3')).toEqual(['Name E4 100', undefined]);
    expect(await page(member, 'size=2')).toEqual(['Name E1 100', 'Name E2 null', 'E2']);
    expect(await page(otherHr, '')).toEqual(['Other 100', undefined]);
    expect((await member('GET', '/employees/E2')).body).toMatchObject([{ title: 'Lead', salary: null }]);

    const refused = [
      await otherHr('GET', '/employees/E2'),
      await otherHr('PATCH', '/employees/E2', { title: 'Head' }),
      await otherHr('PATCH', '/employees/E1', { tenant: 'T1' }),
      await member('PATCH', '/employees/E1', { title: 'Head' }),
      await member('GET', '/activity'),
      await hr('GET', '/employees?size=0'),
      await as('nobody')('GET', '/employees'),
    ];
    expect(refused.map(({ status }) => status)).toEqual([404, 404, 422, 403, 403, 422, 401]);

    const first = (await hr('GET', '/activity?size=3')).body;
    const rest = (await hr('GET', `/activity?after=${encodeURIComponent(first.next)}`)).body;
    expect(
      [...first.entries, ...rest.entries].map(({ user, key }) => `${user} ${key.tenant} ${key.id}`),
    ).toEqual(
      [...(name === 'server' ? ['A1'] : []), 'E3', 'E4', 'E3', 'E2', 'E1'].map((id) => `hr1 T1 ${id}`),
    );
  });
});

describe.skipIf(!serverUrl)('the example service as a role that owns nothing', () => {
  test('leaves nothing of a person who deletes their account, and keeps what they did for others', async () => {
    const { url, owner, open } = await deployOnServer();
    const storage = await open();
    await addAccounts(storage, [['MARK', 'T1', 'hr']]);
    const as = await start(storage);
    const leaver = as('MARK');
    await hire(leaver, 'E1', { account: 'MARK', name: 'MARK Person' });
    await hire(leaver, 'E2');
    await leaver('PATCH', '/employees/E2?from=2026-02-01', { salary: 120, approval: 'A1' });

    expect((await leaver('DELETE', '/account')).status).toBe(202);
    expect((await leaver('GET', '/employees')).status).toBe(401);
    const superuser = await connect(url);
    onTestFinished(() => superuser.close());
    expect(await placesWithMarker(superuser)).not.toEqual([]);
    await eraseDeletedAccounts(await connect(owner));

    expect(await placesWithMarker(superuser)).toEqual([]);
    const tables = ['account', 'approval', 'erasure_request'].map(
      (name) => `select t::text from public.${name} t`,
    );
    const rows = (await owner.query(tables.join(' union all '))).rows.map(({ t }) => t);
    expect([rows.length, rows.filter((row) => row.includes('MARK'))]).toEqual([4, []]);
    expect((await as('hr1')('GET', '/employees')).body.rows).toEqual([
      { id: 'E1', name: null, title: 'Clerk', salary: 100 },
      { id: 'E2', name: 'Name E2', title: 'Clerk', salary: 120 },
    ]);
    expect(new Set((await findRuns(storage.db, { kind: 'edit' })).map(({ user }) => user))).toEqual(
      new Set([expect.stringMatching(/^erased:/)]),
    );
  });

  test('goes through a rolling deploy with no failed request and no lost value', async () => {
    const { owner, role, open } = await deployOnServer();
    const next = defineTable({
      ...employeeDefinition,
      columns: { ...employeeDefinition.columns, desk: { type: 'text', optional: true } },
    });
    const storage = await open();
    await addAccounts(storage);
    const old = (await start(storage))('hr1');
    const ids = ['E1', 'E2', 'E3'];
    for (const id of ids) await hire(old, id);

    // Each client goes round until it is told to stop, and counts its rounds.
    const statuses = new Set();
    const rounds = new Map(ids.map((id) => [id, 0]));
    let isDeployed = false;
    async function work(id) {
      while (!isDeployed) {
        const round = rounds.get(id) + 1;
        const answers = [
          await hire(old, id, { title: `Title ${round}` }),
          await old('PATCH', `/employees/${id}?from=2026-01-01`, {
            salary: round,
            approval: `${id} ${round}`,
          }),
          await old('GET', '/employees'),
          await old('GET', `/employees/${id}`),
          await old('GET', '/activity'),
        ];
        for (const { status } of answers) statuses.add(status);
        rounds.set(id, round);
      }
    }
    async function twoMoreRounds() {
      const before = new Map(rounds);
      await expect.poll(() => ids.every((id) => rounds.get(id) >= before.get(id) + 2)).toBe(true);
    }

    const traffic = Promise.all(ids.map(work));
    try {
      await twoMoreRounds();
      await deploy(owner, role, next);
      const fresh = (await start(await open(), next))('hr1');
      for (const id of ids)
        statuses.add(
          (await fresh('PATCH', `/employees/${id}?from=2026-01-01`, { desk: `Desk ${id}` })).status,
        );
      await twoMoreRounds();
    } finally {
      isDeployed = true;
      await traffic;
    }

    expect([...statuses]).toEqual([200]);
    expect(await read(storage.db, next)).toMatchObject(
      ids.map((id) => ({ id, desk: `Desk ${id}`, title: `Title ${rounds.get(id)}`, salary: rounds.get(id) })),
    );
    expect((await verify(storage.db)).problems).toEqual([]);
  });
});
