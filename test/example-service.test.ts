import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { findRuns } from '@red/registry';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createService } from '../examples/hr-service/service.js';
import { inProcess, onPostgres } from '../examples/hr-service/storage.js';
import { nodePostgresPool, ownDatabase, serverUrl } from './support/adapters.js';

const storages = {
  memory: async () => inProcess(),
  ...(serverUrl && { server: async () => onPostgres(nodePostgresPool(await ownDatabase())) }),
};

async function start(storage) {
  const server = serve({
    fetch: createService(storage).fetch,
    hostname: '127.0.0.1',
    port: 0,
    overrideGlobalObjects: false,
  });
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return async (method, query = '', body = undefined, headers = {}) => {
    const url = `http://127.0.0.1:${server.address().port}/employees/E1${query}`;
    const response = await fetch(url, { method, body: JSON.stringify(body), headers });
    return { status: response.status, etag: response.headers.get('etag'), body: await response.json() };
  };
}

describe.each(Object.keys(storages))('the example service (%s)', (name) => {
  test('gets a raise, a back-dated promotion, a conflict, a rollback and a termination right', async () => {
    const storage = await storages[name]();
    const call = await start(storage);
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
    await call('PATCH', '?from=2026-06-01', { salary: 120, approval: 'A1' }, { 'x-user': 'hr' });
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
    expect((await findRuns(storage.db, { kind: 'edit' })).map(({ user }) => user)).toEqual([
      undefined,
      undefined,
      undefined,
      'hr',
      undefined,
    ]);
  });
});
