import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { publint } from 'publint';
import { beforeAll, describe, expect, test } from 'vitest';
import { scratchFolder, serverUrl, uniquePrefix } from './support/adapters.js';
import { root, runNode } from './support/child-process.js';

// An outside project installs RED as its users do. `npm run test:install` adds the install from git, which takes
// the last commit and installs and builds the whole project again.
const everything = import.meta.env.MODE === 'everything';

const packages = readdirSync(join(root, 'packages'));
const manifest = (name) => JSON.parse(readFileSync(join(root, 'packages', name, 'package.json'), 'utf8'));
const tool = (path) => join(root, 'node_modules', path);

// What npm tells its scripts would make the inner npm act on this project.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(?:npm_config_local_prefix|NODE_ENV|NODE_PATH)$/.test(name),
  ),
);
const run = async (cwd, program, ...args) =>
  (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;

let tarballs = [];

beforeAll(async () => {
  await runNode(['--import', 'tsx', 'scripts/build.ts']);
  const folder = scratchFolder();
  const scripts = everything ? [] : ['--ignore-scripts'];
  const packed = await run(
    root,
    'npm',
    'pack',
    '--workspaces',
    '--json',
    `--pack-destination=${folder}`,
    ...scripts,
  );
  tarballs = Object.values(JSON.parse(packed)).map((each) => ({
    ...each,
    path: join(folder, each.filename),
  }));
}, 600_000);

describe.each(packages)('the tarball of @red/%s', (name) => {
  const tarball = () => tarballs.find((each) => each.name === `@red/${name}`);

  test('holds its build, README and licence, and nothing else', () => {
    const built = /^(?:dist|bin)\/(?:.*\.(?:c?js|d\.c?ts)|LICENSES\.txt)$/;
    const others = tarball().files.filter(({ path }) => !built.test(path));
    expect(others.map(({ path }) => path).sort()).toEqual(['LICENSE', 'README.md', 'package.json']);
  });

  test('passes publint and attw', async () => {
    const { checkPackage, createPackageFromTarballData } = await import('@arethetypeswrong/core');
    const bytes = new Uint8Array(readFileSync(tarball().path));
    expect((await publint({ pack: { tarball: bytes.buffer }, level: 'warning' })).messages).toEqual([]);
    expect(await checkPackage(createPackageFromTarballData(bytes))).toMatchObject({
      types: { kind: 'included' },
      problems: [],
    });
  });
});

const program = `
  ${packages.map((name, index) => `import * as package${index} from '@red/${name}';`).join('\n')}
  import { csv } from '@red/connectors';
  import { defineTable, inMemory } from '@red/core';
  import { historise, read } from '@red/historisation';
  import { keyDomain } from '@red/registry';

  async function main() {
    const db = inMemory();
    const stock = defineTable({ name: 'stock', key: ['sku'], columns: { sku: 'text', units: 'integer' } });
    await historise(db, stock, csv('stock.csv'));
    const rows = await read(db, stock);
    // @ts-expect-error The types are there, and are not any.
    rows[0]?.price;
    const uid: number = await (await keyDomain(db, { name: 'product' })).resolve('A-1');
    const all = [${packages.map((_, index) => `package${index}`)}];
    console.log(rows, uid, all.every((each) => Object.keys(each).length > 0));
  }
  main();`;

const sources = {
  tarballs: () => tarballs.map(({ path }) => path),
  ...(everything && { git: () => [`git+${pathToFileURL(root)}`] }),
};

describe.each(Object.keys(sources))('a project that installed from %s', (source) => {
  let cwd = '';

  beforeAll(async () => {
    cwd = scratchFolder();
    const files = {
      'package.json': '{ "name": "outside", "private": true }',
      'stock.csv': 'sku,units\ntea,12\n',
      'program.mts': program,
      'program.cts': program,
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
    await run(
      cwd,
      'npm',
      'install',
      '--prefer-offline',
      '--no-audit',
      '--no-fund',
      '@types/node@20',
      ...sources[source](),
    );
  }, 900_000);

  test('runs a load from ESM and CommonJS, whose types pass a strict check of the libraries too', async () => {
    const flags = '--strict --module node16 --target es2023 --lib esnext,dom --types node'.split(' ');
    const check = runNode([tool('typescript/bin/tsc'), ...flags, 'program.mts', 'program.cts'], { cwd });
    expect(await check.catch((error) => error.stdout)).toBe('');
    for (const file of ['program.mjs', 'program.cjs'])
      expect(await run(cwd, process.execPath, file)).toBe("[ { sku: 'tea', units: 12 } ] 1 true\n");
  });

  test('has the red command', async () => {
    // Starting a folder takes seconds, so the usual run leaves that to the tests of the build.
    const place =
      serverUrl && !everything ? ['--db', serverUrl, '--prefix', uniquePrefix()] : ['--db', '.red'];
    const red = (line) => run(cwd, join(cwd, 'node_modules/.bin/red'), ...line.split(' '), ...place);
    await red('load stock.csv --table stock --key sku --date 2026-03-01');
    expect(JSON.parse(await red('show stock --format json'))).toMatchObject([{ sku: 'tea' }]);
  });

  test('gets no PGlite and no file reader with @red/registry', async () => {
    const list = 'require("@red/registry"); Object.keys(require.cache).join()';
    writeFileSync(
      join(cwd, 'hooks.mjs'),
      `import { writeSync } from 'node:fs';
       export const load = (url, context, next) => (writeSync(1, url + ','), next(url, context));`,
    );
    const watch = `(await import('node:module')).register('./hooks.mjs', '${pathToFileURL(cwd)}/');
                   await import('@red/registry')`;
    const heavy = Object.keys({
      ...manifest('embedded').dependencies,
      ...manifest('connectors').dependencies,
    })
      .filter((name) => !(name in manifest('core').dependencies))
      .concat('embedded', 'connectors');

    for (const args of [
      ['--print', list],
      ['--input-type=module', '--eval', watch],
    ]) {
      const loaded = await run(cwd, process.execPath, ...args);
      expect(loaded).toContain('/surrogate-keys/');
      expect(heavy.filter((name) => loaded.includes(`/${name}/`))).toEqual([]);
    }
  });
});

test('@red/registry needs no other package of RED than core and the keys', () => {
  const needs = (name) =>
    Object.keys(manifest(name).peerDependencies ?? {})
      .filter((each) => each.startsWith('@red/'))
      .flatMap((each) => [each, ...needs(each.slice(5))]);
  expect(new Set(needs('registry'))).toEqual(new Set(['@red/core', '@red/surrogate-keys']));
});
