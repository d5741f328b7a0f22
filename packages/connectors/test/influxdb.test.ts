import { influxdb } from '@red/connectors/influxdb';
import { defineTable, inMemory } from '@red/core';
import { historise, read } from '@red/historisation';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { hasInfluxdb, startLocalInfluxdb } from '../../../test/support/local-influxdb.js';
import { localApi } from './local-api.js';
import { failureOf, rowsOf } from './read-remote.js';

const authorization = `Basic ${btoa('reader:p@ss s3cret')}`;
const at = (time, nanoseconds = 0n) => BigInt(Date.parse(`2026-03-01T${time}Z`)) * 1_000_000n + nanoseconds;

async function start(settings = []) {
  const server = await startLocalInfluxdb(['auth-enabled = true', ...settings]);
  async function post(path, body) {
    const response = await fetch(server.url + path, { method: 'POST', body, headers: { authorization } });
    expect(await response.text()).not.toContain('error');
  }
  const run = (q) => post('/query', new URLSearchParams({ q }));
  await run(`create user reader with password 'p@ss s3cret' with all privileges`);
  await run('create database plant');
  const url = server.url.replace('//', '//reader:p%40ss%20s3cret@');
  return {
    ...server,
    run,
    write: (lines, more = '') => post(`/write?db=plant${more}`, lines.join('\n')),
    source: (measurement, options) => influxdb(url, { database: 'plant', measurement, ...options }),
  };
}

const crowd = (times, series) =>
  Array.from({ length: times * series }, (_, n) => `crowd,s=${n % series} n=${n}i ${Math.floor(n / series)}`);
const numbersOf = async (source) => (await rowsOf(source)).map(({ n }) => Number(n)).sort((a, b) => a - b);
const upTo = (length) => Array.from({ length }, (_, n) => n);

describe.skipIf(!hasInfluxdb)('an InfluxDB source (InfluxDB server)', () => {
  let server: Awaited<ReturnType<typeof start>>;
  beforeAll(async () => {
    server = await start();
  });
  afterAll(() => server?.stop());

  test('gives exact values, and null for what a point lacks', async () => {
    await server.write([
      `odd\\ "one,site=é big=9223372036854775807i,ratio=0.30000000000000004,ok=true,a\\ b="x" ${at('09:00', 1n)}`,
      `odd\\ "one big=-9007199254740993i ${at('09:01')}`,
      `odd\\ "one ok=false ${at('09:02')}`,
    ]);
    const blank = { site: null, big: null, ratio: null, ok: null, 'a b': null };
    expect(await rowsOf(server.source('odd "one'))).toEqual([
      {
        time: '2026-03-01T09:00:00.000000001Z',
        site: 'é',
        big: '9223372036854775807',
        ratio: '0.30000000000000004',
        ok: true,
        'a b': 'x',
      },
      { ...blank, time: '2026-03-01T09:01:00Z', big: '-9007199254740993' },
      { ...blank, time: '2026-03-01T09:02:00Z', ok: false },
    ]);
  });

  test('loads points as events, finds a late one, and keeps nanoseconds apart', async () => {
    await server.write([
      `heat,site=a value=1 ${at('08:00')}`,
      `heat,site=a value=2 ${at('10:00', 1n)}`,
      `heat,site=a value=3 ${at('10:00', 2n)}`,
    ]);
    const db = inMemory();
    const heat = defineTable({
      name: 'heat',
      events: true,
      businessTime: 'timestamp',
      key: ['site', 'ns'],
      columns: { site: 'text', ns: 'bigint', value: 'double' },
    });
    const load = () =>
      historise(db, heat, server.source('heat', { cursor: 'time', nanoseconds: 'ns' }), {
        dateColumn: 'time',
      });
    expect((await load()).counts).toMatchObject({ read: 3, added: 3 });
    await server.write([`heat,site=a value=4 ${at('09:59')}`]);
    expect((await load()).counts).toMatchObject({ read: 3, added: 1, unchanged: 2 });
    expect(await read(db, heat, { on: '2026-03-01T10:00:00Z' })).toMatchObject([
      { ns: String(at('10:00', 1n)), value: 2 },
      { ns: String(at('10:00', 2n)), value: 3 },
    ]);
  });

  test('reads chosen fields of chosen points in a retention policy', async () => {
    await server.run('create retention policy "long term" on plant duration inf replication 1');
    await server.write(
      ['kept,site=a v=1,w=1 -1', 'kept,site=b v=2,w=2 2', 'kept,site=c v=3,w=3 3'],
      '&rp=long term',
    );
    const options = {
      retentionPolicy: 'long term',
      fields: ['v'],
      where: `site = 'a' or v > 2`,
      nanoseconds: 'ns',
    };
    expect(await rowsOf(server.source('kept', options))).toEqual([
      { time: '1969-12-31T23:59:59.999999Z', ns: '-1', site: 'a', v: '1' },
      { time: '1970-01-01T00:00:00.000000Z', ns: '3', site: 'c', v: '3' },
    ]);
  });

  test('gives each point once where a page ends among points of one time', async () => {
    await server.write(crowd(3000, 7));
    expect(await numbersOf(server.source('crowd'))).toEqual(upTo(21_000));
  });

  test("reads past the server's row limit, or fails where it cannot", async () => {
    const limited = await start(['max-row-limit = 10']);
    onTestFinished(limited.stop);
    await limited.write(crowd(20, 3));
    expect(await numbersOf(limited.source('crowd'))).toEqual(upTo(60));
    await limited.write(crowd(1, 30));
    expect((await failureOf(limited.source('crowd'))).message).toMatch(/max-row-limit/);
  });

  test('refuses a name that the measurement lacks', async () => {
    await server.write(['room,site=a temperature=1,note="x" 0']);
    for (const options of [
      { fields: ['temprature'] },
      { where: 'temprature > 0' },
      { where: `"temprature"::field!=2` },
    ])
      expect((await failureOf(server.source('room', options))).message).toMatch(/no field "temprature"/);
    const where = `time < now() - 1d and (site =~ /a|b=c/ or note = 'd = e') and 2 * "temperature" >= 2`;
    expect(await rowsOf(server.source('room', { where }))).toHaveLength(1);
  });

  test('explains what cannot be read', async () => {
    await server.write(['mixed v=1i 0', `mixed v="a" ${at('09:00')}`, 'twice,v=a v=1 0']);
    expect((await failureOf(server.source('mixed'))).message).toMatch(/"v" has several types/);
    expect((await failureOf(server.source('twice'))).code).toBe('DUPLICATE_COLUMN');
    expect((await failureOf(server.source('no_such'))).message).toMatch(/not found/);
    expect((await failureOf(server.source('twice', { database: 'no_such' }))).message).toMatch(/not found/);
    const stranger = influxdb(server.url.replace('//', '//reader:s3cret@'), {
      database: 'plant',
      measurement: 'twice',
    });
    expect((await failureOf(stranger)).details.sourceCode).toBe('HTTP_401');
  });
});

test('an InfluxDB answer that breaks off fails the reading', async () => {
  const api = await localApi(({ response }) => void response.write('{"results":[', () => response.destroy()));
  const source = influxdb(api.origin, { database: 'a', measurement: 'b', timeoutMs: 200 });
  expect((await failureOf(source)).details.sourceCode).toBe('TIMEOUT');
});
