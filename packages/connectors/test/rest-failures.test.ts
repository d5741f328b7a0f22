import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';
import { rest } from '@red/connectors';
import { defineTable } from '@red/core';
import { historise, read } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { retryDelay } from '../src/rest/retry-delay.js';
import { localApi } from './local-api.js';
import { failureOf, rowsOf } from './read-remote.js';

const headers = { authorization: 'Bearer s3cret', 'x-api-key': 's3cret' };
const quick = { headers, retries: 2, retryDelayMs: 1 };
const status = (code, fields) => (response) => void response.writeHead(code, fields).end('s3cret');

onEveryAdapter('an API whose second page always answers 500', (open) => {
  test('fails the run, ends nothing and leaves the cursor', async () => {
    let [broken, hour] = [false, '10'];
    const api = await localApi(({ path, response }) => {
      if (path === '/second' && broken) return status(500)(response);
      if (path === '/') response.setHeader('link', '</second>; rel=next');
      return [{ id: path, at: `2026-03-01T${hour}:00:00Z` }];
    });
    const db = await open();
    const table = defineTable({ name: 't', key: ['id'], columns: { id: 'text', at: 'timestamp' } });
    const changes = rest(api.origin, { ...quick, cursor: { column: 'at', parameter: 'since' } });
    await historise(db, table, changes);
    const before = await read(db, table);
    expect(before).toHaveLength(2);

    [broken, hour] = [true, '12'];
    for (const source of [changes, rest(api.origin, quick)])
      await expect(historise(db, table, source)).rejects.toMatchObject({
        code: 'SOURCE_FAILED',
        details: { status: 500, attempts: 3 },
      });
    expect(await read(db, table)).toEqual(before);

    broken = false;
    expect((await historise(db, table, changes)).counts.changed).toBe(2);
    expect(api.targets().at(-2)).toBe('/?since=2026-03-01T09%3A45%3A00Z');
  });
});

