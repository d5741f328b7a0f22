import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { build, transform } from 'esbuild';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { publint } from 'publint';
import { beforeAll, describe, expect, test } from 'vitest';
import { writeXlsx } from '../packages/connectors/test/write-xlsx.js';
import { scratchFolder, serverUrl, uniquePrefix } from './support/adapters.js';
import { root, runNode } from './support/child-process.js';

// An outside project installs RED as its users do. `npm run test:packed` runs this file. `npm run test:install` adds
// the install from git, which takes the last commit and installs and builds the whole project again.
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
    const image = name === 'embedded' ? ['image/red-pglite-0.6.br'] : [];
    const others = tarball().files.filter(({ path }) => !built.test(path));
    expect(others.map(({ path }) => path).sort()).toEqual(['LICENSE', 'README.md', ...image, 'package.json']);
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

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

/** Installs into a new project, whose registry for the scope @red has nothing and notes what it is asked for. */
async function install(...command) {
  const asked = [];
  const registry = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(404).end();
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  const cwd = folderWith({
    'package.json': '{ "name": "outside", "private": true }',
    '.npmrc': `@red:registry=http://127.0.0.1:${registry.address().port}/\nupdate-notifier=false\n`,
    'stock.csv': 'sku,units\ntea,12\n',
    'program.mts': program,
    'program.cts': program,
  });
  await run(cwd, ...command, '--prefer-offline').finally(() => registry.close());
  return { cwd, asked };
}

const withServer = () => ({ ...env, SERVER_URL: serverUrl ?? '', PREFIX: uniquePrefix() });

/** As `esbuild --bundle --platform=node`, into a folder with these files. It has node_modules only if some are external. */
async function bundleOf(cwd, entry, format, { files = {}, external = [] } = {}) {
  const folder = folderWith(files);
  if (external.length > 0) symlinkSync(join(cwd, 'node_modules'), join(folder, 'node_modules'), 'junction');
  const outfile = join(folder, format === 'esm' ? 'bundle.mjs' : 'bundle.cjs');
  const options = { bundle: true, platform: 'node', metafile: true, logLevel: 'silent' } as const;
  const { metafile } = await build({
    ...options,
    absWorkingDir: cwd,
    entryPoints: [entry],
    format,
    external,
    outfile,
  });
  return {
    text: readFileSync(outfile, 'utf8'),
    files: Object.entries(Object.values(metafile.outputs)[0].inputs).flatMap(([file, { bytesInOutput }]) =>
      bytesInOutput > 0 ? [file] : [],
    ),
    run: () => runNode([outfile], { cwd: folder, env: withServer() }),
  };
}

const npmInstall = (...sources) => install('npm', 'install', '--no-audit', '--no-fund', ...sources);
const paths = () => tarballs.map(({ path }) => path);
const programOutput = "[ { sku: 'tea', units: 12 } ] 1 true\n";

const installs = {
  tarballs: () => npmInstall('@types/node@20', ...paths()),
  ...(everything && { git: () => npmInstall('@types/node@20', `git+${pathToFileURL(root)}`) }),
};

