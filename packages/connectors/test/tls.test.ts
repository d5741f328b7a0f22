import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { postgres, rest } from '@red/connectors';
import { influxdb } from '@red/connectors/influxdb';
import { mongodb } from '@red/connectors/mongodb';
import { mysql } from '@red/connectors/mysql';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { certificateAuthority } from '../../../test/support/certificates.js';
import { hasMariadb, startLocalMariadb } from '../../../test/support/local-mariadb.js';
import { postgresBinaries, startLocalPostgres } from '../../../test/support/local-postgres.js';
import { localApi } from './local-api.js';
import { failureOf, rowsOf } from './read-remote.js';

const [authority, stranger] = [certificateAuthority(), certificateAuthority()];
const { ca } = authority;
const signed = authority.sign('server', 'IP:127.0.0.1');
afterAll(() => {
  authority.remove();
  stranger.remove();
});

const encrypting = [
  'ssl-mode=REQUIRED',
  'sslmode=require',
  'SSLMode=Required',
  'ssl_mode=required',
  'useSSL=true',
  'useSSL=true&verifyServerCertificate=false',
  'requireSSL=TRUE',
  'tls=skip-verify',
  'ssl=true&sslaccept=accept_invalid_certs',
  'sslmode=disable&ssl-mode=REQUIRED',
];
const verifyingName = [
  'ssl-mode=VERIFY_IDENTITY',
  'sslmode=verify-full',
  'sslaccept=strict',
  'ssl=true',
  'TLS=1',
  'sslmode=require&ssl-verify-server-cert=true',
];
const verifyingAuthority = [
  'sslMode=VERIFY_CA',
  'sslmode=require',
  'useSSL=true&verifyServerCertificate=true',
];

const systems = [
  {
    name: 'MySQL',
    available: hasMariadb,
    start: (tls) => startLocalMariadb(tls ? [`--ssl-cert=${signed.cert}`, `--ssl-key=${signed.key}`] : []),
    source: (url) =>
      mysql(url, {
        query: `select if(variable_value = '', 'false', 'true') as tls
                from information_schema.session_status where variable_name = 'ssl_cipher'`,
      }),
  },
  {
    name: 'Postgres',
    available: postgresBinaries() !== undefined,
    start: (tls) =>
      startLocalPostgres(
        postgresBinaries(),
        tls ? ['ssl=on', `ssl_cert_file=${signed.cert}`, `ssl_key_file=${signed.key}`] : [],
      ),
    source: (url) =>
      postgres(url, { query: 'select ssl as tls from pg_stat_ssl where pid = pg_backend_pid()' }),
  },
];

for (const { name, available, start, source } of systems)
  describe.skipIf(!available)(`TLS to a ${name} server`, () => {
    let [secure, open] = [];
    beforeAll(async () => {
      [secure, open] = await Promise.all([start(true), start(false)]);
    });
    afterAll(() => Promise.all([secure?.stop(), open?.stop()]));
    const outcome = (url, parameters) =>
      rowsOf(source(`${url}?${parameters}`)).then(
        ([{ tls }]) => (tls === 'true' ? 'encrypted' : 'plain'),
        ({ code }) => code,
      );
    const underAnotherName = () => secure.url.replace('127.0.0.1', 'localhost');

    test.each(encrypting)('%s is encrypted, or fails', async (parameters) => {
      expect(await outcome(secure.url, parameters)).toBe('encrypted');
      expect(await outcome(open.url, parameters)).toBe('SOURCE_FAILED');
    });

    test.each(verifyingName)("%s verifies the server's authority and name", async (parameters) => {
      expect(await outcome(secure.url, `${parameters}&ssl-ca=${ca}`)).toBe('encrypted');
      expect(await outcome(underAnotherName(), `${parameters}&ssl-ca=${ca}`)).toBe('SOURCE_FAILED');
      expect(await outcome(secure.url, `${parameters}&ssl-ca=${stranger.ca}`)).toBe('SOURCE_FAILED');
      expect(await outcome(secure.url, parameters)).toBe('SOURCE_FAILED');
      expect(await outcome(open.url, parameters)).toBe('SOURCE_FAILED');
    });

    test.each(verifyingAuthority)('%s verifies the authority that is named', async (parameters) => {
      expect(await outcome(underAnotherName(), `${parameters}&sslrootcert=${ca}`)).toBe('encrypted');
      expect(await outcome(secure.url, `${parameters}&sslrootcert=${stranger.ca}`)).toBe('SOURCE_FAILED');
    });

    test("takes a certificate without a key for the server's authority, as Prisma does", async () => {
      expect(await outcome(secure.url, `sslaccept=strict&sslcert=${ca}`)).toBe('encrypted');
      expect(await outcome(open.url, `sslcert=${ca}`)).toBe('SOURCE_FAILED');
    });

    test('goes without TLS only where the URL allows it', async () => {
      expect(await outcome(secure.url, 'ssl-mode=PREFERRED')).toBe('encrypted');
      expect(await outcome(open.url, 'ssl-mode=PREFERRED')).toBe('plain');
      expect(await outcome(secure.url, 'ssl-mode=DISABLED')).toBe('plain');
      expect(await outcome(secure.url, 'useSSL=false&verifyServerCertificate=false')).toBe('plain');
    });

    test.each([
      ['sslmode=s3cret', /value of the TLS parameter "sslmode"/],
      ['ssl=', /value of the TLS parameter "ssl"/],
      ['sslmod=require', /"sslmod" is not known/],
      ['enabledTLSProtocols=TLSv1.3', /"enabledTLSProtocols" is not known/],
      ['a=b?sslmode=require', /not set apart/],
      ['sslrootcert=/no/such.pem', /"\/no\/such.pem" of sslrootcert cannot be read/],
    ])('refuses %s', async (parameters, message) => {
      expect(await failureOf(source(`${open.url}?${parameters}`))).toMatchObject({
        code: 'INVALID_OPTIONS',
        message: expect.stringMatching(message),
      });
    });

    if (name === 'MySQL')
      test("holds mysql2's own options to the same rules", async () => {
        const json = (ssl) => `ssl=${encodeURIComponent(JSON.stringify(ssl))}`;
        const pem = readFileSync(ca, 'utf8');
        expect(await outcome(secure.url, json({ rejectUnauthorized: false }))).toBe('encrypted');
        expect(await outcome(secure.url, json({ ca: pem }))).toBe('encrypted');
        expect(await outcome(secure.url, json({ rejectUnauthorized: true }))).toBe('SOURCE_FAILED');
        expect(await outcome(secure.url, `${json({})}&sslmode=require`)).toBe('SOURCE_FAILED');
        expect(await outcome(secure.url, json({ verifyIdentiy: true }))).toBe('INVALID_OPTIONS');
        expect(await outcome(open.url, 'ssl=Amazon%20RDS')).toBe('SOURCE_FAILED');
        expect(await rowsOf(source({ uri: secure.url, ssl: { ca: pem, verifyIdentity: true } }))).toEqual([
          { tls: 'true' },
        ]);
        for (const target of [
          { uri: `${open.url}?ssl-mode=REQUIRED` },
          { uri: open.url, sslMode: 'REQUIRED' },
        ])
          expect((await failureOf(source(target))).message).toMatch(/does not support secure connection/);
      });
  });

