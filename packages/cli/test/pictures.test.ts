import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { defineTable, inMemory } from '@red/core';
import { correct, historise, versions } from '@red/historisation';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { onServer } from '../../../test/support/adapters.js';
import { root } from '../../../test/support/child-process.js';
import { findProgram, isAvailable } from '../../../test/support/local-server.js';
import { timelineSvg } from '../src/pictures/timeline-svg.js';
import { shell } from './shell.js';

const stock = defineTable({ name: 'stock', key: ['sku'], columns: { sku: 'text', units: 'integer' } });
const day = (number) => new Date(Date.UTC(2026, 2, number)).toISOString().slice(0, 10);

/** Two deliveries, a late one between them, and a correction. */
async function story(db) {
  const load = (units, date) => historise(db, stock, [{ sku: 'tea', units }], { businessDate: day(date) });
  const runs = [await load(12, 1), await load(5, 3), await load(9, 2)];
  return [
    ...runs,
    await correct(db, stock, { row: { sku: 'tea', units: 4 }, from: day(4), to: day(5), reason: 'recount' }),
  ];
}

test('the picture in the manual is what the command draws', async () => {
  const db = inMemory();
  const stamps = ['01T06:00:04', '03T06:00:03', '04T09:12:40', '06T14:30:11'].map(
    (time) => `2026-03-${time}.000Z`,
  );
  const fixed = new Map((await story(db)).map(({ knownAt }, run) => [knownAt, stamps[run]]));
  const found = (await versions(db, stock, { sku: 'tea' }, { knownAt: 'ever' })).map((version) => ({
    ...version,
    knownFrom: fixed.get(version.knownFrom),
    knownTo: fixed.get(version.knownTo) ?? version.knownTo,
  }));
  await expect(timelineSvg(stock, { sku: 'tea' }, found)).toMatchFileSnapshot(
    join(root, 'docs/start/timeline.svg'),
  );
});

const executablePath =
  process.env.RED_TEST_CHROMIUM ?? findProgram('chromium') ?? findProgram('chromium-browser');
const hostile = `<img src=x onerror=alert(1)></title>]]>&amp;'"`;