describe.each(Object.keys(installs))('a project that installed from %s', (source) => {
  let [cwd, asked] = ['', []];

  beforeAll(async () => {
    ({ cwd, asked } = await installs[source]());
  }, 900_000);

  test('has asked no registry for a package of RED', () => {
    expect(asked).toEqual([]);
  });

  test('runs a load from ESM and CommonJS, whose types pass a strict check of the libraries too', async () => {
    const flags = '--strict --module node16 --target es2023 --lib esnext,dom --types node'.split(' ');
    const check = runNode([tool('typescript/bin/tsc'), ...flags, 'program.mts', 'program.cts'], { cwd });
    expect(await check.catch((error) => error.stdout)).toBe('');
    for (const file of ['program.mjs', 'program.cjs'])
      expect(await run(cwd, process.execPath, file)).toBe(programOutput);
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

  describe('with its tools', () => {
    const shop = { id: 1, place: 'POINT(3 4)' };
    const shopFiles = {
      'shop.csv': 'id,place\n1,POINT(3 4)\n',
      'shop.json': JSON.stringify([shop]),
      'shop.parquet': Buffer.from(
        parquetWriteBuffer({
          columnData: Object.entries(shop).map(([name, value]) => ({ name, data: [value] })),
        }),
      ),
      'shop.xlsx': writeXlsx({ shop: [Object.keys(shop), Object.values(shop)] }),
    };

    beforeAll(async () => {
      for (const folder of [join(root, 'test/outside-project'), folderWith(shopFiles)])
        cpSync(folder, cwd, { recursive: true });
      for (const name of ['load-every-source', 'application']) {
        const text = readFileSync(join(cwd, `${name}.mjs`), 'utf8').replaceAll('.mjs', '.cjs');
        writeFileSync(join(cwd, `${name}.cjs`), (await transform(text, { format: 'cjs' })).code);
      }
    });

    const bundle = (entry, format) => bundleOf(cwd, entry, format, { files: shopFiles });

    test('has none of the optional peers, which Jest and the bundles must do without', () => {
      const peers = packages.flatMap((name) => Object.keys(manifest(name).peerDependencies ?? {}));
      const others = peers.filter((name) => !name.startsWith('@red/'));
      expect(others).toContain('pg-copy-streams');
      expect(others.filter((name) => existsSync(join(cwd, 'node_modules', name)))).toEqual([]);
    });

    test('passes its tests in Jest, as CommonJS and without flags', async () => {
      const args = [tool('jest/bin/jest.js'), '--json'];
      const output = await runNode(args, { cwd, env: withServer() }).catch(
        (error) => error.stdout || error.stderr,
      );
      expect(output).toMatch(/^\{/);
      const { testResults, numPassedTests, success } = JSON.parse(output);
      expect(testResults.map(({ message }) => message)).toEqual(['']);
      expect(success).toBe(true);
      expect(numPassedTests).toBeGreaterThan(packages.length);
    });

    test.each([
      ['application.mjs', 'esm'],
      ['application.mjs', 'cjs'],
      ['application.cjs', 'cjs'],
    ])('runs %s as a bundle in %s, without node_modules', async (entry, format) => {
      expect(JSON.parse(await (await bundle(entry, format)).run())).toEqual({
        inMemoryRows: Array(4).fill({ id: 1, place: { type: 'Point', coordinates: [3, 4] } }),
        serverRows: Array(serverUrl ? 5 : 0).fill(shop),
        isWhole: true,
      });
    });

    test('opens a folder from a bundle that leaves @red/embedded out', async () => {
      writeFileSync(
        join(cwd, 'folder.mjs'),
        `import { openEmbedded } from '@red/embedded';
         import { loadEverySource } from './load-every-source.mjs';
         console.log(JSON.stringify(await loadEverySource(await openEmbedded('warehouse'), {})));`,
      );
      const { run } = await bundleOf(cwd, 'folder.mjs', 'esm', {
        files: shopFiles,
        external: ['@red/embedded'],
      });
      expect(JSON.parse(await run())).toEqual(Array(4).fill(shop));
    });

    test.each(['surrogate-keys', 'registry'])(
      'bundles the keys of @red/%s without the rest',
      async (name) => {
        writeFileSync(
          join(cwd, 'keys.mjs'),
          `import { connect, inMemory } from '@red/core';
         import { keyDomain } from '@red/${name}';
         const { SERVER_URL: url, PREFIX: prefix } = process.env;
         for (const db of [inMemory(), url ? await connect(url, { prefix }) : inMemory()])
           console.log(await (await keyDomain(db, { name: 'product' })).resolve('A-1'));`,
        );
        const [keys, whole] = await Promise.all([
          bundle('keys.mjs', 'esm'),
          bundle('application.mjs', 'esm'),
        ]);
        expect(await keys.run()).toBe('1\n1\n');

        const own = keys.files.flatMap((file) => /([^/]+)\/dist\//.exec(file)?.[1] ?? []);
        expect(new Set(own.filter((each) => packages.includes(each)))).toEqual(
          new Set(['core', 'surrogate-keys']),
        );
        // Core and the keys hold more than a key domain needs. The whole bundle shows that each sign is a real one.
        const signs = ['toEwkb', 'parseGeometry', 'parseUuid', 'defineTable', 'Redactor', 'opentelemetry'];
        expect(signs.filter((sign) => whole.text.includes(sign))).toEqual(signs);
        expect(signs.filter((sign) => keys.text.includes(sign))).toEqual([]);
      },
    );
  });
});

describe('a project that installed the tarballs and node-postgres with pnpm', () => {
  let [cwd, asked] = ['', []];
  const peers = ['pg', 'pg-copy-streams'];

  beforeAll(async () => {
    ({ cwd, asked } = await install(
      process.execPath,
      tool('pnpm/bin/pnpm.cjs'),
      'add',
      ...paths(),
      ...peers,
    ));
    cpSync(join(root, 'test/outside-project'), cwd, { recursive: true });
  }, 900_000);

  test('has asked no registry for a package of RED', () => {
    expect(asked).toEqual([]);
  });

  test.each([
    ['program.mjs', 'esm'],
    ['program.cjs', 'cjs'],
  ])('runs %s', async (file, format) => {
    writeFileSync(join(cwd, file), (await transform(program, { loader: 'ts', format })).code);
    expect(await run(cwd, process.execPath, file)).toBe(programOutput);
  });

  test('has the red command', async () => {
    const load = 'load stock.csv --table stock --key sku --dry-run --format json'.split(' ');
    expect(JSON.parse(await run(cwd, join(cwd, 'node_modules/.bin/red'), ...load)).counts.added).toBe(1);
  });

  test.runIf(serverUrl)('loads by COPY through a pool, also from bundles', async () => {
    const entry = 'on-node-postgres.mjs';
    const outputs = [
      await runNode([entry], { cwd, env: withServer() }),
      await (await bundleOf(cwd, entry, 'cjs')).run(),
      await (await bundleOf(cwd, entry, 'esm', { external: peers })).run(),
    ];
    expect(outputs).toEqual(Array(3).fill('2000 true\n'));
  });

  test.runIf(serverUrl)('loads without COPY from an ESM bundle that holds pg-copy-streams', async () => {
    const { run } = await bundleOf(cwd, 'on-node-postgres.mjs', 'esm', { external: ['pg'] });
    expect(await run()).toBe('2000 false\n');
  });
});

test('@red/registry needs no other package of RED than core and the keys', () => {
  const needs = (name) =>
    Object.keys(manifest(name).peerDependencies ?? {})
      .filter((each) => each.startsWith('@red/'))
      .flatMap((each) => [each, ...needs(each.slice(5))]);
  expect(new Set(needs('registry'))).toEqual(new Set(['@red/core', '@red/surrogate-keys']));
});