test.each([
  ['fails', status(503)],
  ['throttles', status(429, { 'retry-after': '0' })],
  ['throttles with 403', status(403, { 'retry-after': '0' })],
  ['has a rate limit', status(403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1700000000' })],
  ['hangs up', (response) => void response.destroy()],
  ['breaks off', (response) => void response.write('[{"id": 0},', () => response.destroy())],
  ['stalls before the headers', () => {}, 500],
  ['stalls in the body', (response) => void response.write('[{"id": 0},'), 500],
])('a server that %s is tried again, but not for ever', async (_, misbehave, timeoutMs = 60_000) => {
  const once = await localApi(({ count, response }) => (count === 1 ? misbehave(response) : [{ id: 1 }]));
  expect(await rowsOf(rest(once.origin, { ...quick, retries: 8, timeoutMs }))).toEqual([{ id: 1 }]);
  const always = await localApi(({ response }) => misbehave(response));
  const error = await failureOf(rest(always.origin, { ...quick, retries: 1, timeoutMs: timeoutMs / 5 }));
  expect(error).toMatchObject({ code: 'SOURCE_FAILED', details: { attempts: 2 } });
});

test.each([
  ['401', status(401), 'SOURCE_FAILED'],
  ['part of the content', status(206), 'SOURCE_FAILED'],
  ['an hour of Retry-After', status(429, { 'retry-after': '3600' }), 'SOURCE_FAILED'],
  [
    '403 within the rate limit',
    status(403, { 'x-ratelimit-remaining': '7', 'x-ratelimit-reset': '0' }),
    'SOURCE_FAILED',
  ],
  ...[3600, Math.round(Date.now() / 1000) + 3600, Date.now() + 3_600_000].map((reset) => [
    'a rate limit that ends in an hour',
    status(403, { 'x-ratelimit-reset': reset }),
    'SOURCE_FAILED',
  ]),
  ['a login page', status(200), 'UNEXPECTED_PAGE'],
  [
    'bytes that are not UTF-8',
    (response) => void response.end(Buffer.from('[{"a":"é"}]', 'latin1')),
    'UNEXPECTED_PAGE',
  ],
  [
    'a broken Link header',
    (response) => void response.setHeader('link', 's3cret').end('[]'),
    'UNEXPECTED_PAGE',
  ],
  [
    'a page that unpacks past the limit',
    (response) => void response.setHeader('content-encoding', 'gzip').end(gzipSync(' '.repeat(2e6))),
    'LIMIT_EXCEEDED',
  ],
  ['bottomless nesting', () => `${'['.repeat(1e5)}9007199254740993${']'.repeat(1e5)}`, 'LIMIT_EXCEEDED'],
])('%s fails at once', async (_, answer, code) => {
  const api = await localApi(({ response }) => answer(response));
  expect(
    (await failureOf(rest(`${api.origin}/s3cret?key=s3cret`, { ...quick, maxPageBytes: 1e6 }))).code,
  ).toBe(code);
  expect(api.requests).toHaveLength(1);
});

test('waits double up to a maximum, and last as long as Retry-After asks', () => {
  const now = Date.parse('2026-03-01T10:00:00Z');
  const delay = (retry, retryAfter, chance = 1) =>
    retryDelay(retry, retryAfter, { retryDelayMs: 1000, maxRetryDelayMs: 5000 }, now, chance);
  expect([0, 1, 2, 3].map((retry) => delay(retry, null))).toEqual([1000, 2000, 4000, 5000]);
  expect(delay(1, null, 0)).toBe(1000);
  expect(['3', 'Sun, 01 Mar 2026 10:00:07 GMT', '0', 'soon'].map((asked) => delay(0, asked))).toEqual([
    3000, 7000, 1000, 1000,
  ]);
});

test.each([
  ['a Retry-After', status(429, { 'retry-after': '200' })],
  ['an answer', () => {}],
])('can be cancelled while it waits for %s', async (_, answer) => {
  const stop = new AbortController();
  const api = await localApi(({ response }) => {
    setTimeout(() => stop.abort(), 100);
    return answer(response);
  });
  expect((await failureOf(rest(api.origin, { ...quick, signal: stop.signal }))).code).toBe('CANCELLED');
  expect(api.requests).toHaveLength(1);
});

test.each([
  ['redirect', (origin) => status(307, { location: origin })],
  ['link', (origin) => (response) => void response.setHeader('link', `<${origin}>; rel=next`).end('[]')],
])('a %s to another origin is followed only if allowed, and without the headers', async (_, leadTo) => {
  const other = await localApi(() => [{ id: 1 }]);
  const api = await localApi(({ response }) => leadTo(other.origin)(response));
  expect((await failureOf(rest(api.origin, quick))).code).toBe('OTHER_ORIGIN');
  expect(other.requests).toEqual([]);

  expect(await rowsOf(rest(api.origin, { ...quick, otherOrigins: [other.origin] }))).toEqual([{ id: 1 }]);
  expect(api.requests[1].headers).toMatchObject(headers);
  expect(JSON.stringify(other.requests)).not.toContain('s3cret');
});

test('a loop of redirects ends', async () => {
  const api = await localApi(({ response }) => status(302, { location: '/' })(response));
  expect((await failureOf(rest(api.origin, quick))).message).toMatch(/redirects more than 10/);
});

test('a function gives the headers of each attempt', async () => {
  let token = 0;
  const api = await localApi(({ count, response }) => (count === 1 ? status(500)(response) : []));
  await rowsOf(rest(api.origin, { ...quick, headers: async () => ({ token: String(++token) }) }));
  expect(api.requests.map((request) => request.headers.token)).toEqual(['1', '2']);
});

test('neither a source nor a refusal of its options shows a secret', () => {
  const url = 'http://127.0.0.1/?key=s3cret';
  const source = rest(url, { headers, cursor: { column: 'at', parameter: 'since' } });
  expect(inspect(source, { depth: null })).not.toContain('s3cret');
  const refusal = expect.objectContaining({
    code: 'INVALID_OPTIONS',
    message: expect.not.stringContaining('s3cret'),
  });
  expect(() => rest(url, { headers: { authorization: 's3cret\nx' } })).toThrow(refusal);
  expect(() => rest(url, { headers: { 'authorization: s3cret': '' } })).toThrow(refusal);
  expect(() => rest('http://u:s3cret@127.0.0.1/')).toThrow(refusal);
  expect(() => rest('s3cret')).toThrow(refusal);
});
