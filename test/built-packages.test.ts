import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import ts from 'typescript';
import { beforeAll, describe, expect, test } from 'vitest';
import { canMirror, useSourceServer } from '../packages/mirror/test/support/source.js';
import { scratchFolder } from './support/adapters.js';
import { quickStart, root, runNode } from './support/child-process.js';
import { manualPages } from './support/manual-pages.js';

// Programs run as a user's would: in a folder of their own, against the built packages.

const packages = readdirSync(join(root, 'packages'));

function project(files) {
  const folder = scratchFolder();
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

const pages = [
  'README.md',
  'CHANGELOG.md',
  ...packages.map((name) => `packages/${name}/README.md`),
  ...manualPages,
];
const programs = pages.flatMap((page) =>
  [...readFileSync(join(root, page), 'utf8').matchAll(/^```ts\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms)].map(
    ([, code, output], index) => ({ name: `${page}, example ${index + 1}`, code, output: output ?? '' }),
  ),
);

const openSource = useSourceServer();

/** The live database that the page on mirrors describes. */
function openShop(skip) {
  skip(!canMirror);
  return openSource(
    /^```sql\n(.*?)^```/ms.exec(readFileSync(join(root, 'docs/guides/mirror.md'), 'utf8'))[1],
  );
}

beforeAll(() => runNode(['--import', 'tsx', 'scripts/build.ts']), 300_000);

describe('the built packages', () => {
  test('export the same names from ESM and CommonJS', async () => {
    const program = (load) => `(async () => {
      for (const name of ${JSON.stringify(packages)}) console.log(name, Object.keys(await ${load}('@red/' + name)).sort().join());
    })()`;
    const cwd = project({ 'names.mjs': program('import'), 'names.cjs': program('require') });
    const esm = await runNode(['names.mjs'], { cwd });
    expect(esm.match(/^\S+ \w+/gm)).toHaveLength(packages.length);
    expect(await runNode(['names.cjs'], { cwd })).toBe(esm);
  });

  test('no private field overwrites an export of CommonJS', () => {
    const files = packages.flatMap((name) => {
      const dist = join(root, 'packages', name, 'dist');
      return readdirSync(dist, { recursive: true }).map((file) => join(dist, file));
    });
    const texts = files.filter((file) => file.endsWith('.cjs')).map((file) => readFileSync(file, 'utf8'));
    expect(texts.length).toBeGreaterThan(packages.length);
    expect(texts.flatMap((text) => text.match(/#\w+ = exports\.\w+ =/g) ?? [])).toEqual([]);
  });

  test('a load works from CommonJS, and its errors are known to the ESM copy', async () => {
    const cwd = project({
      'stock.csv': 'sku,units\ntea,12\n',
      'load.cjs': `
        const { csv } = require('@red/connectors');
        const { defineTable } = require('@red/core');
        const { openEmbedded } = require('@red/embedded');
        const { historise, read } = require('@red/historisation');
        const stock = defineTable({ name: 'stock', key: ['sku'], columns: { sku: 'text', units: 'integer' } });
        openEmbedded('warehouse').then(async (db) => {
          await historise(db, stock, csv('stock.csv'));
          const error = await historise(db, stock, []).catch((thrown) => thrown);
          console.log(await read(db, stock), error instanceof (await import('@red/core')).RedError);
          await db.close();
        });`,
    });
    expect(await runNode(['load.cjs'], { cwd })).toBe("[ { sku: 'tea', units: 12 } ] true\n");
  });

  test('a load from a CSV file imports only small libraries', async () => {
    const cwd = project({
      'stock.csv': 'sku,units\ntea,12\n',
      'hooks.mjs': `import { writeSync } from 'node:fs';
        export function load(url, context, next) {
          const library = /node_modules\\/([^/]+)/.exec(url)?.[1];
          if (library) writeSync(1, library + '\\n');
          return next(url, context);
        }`,
      'watch.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url);`,
      'load.mjs': `
        import { csv } from '@red/connectors';
        import { defineTable, inMemory } from '@red/core';
        import { historise } from '@red/historisation';
        const stock = defineTable({ name: 'stock', key: ['sku'], columns: { sku: 'text', units: 'integer' } });
        await historise(inMemory(), stock, csv('stock.csv'));`,
    });
    const files = (await runNode(['--import', './watch.mjs', 'load.mjs'], { cwd })).trim().split('\n');
    expect(['lru-cache', 'xxhash-wasm']).toEqual(expect.arrayContaining([...new Set(files)]));
  });

  test.each([
    ['ESM', 'mjs', 'await import'],
    ['CommonJS', 'cjs', 'require'],
  ])("the copies of libraries in %s work beside the application's own", async (_, extension, load) => {
    const cwd = project({
      [`load.${extension}`]: `(async () => {
        const { defineTable, inMemory } = ${load}('@red/core');
        const { historise, read, rejects } = ${load}('@red/historisation');
        const { z } = ${load}('zod');
        const { LosslessNumber } = ${load}('lossless-json');
        const spans = [];
        const startSpan = (name) => spans.push(name) && { isRecording: () => false };
        (${load}('@opentelemetry/api')).trace.setGlobalTracerProvider({ getTracer: () => ({ startSpan }) });
        const id = { type: 'integer', check: z.number().min(1) };
        const shop = defineTable({ name: 'shop', key: ['id'], columns: { id, place: 'geometry' } });
        const db = inMemory();
        await historise(db, shop, [{ id: new LosslessNumber('1'), place: 'POINT(3 4)' }, { id: 0, place: null }], { force: true });
        const error = await historise(db, shop, [], { force: 'yes' }).catch((thrown) => thrown);
        const rejected = (await rejects(db, shop)).length;
        console.log(JSON.stringify({ rows: await read(db, shop), rejected, spans, message: error.message }));
      })()`,
    });
    expect(JSON.parse(await runNode([`load.${extension}`], { cwd }))).toEqual({
      rows: [{ id: 1, place: { type: 'Point', coordinates: [3, 4] } }],
      rejected: 1,
      spans: ['red load'],
      message: expect.stringContaining('expected boolean, received string'),
    });
  });
});

