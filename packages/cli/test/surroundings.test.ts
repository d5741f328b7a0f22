import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { serverUrl } from '../../../test/support/adapters.js';
import { shell } from './shell.js';

test.each([
  ...['show t', 'history t 1', 'diff t --from 2026-03-01', 'runs', 'rejects', 'verify', 'status', 'report'],
  ...[
    'grants',
    'grant r --table t',
    'revoke r --table t',
    'export-subject t 1',
    'erase t 1 --yes',
    'reverse 1 --yes',
  ],
])('red %s creates no database, in the default folder or a mistyped one', async (command) => {
  const { red, cwd } = shell({}, {});
  for (const place of ['', '--db typo', '--db .'])
    expect(await red(`${command} ${place}`)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('no RED database'),
    });
  expect(readdirSync(cwd)).toEqual([]);
});

test('a server that cannot be reached is exit code 4, in one line without the password', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  const { code, both } = await shell(
    {},
    { env: { DATABASE_URL: `postgres://me:hunter2@127.0.0.1:${port}/db` } },
  ).red('runs');
  expect([code, both]).toEqual([
    4,
    expect.stringMatching(/^error CONNECTION_FAILED: .*named by DATABASE_URL\.\n$/),
  ]);
  expect(both).not.toContain('hunter2');
});

test.skipIf(!serverUrl)('a database that the server lacks is exit code 4', async () => {
  const url = Object.assign(new URL(serverUrl), { pathname: '/no_such_database' });
  expect((await shell({}, {}).red(`runs --db ${url}`)).code).toBe(4);
});

test.each([
  '--db mysql://me:hunter2@host.invalid/db',
  '--db me:hunter2@host.invalid/db',
  '--db "host=host.invalid password=hunter2"',
  '--db postgres://me:x@hunter2@host.invalid/db',
  '--db postgres://me:1/hunter2@host.invalid/db',
  '--bd=postgres://me:hunter2@host.invalid/db',
  '--format postgres://host.invalid/db?password=hunter2',
])('%s is refused without showing the password or making a folder', async (flag) => {
  const { red, cwd } = shell({ 'a.csv': 'id\n1\n' }, {});
  const { code, both } = await red(`load a.csv --table t --key id ${flag}`);
  expect([code, readdirSync(cwd)]).toEqual([2, ['a.csv']]);
  expect(both).not.toContain('hunter2');
});

test.each([
  ['a syntax error', 'const a = 1;\nconst b = ;', /red.config.ts, near line 2: .*Unexpected token/],
  [
    'an unknown name',
    'const a = 1;\n\nexport default defineWarehous({});',
    /red.config.ts.*: defineWarehous is not defined/,
  ],
  [
    'a missing package',
    "import x from 'no-such-package';\nexport default x;",
    /Cannot find module 'no-such-package'/,
  ],
  [
    'a wrong definition',
    "import { defineTable } from '@red/core';\ndefineTable({ name: 't', key: ['no'], columns: {} });",
    /line 2: The definition of table "t"/,
  ],
  ['no default export', 'export const a = 1;', /export default defineWarehouse/],
  ['an error with a password', "throw new Error('Cannot reach postgres://me:hunter2@db');", /me:\*\*\*@db/],
])('a configuration with %s gets one line', async (_, config, message) => {
  const { code, both } = await shell({ 'red.config.ts': config }).red('plan');
  expect([code, both]).toEqual([2, expect.stringMatching(/^error INVALID_CONFIG: .*\n$/)]);
  expect(both).toMatch(message);
});

test('a broken configuration does not stop reading, or a command with --no-config', async () => {
  const { red, done, json } = shell({ 'red.config.ts': 'broken(', 'a.csv': 'id\n1\n' });
  expect((await red('load a.csv --table t --key id')).code).toBe(2);
  await done('load a.csv --table t --key id --no-config');
  expect(await json('show t')).toEqual([{ id: '1' }]);
});

test('a file that cannot be written gets one line', async () => {
  const { code, both } = await shell().red('report --out no/such/folder.html');
  expect([code, both]).toEqual([1, expect.stringMatching(/^error ENOENT.*\n$/)]);
});
