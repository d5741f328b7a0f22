import { inspect } from 'node:util';
import { postgres } from '@red/connectors';
import { connect } from '@red/core';
import { raw } from '@red/core/internal';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ownerUrl, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { certificateAuthority } from '../../../test/support/certificates.js';
import { runOn } from '../../../test/support/citus-database.js';
import { postgresBinaries, startLocalPostgres } from '../../../test/support/local-postgres.js';

const withParameters = (url, parameters) => `${url}${url.includes('?') ? '&' : '?'}${parameters}`;

async function selected(url, parameters, expression) {
  const db = await connect(withParameters(url, parameters), { prefix: uniquePrefix(), create: 'on apply' });
  try {
    return (await db.query(raw(`select ${expression} as value`)))[0].value;
  } finally {
    await db.close();
  }
}

describe.runIf(serverUrl)("a URL with another client's parameters", () => {
  test.each([
    'pgbouncer=true',
    'schema=public',
    'pgbouncer=true&schema=shop&connection_limit=1&pool_timeout=20',
    'keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5&tcp_user_timeout=1000',
    'keepalives=0&gssencmode=disable&sslcompression=0&client_encoding=LATIN1',
  ])('connects with %s, also through a pooler', async (parameters) => {
    for (const url of [serverUrl, ownerUrl]) expect(await selected(url, parameters, 'chr(26085)')).toBe('日');
  });

  test("passes the server's settings on", async () => {
    const parameters = 'pgbouncer=false&application_name=a%26b&options=-c%20work_mem%3D7MB';
    const settings = `current_setting('application_name') || ' ' || current_setting('work_mem')`;
    expect(await selected(serverUrl, parameters, settings)).toBe('a&b 7MB');
  });

  test('looks for tables in its schema, in your own SQL and as a source', async () => {
    const schema = `My ${uniquePrefix()}`;
    await runOn(serverUrl, `create schema "${schema}"; create table "${schema}".item as select 'here' as id`);
    const parameters = `schema=${encodeURIComponent(schema)}`;
    expect(await selected(serverUrl, parameters, '(select id from item)')).toBe('here');
    const rows = [];
    for await (const row of postgres(withParameters(serverUrl, `${parameters}&pgbouncer=true`), {
      table: 'item',
    }))
      rows.push(row);
    expect(rows).toEqual([{ id: 'here' }]);
  });
});

test.each([
  ['sslrootcert=/no/such.pem', '"/no/such.pem" of sslrootcert'],
  ['sslmode=verify-full&sslcert=/no/client.crt', '"/no/client.crt" of sslcert'],
  ['gssencmode=require', '"gssencmode"'],
  ['connection_limit=0', '"connection_limit"'],
  ['service=shop', '"service"'],
])('a URL with %s is refused, and the message names the cause', async (parameters, cause) => {
  const error = await connect(`postgres://me:secret@127.0.0.1:1/db?${parameters}`).catch((error) => error);
  expect(error).toMatchObject({ code: 'INVALID_OPTIONS', message: expect.stringContaining(cause) });
  expect(inspect(error)).not.toContain('secret');
});

describe.runIf(postgresBinaries())('a URL that demands TLS', () => {
  let [authority, stranger, secure, plain] = [];
  beforeAll(async () => {
    [authority, stranger] = [certificateAuthority(), certificateAuthority()];
    const { cert, key } = authority.sign('server', 'IP:127.0.0.1');
    secure = await startLocalPostgres(postgresBinaries(), [
      'ssl=on',
      `ssl_cert_file=${cert}`,
      `ssl_key_file=${key}`,
    ]);
    plain = await startLocalPostgres(postgresBinaries());
  });
  afterAll(async () => {
    await Promise.all([secure?.stop(), plain?.stop()]);
    for (const each of [authority, stranger]) each?.remove();
  });
  const outcome = (url, parameters) =>
    selected(url, parameters, '(select ssl from pg_stat_ssl where pid = pg_backend_pid())').then(
      (ssl) => (ssl === 't' ? 'encrypted' : 'plain'),
      ({ code, message }) => (message.startsWith('No TLS connection') ? code : message),
    );

  test.each(['sslmode=require', 'ssl-mode=REQUIRED', 'requiressl=1', 'sslaccept=accept_invalid_certs'])(
    'gets it with %s, or fails',
    async (parameters) => {
      expect(await outcome(secure.url, parameters)).toBe('encrypted');
      expect(await outcome(plain.url, parameters)).toBe('CONNECTION_FAILED');
    },
  );

  test("checks the server's authority and name", async () => {
    const elsewhere = secure.url.replace('127.0.0.1', 'localhost');
    const [own, other] = [authority, stranger].map(({ ca }) => `sslrootcert=${ca}`);
    expect(await outcome(secure.url, `sslmode=verify-full&${own}`)).toBe('encrypted');
    expect(await outcome(elsewhere, `sslmode=verify-ca&${own}`)).toBe('encrypted');
    expect(await outcome(elsewhere, `sslmode=verify-full&${own}`)).toBe('CONNECTION_FAILED');
    expect(await outcome(secure.url, `sslmode=verify-ca&${other}`)).toBe('CONNECTION_FAILED');
    expect(await outcome(secure.url, 'sslmode=verify-full')).toBe('CONNECTION_FAILED');
  });
});