describe('a large load', () => {
  // It prints the counts of a second load, whose fingerprints must match those that the first took without a worker.
  const program = (load) => `
    const { inMemory, defineTable } = ${load}('@red/core');
    const { historise } = ${load}('@red/historisation');
    const { sizes } = ${load}('@red/historisation/internal');
    const { setTimeout } = ${load}('node:timers/promises');
    let tasks = 0;
    const { postMessage } = MessagePort.prototype;
    MessagePort.prototype.postMessage = function (...message) { return tasks++, postMessage.apply(this, message); };
    const db = inMemory();
    const table = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', value: 'text' } });
    const lines = (value) => Array.from({ length: 50 }, (_, id) => id + ',' + (id % 10 ? 'a' : value));
    let parsed = 0;
    const source = (value, waits) => ({ repeatable: true, open: async () => ({
      header: ['id', 'value'], valueFormat: {}, dialect: 'test', checksum: () => value, close: async () => {},
      fields: (text) => (parsed++, text.split(',')),
      batches: (async function* () {
        for (const [index, line] of lines(value).entries()) {
          yield { bytes: Buffer.from(line), starts: [0], ends: [line.length], lines: [index + 1] };
          if (waits && tasks < 2) await setTimeout(10 * index);
        }
      })(),
    }) });
    await historise(db, table, source('a'), { businessDate: '2026-03-01' });
    Object.assign(sizes, { minRecordsForWorker: 0, minCoresForWorker: 0 });
    parsed = 0;
    const { counts } = await historise(db, table, source('b', process.argv[2] === 'wait'), { businessDate: '2026-03-02' });
    console.log(counts.changed, counts.unchanged, parsed, tasks > 1);`;

  test('hashes in a worker thread from ESM and CommonJS, and without one in a bundle', async () => {
    const cwd = project({
      'load.mjs': program('await import'),
      'load.cjs': `(async () => {${program('require')}})()`,
    });
    for (const name of ['load.mjs', 'load.cjs'])
      expect(await runNode([name, 'wait'], { cwd })).toBe('5 45 5 true\n');

    const { build } = await import('tsup');
    const outDir = scratchFolder();
    const options = {
      format: 'esm',
      noExternal: [/./],
      tsconfig: join(cwd, 'tsconfig.json'),
      config: false,
      silent: true,
    } as const;
    writeFileSync(options.tsconfig, '{}');
    await build({
      ...options,
      entry: [join(cwd, 'load.mjs')],
      outDir,
      target: 'node20',
      outExtension: () => ({ js: '.mjs' }),
    });
    expect(await runNode(['load.mjs'], { cwd: outDir })).toBe('5 45 5 false\n');
  });
});