test.skipIf(!hasMariadb)(
  "a MySQL server's address is not verified by a certificate for localhost",
  async () => {
    const { cert, key } = authority.sign('localhost', 'DNS:localhost');
    const server = await startLocalMariadb([`--ssl-cert=${cert}`, `--ssl-key=${key}`]);
    onTestFinished(() => server.stop());
    const source = (url) => mysql(`${url}?sslmode=verify-full&ssl-ca=${ca}`, { query: 'select 1 as one' });
    expect(await rowsOf(source(server.url.replace('127.0.0.1', 'localhost')))).toEqual([{ one: '1' }]);
    expect((await failureOf(source(server.url))).code).toBe('SOURCE_FAILED');
  },
);

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections?.();
  });
  return `127.0.0.1:${server.address().port}`;
}

const httpsServer = (answer) =>
  listening(createServer({ cert: readFileSync(signed.cert), key: readFileSync(signed.key) }, answer));

test('a MongoDB URL that names an authority begins with a TLS handshake', async () => {
  const server = createTcpServer((socket) => socket.on('error', () => {}));
  const url = `mongodb://${await listening(server)}/shop`;
  const stop = new AbortController();
  const failed = failureOf(mongodb(`${url}?tlsCAFile=${ca}`, { collection: 'orders', signal: stop.signal }));
  const [socket] = await once(server, 'connection');
  const [bytes] = await once(socket, 'data');
  stop.abort();
  socket.destroy();
  await failed;
  expect([...bytes.subarray(0, 2)]).toEqual([0x16, 0x03]);
  const misspelt = await failureOf(mongodb(`${url}?sslmode=require`, { collection: 'orders' }));
  expect(misspelt.details.sourceCode).toBe('MongoParseError');
});

test('an InfluxDB URL gets the TLS that its parameters ask for', async () => {
  const failure = async (url) =>
    (await failureOf(influxdb(url, { database: 'a', measurement: 'b' }))).message;
  const secure = await httpsServer((_, response) => response.end('{"results": [{}]}'));
  expect(await failure(`http://${secure}?ssl=true&sslrootcert=${ca}`)).toMatch(/it was not found/);
  expect(await failure(`https://${secure}?sslrootcert=${ca}`)).toMatch(/it was not found/);
  expect(await failure(`https://${secure}?sslmode=require`)).toMatch(/UNABLE_TO_VERIFY/);
  const open = await localApi(() => ({ results: [{}] }));
  expect(await failure(`${open.origin}?ssl=true`)).toMatch(/EPROTO|WRONG_VERSION/);
  expect(open.requests).toEqual([]);
});

test('a REST read that began with https never goes on with http', async () => {
  const open = await localApi(() => [{ id: 9 }]);
  const host = await httpsServer(({ url }, response) => {
    if (url === '/moved') response.writeHead(302, { location: open.origin });
    if (url === '/linked') response.setHeader('link', `<${open.origin}>; rel=next`);
    if (url === '/proxied') response.setHeader('link', `<http://${host}/last>; rel=next`);
    response.end(JSON.stringify([{ url }]));
  });
  expect((await failureOf(rest(`https://${host}/last`))).details.attempts).toBe(1);

  // fetch cannot be given an authority once the process runs.
  vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0');
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await rowsOf(rest(`https://${host}/proxied`))).toEqual([{ url: '/proxied' }, { url: '/last' }]);
  for (const path of ['moved', 'linked'])
    expect((await failureOf(rest(`https://${host}/${path}`, { otherOrigins: [open.origin] }))).code).toBe(
      'OTHER_ORIGIN',
    );
  expect(open.requests).toEqual([]);
});
