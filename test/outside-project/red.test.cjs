// Jest runs this in the outside project, with its default configuration.

const { readdirSync, readFileSync } = require('node:fs');
const { PassThrough } = require('node:stream');
const { setTimeout } = require('node:timers/promises');
const { connect, defineTable, inMemory } = require('@red/core');
const { historise, read } = require('@red/historisation');
const { loadEverySource } = require('./load-every-source.cjs');

const { SERVER_URL: url, PREFIX: prefix } = process.env;
const shop = { id: 1, place: 'POINT(3 4)' };

test.each(readdirSync('node_modules/@red'))('@red/%s can be required', (name) => {
  expect(Object.keys(require(`@red/${name}`))).not.toEqual([]);
});

test('loads in memory', async () => {
  expect(await loadEverySource(inMemory(), { geometry: true })).toStrictEqual(
    Array(4).fill({ id: 1, place: { type: 'Point', coordinates: [3, 4] } }),
  );
});

(url ? test : test.skip)(
  'loads on a server',
  async () => {
    const db = await connect(url, { prefix });
    expect(await loadEverySource(db, { url })).toStrictEqual(Array(5).fill(shop));
    await db.close();
  },
  120_000,
);

test('loads in a folder', async () => {
  const db = await require('@red/embedded').openEmbedded('warehouse');
  expect(await loadEverySource(db, {})).toStrictEqual(Array(4).fill(shop));
  await db.close();
}, 120_000);

test('runs the command', async () => {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const io = { stdin, stdout, stderr, env: {}, cwd: process.cwd(), database: inMemory() };
  const red = (line) => require('@red/cli').main(line.split(' '), io);
  for (const line of ['load shop.csv --table shop --key id', 'show shop', 'report --out report.html'])
    expect(await red(line)).toBe(0);
  expect(String(stdout.read())).toContain('POINT(3 4)');
}, 120_000);

// Node's own modules, and so `fs.stat`, `fetch` and `structuredClone`, make their objects outside Jest's sandbox.
describe("objects from outside Jest's sandbox", () => {
  const columns = { id: 'integer', region: 'text', at: 'timestamp', more: 'json' };
  const visit = defineTable({ name: 'visit', key: ['id'], columns, rowsBy: ['region'] });

  test('are taken as rows and as options', async () => {
    const db = inMemory();
    const at = structuredClone(new Date('2026-03-01T10:00:00Z'));
    await historise(db, visit, structuredClone([{ id: 1, region: 'North', at, more: { at } }]));
    const knownAt = structuredClone(new Date(Date.now() + 1));
    await setTimeout(5);
    expect(await read(db, visit, { where: { at }, knownAt })).toStrictEqual([
      {
        id: 1,
        region: 'North',
        at: expect.stringMatching(/^2026-03-01T10:00:00/),
        more: { at: at.toJSON() },
      },
    ]);
  });

  test('are known as errors', async () => {
    const { defineWarehouse, runJobs } = require('@red/automation');
    const warehouse = defineWarehouse({
      tables: [],
      jobs: { fail: { run: () => readFileSync('missing'), retries: 0 } },
    });
    const { jobs } = await runJobs(inMemory(), warehouse, { jobs: ['fail'] });
    expect(jobs[0].error.message).toMatch(/failed with Error.*ENOENT/);
  });

  test('do not make a repeated grant or definition look new', async () => {
    const { codeCategory } = require('@red/registry');
    const { grant } = require('@red/security-views');
    const db = inMemory();
    await historise(db, visit, [{ id: 1, region: 'North', at: null, more: null }]);
    const terms = { role: 'planner', table: visit, rows: { region: ['North'] } };
    const first = await grant(db, terms);
    expect(await grant(db, terms)).toStrictEqual(first);

    const country = { name: 'country', codes: [{ code: 'AT', name: 'Austria' }] };
    const changes = await (await codeCategory(db, country)).history();
    expect(await (await codeCategory(db, country)).history()).toStrictEqual(changes);
  });
});