describe('the built command', () => {
  const bin = join(root, 'packages/cli/bin/red.js');
  const env = { ...process.env, DATABASE_URL: '' };

  test('loads and shows in an empty folder, ends quietly on a closed pipe, and runs a new project', async () => {
    const cwd = scratchFolder();
    const red = (line) =>
      promisify(execFile)(process.execPath, [quickStart, bin, ...line.split(' ')], { cwd, env });
    const rows = Array.from({ length: 3000 }, (_, id) => ({
      id: String(id).padStart(4, '0'),
      note: 'x'.repeat(200),
    }));
    writeFileSync(
      join(cwd, 'notes.csv'),
      `id,note\n${rows.map(({ id, note }) => `${id},${note}\n`).join('')}`,
    );

    const { stderr } = await red('load notes.csv --table note --key id --date 2026-03-01');
    expect(stderr).toMatch(/^Creating a warehouse in the folder \.red\.\nRun 1 loaded/);
    expect(JSON.parse((await red('show note --on 2026-03-01 --format json')).stdout)).toEqual(rows);

    const head = red('show note');
    head.child.stdout.once('data', () => head.child.stdout.destroy());
    expect((await head).stderr).toBe('');

    await red('init');
    const worker = red('run --watch');
    worker.child.stderr.on('data', (text) => text.includes('1 changed') && worker.child.kill('SIGTERM'));
    expect((await worker).stderr).toMatch(/The worker has stopped\.\n$/);
    await expect(red('shw')).rejects.toMatchObject({ code: 2 });
  });

  test('prints its help without loading any package but commander', async () => {
    const cwd = project({
      'hooks.mjs': `export function resolve(name, context, next) {
        if (!/^(?:[./]|file:|node:|commander$)/.test(name)) throw new Error(name);
        return next(name, context);
      }`,
      'watch.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url);`,
    });
    expect(await runNode(['--import', './watch.mjs', bin, '--help'], { cwd })).toContain('Exit codes');
  });

  test('tries a load without importing libraries that have many files', async () => {
    const cwd = project({
      'stock.csv': 'sku,units\ntea,12\n',
      'hooks.mjs': `export function resolve(name, context, next) {
        if (['cli-truncate', 'string-width', 'lossless-json'].includes(name)) throw new Error(name);
        return next(name, context);
      }`,
      'watch.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url);`,
    });
    const line = 'load stock.csv --table stock --key sku --dry-run --format json'.split(' ');
    const output = await runNode(['--import', './watch.mjs', bin, ...line], { cwd, env });
    expect(JSON.parse(output).counts.added).toBe(1);
  });
});

describe('the manual', () => {
  test.for(programs)('$name prints what the page says', async ({ code, output }, { skip }) => {
    const { outputText } = ts.transpileModule(code, {
      compilerOptions: { module: 'esnext', target: 'es2023' },
    });
    const cwd = project({ 'example.mjs': outputText });
    const shop = code.includes('SHOP_URL') ? await openShop(skip) : undefined;
    const env = { ...process.env, SHOP_URL: shop?.url };
    expect(await runNode(['example.mjs'], { cwd, env })).toBe(output);
  });

  test('its examples pass a strict type check', async () => {
    const files = programs.map(({ name, code }) => [`${name.replace(/\W+/g, '-')}.mts`, code]);
    const cwd = project(Object.fromEntries(files));
    const flags = '--strict --noEmit --skipLibCheck --module nodenext --target es2023 --types node'.split(
      ' ',
    );
    const check = runNode(
      [join(root, 'node_modules/typescript/bin/tsc'), ...flags, ...files.map(([file]) => file)],
      { cwd },
    );
    expect(await check.catch((error) => error.stdout)).toBe('');
  });
});