describe.skipIf(!isAvailable('Chromium', executablePath))('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    const args = [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ];
    browser = await chromium.launch({ executablePath, args });
  });
  afterAll(() => browser?.close());

  /** Opens a file, which must need nothing else and raise no complaint. */
  async function view(folder, name, width = 1280) {
    const page = await browser.newPage({ viewport: { width, height: 900 }, offline: true });
    onTestFinished(() => page.close());
    const [url, events] = [pathToFileURL(join(folder, name)).href, []];
    page
      .on('request', (request) => events.push(request.url()))
      .on('console', (message) => events.push(message.text()));
    await page.goto(url);
    expect([events, await page.locator('img, script, parsererror').count()]).toEqual([[url], 0]);
    return page;
  }

  /** The texts that overlap another of their picture, or leave the picture or their box. */
  const misplacedTexts = (page) =>
    page.evaluate(() =>
      [...document.querySelectorAll('svg')].flatMap((svg) => {
        const texts = [...svg.querySelectorAll('text')].map((text) => ({
          text,
          box: text.getBoundingClientRect(),
        }));
        const meet = (a, b) =>
          a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
        const leaves = (a, b) => a.left < b.left || a.right > b.right || a.top < b.top || a.bottom > b.bottom;
        const frame = (text) =>
          (text.closest('.version, .node')?.querySelector('rect') ?? svg).getBoundingClientRect();
        return texts
          .filter(
            ({ text, box }) =>
              leaves(box, frame(text)) || texts.some((other) => other.text !== text && meet(box, other.box)),
          )
          .map(({ text }) => text.textContent);
      }),
    );

  test('each point of the timeline shows what was true then, as known then', async () => {
    const { done, database, cwd } = shell();
    await story(database);
    await done('history stock tea --svg tea.svg');
    const page = await view(cwd, 'tea.svg');
    async function at(date, run) {
      const [x, y] = await Promise.all(
        [day(date), `run ${run}`].map((text) => page.getByText(text, { exact: true }).boundingBox()),
      );
      const point = [x.x + x.width / 2 + 20, y.y - 10];
      return page.evaluate(
        ([x, y]) => document.elementFromPoint(x, y).closest('g').querySelector('text').textContent,
        point,
      );
    }
    const seen = [
      await at(2, 2),
      await at(2, 3),
      await at(4, 1),
      await at(4, 3),
      await at(4, 4),
      await at(5, 4),
    ];
    expect(seen).toEqual([12, 9, 12, 5, 4, 5].map((units) => `units: ${units}`));
    expect(await misplacedTexts(page)).toEqual([]);
  });

  test.each([2, 200])(
    'a timeline of %i runs with long and hostile text stays legible, and the text stays text',
    async (runs) => {
      const { red, database, write, cwd } = shell();
      const table = defineTable({
        name: hostile,
        key: ['id'],
        columns: { id: 'text', [hostile]: 'text' },
        domains: { [hostile]: {}, b: {} },
      });
      const id = 'W'.repeat(200);
      for (let run = 1; run <= runs; run++) {
        const row = { id, [hostile]: `${run}\x01\uffff${hostile}${'長'.repeat(200)}` };
        await historise(database, table, [row], {
          businessDate: day(run),
          domain: run === 1 ? 'b' : hostile,
        });
      }
      write({ 'a.svg': (await red(['history', hostile, id, '--svg'])).stdout });
      const page = await view(cwd, 'a.svg');
      expect(await page.locator('.version').count()).toBe(2 * runs - 2);
      expect(await page.locator('.version title').first().textContent()).toContain(hostile);
      expect(await misplacedTexts(page)).toEqual([]);
    },
  );

  test('the report of an empty warehouse says so', async () => {
    const { done, cwd } = shell();
    await done('report');
    expect(await (await view(cwd, 'red-report.html')).locator('#runs').innerText()).toContain(
      'Nothing has run yet',
    );
  });

  test('the report of hundreds of runs counts them all, fits a phone, and holds no value of a row', async () => {
    const { done, database, cwd } = shell();
    const table = defineTable({ name: hostile, key: ['id'], columns: { id: 'text', [hostile]: 'integer' } });
    for (let run = 1; run <= 300; run++) {
      const rows = [
        { id: 'SECRET', [hostile]: 987654321 },
        { id: 'SECRET2', [hostile]: 'SECRET' },
      ].slice(run % 100 ? 0 : 1);
      const source = Object.assign(rows, { fileName: `${hostile}${'x'.repeat(150)}_${day(run)}.csv` });
      await historise(database, table, source, { businessDate: day(run) }).catch((error) =>
        expect(error.code).toBe('DELIVERY_HELD'),
      );
    }
    await done('report --out r.html');
    const page = await view(cwd, 'r.html', 400);
    const total = (status) =>
      page
        .locator(`.chart .${status}`)
        .evaluateAll((bars) => bars.reduce((sum, bar) => sum + Number(bar.dataset.runs), 0));
    expect([await total('done'), await total('held')]).toEqual([297, 3]);
    expect(await page.locator('#rejects td').allInnerTexts()).toEqual([
      '300',
      hostile,
      hostile,
      'INVALID_VALUE',
      expect.any(String),
    ]);
    expect(await page.content()).not.toMatch(/SECRET|987654321/);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(400);
    expect(await misplacedTexts(page)).toEqual([]);
  });

  onServer('lineage', (open) => {
    test('leads from files through tables to marts', async () => {
      const database = await open();
      const config = `
        import { defineWarehouse } from '@red/automation';
        import { defineTable } from '@red/core';
        import { defineMart } from '@red/security-views';
        const shop = defineTable({ name: 'shop', key: ['id'], columns: { id: 'text' } });
        const sale = defineTable({ name: 'sale', key: ['id'], columns: { id: { type: 'text', references: 'shop' } } });
        const total = defineMart({ name: 'total', sql: 'select count(*) as n from ${database.schema('psb')}.sale', materialised: true });
        export default defineWarehouse({ tables: [shop, sale], marts: [total], sources: { shops: { table: shop, folder: 'in' } } });`;
      const files = {
        'red.config.ts': config,
        'in/s_2026-03-01.csv': 'id\n1\n',
        'in/s_2026-03-02.csv': 'id\n1\n',
      };
      const { done, cwd } = shell(files, { database });
      await done('run');
      await done('report');
      const page = await view(cwd, 'red-report.html');
      const nodes = await page
        .locator('.node text')
        .evaluateAll((texts) =>
          texts.sort((a, b) => a.getBBox().x - b.getBBox().x).map((text) => text.textContent),
        );
      expect([nodes, await page.locator('.edge').count()]).toEqual([['s_*.csv', 'shop', 'sale', 'total'], 3]);
    });
  });
});
