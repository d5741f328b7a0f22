import { once } from 'node:events';
import { connect as connectSocket, createServer } from 'node:net';
import { connect, sql } from '@red/core';
import { rejects, replayRejects, verify } from '@red/historisation';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { onEveryAdapter, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { codeOf, day, file, item, itemWith, load, timelineOf, valuesOf } from './support/deliveries.js';

onEveryAdapter('a delivery', (open) => {
  test('whose delete marker has another name is refused, not loaded as rows', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const options = { mode: 'delta', deleted: { column: 'op', value: 'D' } };
    for (const unknownColumns of ['ignore', 'add']) {
      for (const source of [file('id,value,operation\n1,,D'), [{ id: '1', value: null, operation: 'D' }]]) {
        expect(await codeOf(load(db, 2, source, { ...options, unknownColumns }))).toBe('MISSING_COLUMN');
      }
    }
    await load(db, 2, { 2: 'b' }, options);
    expect(await valuesOf(db)).toEqual({ 1: 'a', 2: 'b' });
  });

  test('that was full and is completed by a replay still yields to a new one of its date', async () => {
    const db = await open();
    const options = { sequenceColumn: 'step', force: true };
    const run = await load(db, 1, [{ id: '1', value: '\0', step: 1 }], options);
    await replayRejects(db, item, { run: run.id, fix: (fields) => ({ ...fields, value: 'a' }) });
    await load(db, 1, [{ id: '1', value: 'b', step: 2 }], options);
    expect(await valuesOf(db)).toEqual({ 1: 'b' });
  });

  test('with own validity that is completed by a replay replaces the whole timeline', async () => {
    const db = await open();
    const table = itemWith({}, { validity: { from: 'from', to: 'to', end: 'exclusive' } });
    const row = (value, from, to) => ({ id: '1', value, from: day(from), to: day(to) });
    await load(db, 1, [row('a', 1, 9)], { table });
    const run = await load(db, 2, [row('\0', 1, 3), row('c', 3, 5)], { table, force: true });
    const fixValue = (fields) => ({ ...fields, value: fields.value.replace('\0', 'b') });
    const onlyFirst = (fields, { line }) => (line === 1 ? fixValue(fields) : undefined);
    expect(await codeOf(replayRejects(db, table, { run: run.id, fix: onlyFirst }))).toBe('NOT_REPLAYABLE');
    await replayRejects(db, table, { run: run.id, fix: fixValue });
    expect(await timelineOf(db, '1', { table })).toBe('b[1,3) c[3,5)');
  });

  test('with a value on which a check throws has that record rejected, without quoting it', async () => {
    const db = await open();
    const table = itemWith({
      value: { type: 'text', check: z.string().refine((text) => BigInt(text) > 0n) },
    });
    await load(db, 1, { 1: '5', 2: 'secret' }, { table });
    expect(await rejects(db, table)).toMatchObject([
      { code: 'CHECK_FAILED', reason: expect.not.stringContaining('secret') },
    ]);
  });

  test('of rows of a megabyte replaces them all', async () => {
    const db = await open();
    const rows = (letter) => Array.from({ length: 6 }, (_, id) => ({ id, value: letter.repeat(2 ** 20) }));
    await load(db, 1, rows('a'));
    await load(db, 2, rows('b'));
    expect(Object.values(await valuesOf(db)).map((value) => value[0])).toEqual([...'bbbbbb']);
    expect((await verify(db)).problems).toEqual([]);
  });
});

/** A relay to the test server, which can lose the answer to a commit or stop taking connections. */
async function relay() {
  const target = new URL(serverUrl);
  const state = { loseNextCommit: false };
  const server = createServer((client) => {
    const upstream = connectSocket(Number(target.port || 5432), target.hostname);
    for (const socket of [client, upstream]) socket.on('error', () => {});
    client.on('data', (data) => {
      if (!state.loseNextCommit || !data.includes('commit\0')) return upstream.write(data);
      state.loseNextCommit = false;
      upstream.unpipe(client).resume().end(data);
      client.destroy();
    });
    client.on('end', () => upstream.end());
    upstream.pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = Object.assign(new URL(serverUrl), { host: `127.0.0.1:${server.address().port}` }).href;
  const db = await connect(url, { prefix: uniquePrefix() });
  onTestFinished(async () => {
    await db.close();
    server.close();
  });
  return { db, state, server };
}

describe.skipIf(!serverUrl)('an unreliable network (server)', () => {
  test('that loses the answer to the commit leaves the load a success', async () => {
    const { db, state } = await relay();
    const onProgress = ({ phase }) => {
      state.loseNextCommit = phase === 'committing';
    };
    expect(await load(db, 1, { 1: 'a' }, { onProgress })).toMatchObject({
      status: 'done',
      counts: { added: 1 },
    });
    expect(state.loseNextCommit).toBe(false);
    expect(await valuesOf(db)).toEqual({ 1: 'a' });
  });

  test('that refuses the request to cancel does not bring the process down', async () => {
    const { db, server } = await relay();
    server.close();
    const signal = AbortSignal.timeout(100);
    // On a stalled machine the query may end first, so the transaction also waits for the signal.
    const work = (tx) =>
      Promise.all([tx.query(sql`select pg_sleep(0.5)`), signal.aborted || once(signal, 'abort')]);
    const slow = db.transaction(work, { signal });
    expect(await codeOf(slow)).toBe('CANCELLED');
  });
});
