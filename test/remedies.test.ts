import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { csv, datedFiles, file, inferTable, json, jsonLines } from '@red/connectors';
import { codeWording, connect, defineTable, inMemory, reword } from '@red/core';
import { openEmbedded } from '@red/embedded';
import {
  applyTable,
  backfill,
  correct,
  heldDelivery,
  historise,
  knownNow,
  read,
  rejects,
  replayRejects,
  reverse,
} from '@red/historisation';
import { codeCategory, findRuns, runLog } from '@red/registry';
import { defineTableGroup, grant, readAs } from '@red/security-views';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, onTestFinished, test } from 'vitest';
import { optionPlaces } from '../packages/cli/src/output/remedy-wording.js';
import { shell } from '../packages/cli/test/shell.js';
import { writeXlsx } from '../packages/connectors/test/write-xlsx.js';
import { writeZip } from '../packages/connectors/test/write-zip.js';
import { ownerUrl, uniquePrefix } from './support/adapters.js';

const tableWith = (columns = {}, settings = {}) =>
  defineTable({ name: 't', key: ['id'], columns: { id: 'text', v: 'text', ...columns }, ...settings });
const table = tableWith();
const plain = 'id,v\n1,a\n';
const row = { id: '1', v: 'a' };
const day = '2026-03-01';

const failure = (promise) =>
  Promise.resolve(promise).then(
    () => expect.fail('It was not refused.'),
    (error) => error,
  );
const idOf = ({ kind, name }) => (kind === 'option' ? `option ${name}` : kind);

function config(definition, more = '') {
  const text = JSON.stringify({ name: 't', key: ['id'], columns: { id: 'text', v: 'text' }, ...definition });
  return {
    'red.config.ts': `import { defineWarehouse } from '@red/automation';
      import { defineTable } from '@red/core';
      import { codeCategory } from '@red/registry';
      const t = defineTable(${text});
      export default defineWarehouse({ tables: [t], ${more} });`,
  };
}

/**
 * A load that an option puts right. `flags` are what the command must advise, with `chosen` as their value where
 * the remedy leaves that to the user. `given` has the options and flags of the first try.
 */
function loadCase({
  name = 'a.csv',
  content = plain,
  given = [{}, ''],
  flags,
  chosen,
  earlier,
  rows = [row],
  ...rest
}) {
  const target = tableWith(rest.columns, rest.settings);
  const ofLoad = [
    'force',
    'ifLoaded',
    'mode',
    'dateColumn',
    'domain',
    'unknownColumns',
    'businessDate',
    'partial',
  ];
  async function start() {
    const tools = shell({ [name]: content });
    await applyTable(tools.database, target);
    if (earlier)
      await historise(tools.database, target, csv(Buffer.from(earlier), { fileName: name }), {
        businessDate: day,
      });
    return tools;
  }
  return {
    async library(find) {
      const { database, cwd } = await start();
      const load = async (all) => {
        const part = (wanted) =>
          Object.fromEntries(Object.entries(all).filter(([key]) => ofLoad.includes(key) === wanted));
        return historise(database, target, file(join(cwd, name), part(false)), {
          businessDate: day,
          ...part(true),
        });
      };
      const { name: option, value = chosen } = find(await failure(load(given[0])));
      await load({ ...given[0], [option]: value, ...rest.also?.[0] });
      expect(await read(database, target)).toMatchObject(rows);
    },
    async command() {
      const { red, done, json } = await start();
      const line = `load ${name} --table t --date ${day} ${given[1]}`;
      expect((await red(line)).stderr).toContain(flags);
      await done(`${line} ${flags} ${rest.typed ?? chosen ?? ''} ${rest.also?.[1] ?? ''} --yes`);
      expect(await json('show t')).toMatchObject(rows);
    },
  };
}

/** A file of a folder that stops a backfill. */
function folderCase(files, says, fix, followByHand, target = table) {
  const inFolder = Object.fromEntries(Object.entries(files).map(([name, text]) => [`in/${name}`, text]));
  return {
    async library(find) {
      const { database, cwd } = shell(inFolder);
      find(await failure(datedFiles(join(cwd, 'in'))));
      await backfill(database, target, await datedFiles(join(cwd, 'in'), fix));
      expect(await read(database, target)).toEqual([row]);
    },
    async command() {
      const tools = shell(inFolder);
      const { stderr } = await tools.red('load in --table t --key id');
      expect(stderr).toContain(says);
      expect(stderr).not.toMatch(/match|dateOf|businessTime/);
      await followByHand(tools);
      expect(await tools.json('show t')).toEqual([row]);
    },
  };
}

/** An option that a table with its own validity does not take. */
function validityCase(flag) {
  const target = tableWith({}, { validity: { from: 'since', to: 'until', end: 'exclusive' } });
  const content = `id,v,since,until\n1,a,${day},\n`;
  return {
    async library(find) {
      const load = async (options) => historise(inMemory(), target, csv(Buffer.from(content)), options);
      const { name } = find(await failure(load({ dateColumn: 'since' })));
      expect((await failure(load({ [name]: 'since' }))).code).toBe('INVALID_OPTIONS');
      expect((await load({})).counts.added).toBe(1);
    },
    async command() {
      const { red, done, database } = shell({ 'a.csv': content });
      await applyTable(database, target);
      expect((await red(`load a.csv --table t ${flag} since`)).stderr).toContain(
        'neither --date-column nor --sequence-column',
      );
      await done('load a.csv --table t');
    },
  };
}

async function withTwoRuns() {
  const tools = shell();
  const first = await historise(tools.database, table, [row], { businessDate: day });
  await historise(tools.database, table, [row], { businessDate: '2026-03-02', dependsOn: [first.group] });
  return tools;
}

const bytesColumn = { name: 'v', data: [Uint8Array.of(255)], type: 'BYTE_ARRAY' };
const binaryFile = Buffer.from(
  parquetWriteBuffer({ columnData: [{ name: 'id', data: ['1'] }, bytesColumn] }),
);
const sheet = [
  ['id', 'v'],
  ['1', 'a'],
];
const farDown = `id,v\n${Array.from({ length: 1500 }, (_, index) => `${index},1.234\n`).join('')}x,"1,5"\n`;
const invalidUrl = () => Object.assign(new URL(ownerUrl), { search: 'target_session_attrs=typo' }).href;
const datedTable = tableWith({ v: 'date' });

const cases = {
  'option binary': loadCase({
    name: 'a.parquet',
    content: binaryFile,
    flags: '--binary hex',
    rows: [{ v: '\\xff' }],
  }),
  'option columns': loadCase({
    name: 'a.parquet',
    content: binaryFile,
    flags: '--columns',
    chosen: ['id'],
    columns: { v: { type: 'text', optional: true } },
    rows: [{ id: '1' }],
  }),
  'option comment': loadCase({ content: `${plain}# a remark\n`, flags: '--comment', chosen: '#' }),
  'option escape': loadCase({
    content: 'id,v\n1,"a^"b"\n',
    flags: '--escape',
    chosen: '^',
    rows: [{ v: 'a"b' }],
  }),
  'option headerRows': loadCase({
    content: 'id,w,\n,x,v\n1,b,a\n',
    columns: { x: 'text' },
    flags: '--header-rows 2',
  }),
  'option notesAndTotals': loadCase({
    content: `id,v\nSubtotal,0\n1,a\n`,
    flags: '--notes-and-totals skip',
  }),
  'option quote': loadCase({ content: 'id\tv\n1\t"a" b\n', flags: '--no-quote', rows: [{ v: '"a" b' }] }),
  'option repeatedNames': loadCase({
    content: 'id,v,v\n1,a,b\n',
    columns: { 'v 2': 'text' },
    flags: '--repeated-names number',
  }),
  'option shortRows': {
    async library(find) {
      const [db, bytes, notes] = [inMemory(), Buffer.from('id,v\n1,a\n2\n3,c\n'), []];
      await inferTable(csv(bytes), { key: ['id'], onNote: (note) => notes.push(note) });
      const { name, value } = find(notes[0]);
      await historise(db, table, csv(bytes, { [name]: value }));
      expect((await read(db, table))[1]).toEqual({ id: '2', v: null });
    },
    async command() {
      const { done, json } = shell({ 'a.csv': 'id,v\n1,a\n2\n3,c\n' });
      expect((await done('infer a.csv --key id')).stderr).toContain('--short-rows pad');
      await done('load a.csv --table t --key id --short-rows pad');
      expect((await json('show t'))[1]).toEqual({ id: '2', v: null });
    },
  },
  columnFormat: {
    async library(find) {
      const [db, priced] = [inMemory(), tableWith({ v: 'numeric' })];
      const { id: run } = await historise(db, priced, csv(Buffer.from('id,v\n1,£5\n2,6\n')));
      const { name } = find((await rejects(db, priced))[0]);
      await replayRejects(db, priced, { run, formats: { v: { [name]: '£' } } });
      expect((await read(db, priced))[0]).toEqual({ id: '1', v: '5' });
    },
    async command() {
      const { done, json, database } = shell({
        'a.csv': 'id,v\n1,£5\n2,6\n',
        'b.csv': 'id,v\n1,£7\n2,8 GBP\n',
      });
      await applyTable(database, tableWith({ v: 'numeric' }));
      const { id } = await json('load a.csv --table t');
      expect((await done('rejects')).stdout).toContain('set --column-format COLUMN.unit');
      await done(`replay ${id} --column-format v.unit=£`);
      expect(await json('show t')).toMatchObject([{ v: '5' }, { v: '6' }]);
      await done('load b.csv --table t --column-format v.unit=£ --column-format v.unit=GBP');
      expect(await json('show t')).toMatchObject([{ v: '7' }, { v: '8' }]);
    },
  },
  'option delimiter': loadCase({
    content: 'id;v\n"1";a\n',
    given: [{ delimiter: ',' }, '--delimiter ,'],
    flags: '--delimiter',
    chosen: ';',
  }),
  'option domain': loadCase({
    settings: { domains: { north: {}, south: {} } },
    flags: '--domain',
    chosen: 'north',
  }),
  'option encoding': loadCase({
    content: Buffer.from('id,v\n1,\xe9\n', 'latin1'),
    flags: '--encoding',
    chosen: 'windows-1252',
    rows: [{ v: 'é' }],
  }),
  'option entry': loadCase({
    name: 'a.zip',
    content: writeZip({ 'a.csv': plain, 'b.csv': plain }),
    flags: '--entry',
    chosen: 'b.csv',
  }),
  'option inputFormat': loadCase({
    name: 'a.zip',
    content: writeZip({ data: plain }),
    flags: '--input-format',
    chosen: 'csv',
  }),
  'option positions': loadCase({
    name: 'a.fwf',
    content: '1a\n',
    flags: '--positions',
    chosen: { id: [1, 1], v: [2, 2] },
    typed: 'id=1,v=2',
  }),
  'option spaceSeparated': loadCase({
    name: 'a.txt',
    content: 'id v\n1 a\n222 b c\n',
    flags: '--space-separated',
  }),
  'option widths': loadCase({ name: 'a.fwf', content: 'idv\n1 a\n', flags: '--widths', chosen: [2, 1] }),
  'option widthUnit': loadCase({
    name: 'a.dat',
    content: 'id v\né a\n',
    given: [{ widths: [3, 1] }, '--widths 3,1'],
    flags: '--width-unit bytes',
    rows: [{ id: 'é', v: 'a' }],
  }),
  'option footerRows': loadCase({ content: `${plain}Total,5\n`, flags: '--footer-rows 1' }),
  'option force': loadCase({ content: 'id,v\n', flags: '--force', rows: [] }),
  'option gzip': loadCase({ name: 'a.csv.gz', flags: '--no-gzip' }),
  'option header': loadCase({
    content: 'id,v,v\n1,a,b\n',
    flags: '--header',
    chosen: ['id', 'v', 'w'],
    columns: { w: { type: 'text', optional: true } },
    also: [{ skipLines: 1 }, '--skip-lines 1'],
  }),
  'option ifLoaded': loadCase({ earlier: 'id,v\n1,old\n', flags: '--if-loaded reverse' }),
  'option maxDecompressedBytes': loadCase({
    name: 'a.csv.gz',
    content: gzipSync(plain),
    given: [{ maxDecompressedBytes: 3 }, '--max-decompressed-bytes 3'],
    flags: '--max-decompressed-bytes',
    chosen: 1000,
  }),
  'option mode': loadCase({
    content: `id,v,at\n1,a,${day}\n`,
    given: [{ dateColumn: 'at' }, '--date-column at'],
    flags: '--mode delta',
  }),
  'option partial': loadCase({
    earlier: plain,
    content: 'id\n1\n',
    given: [{ mode: 'delta', businessDate: '2026-03-02' }, '--mode delta --date 2026-03-02'],
    flags: '--partial',
  }),
  'option path': loadCase({
    name: 'a.json',
    content: JSON.stringify({ items: [row] }),
    flags: '--path',
    chosen: 'items',
  }),
  'option sheet': loadCase({
    name: 'a.xlsx',
    content: writeXlsx({ North: sheet, South: sheet }),
    flags: '--sheet',
    chosen: 'South',
  }),
  'option skipLines': loadCase({ content: `x,y\n${plain}`, flags: '--skip-lines 1' }),
  'option unknownColumns': loadCase({
    content: 'id,v,w\n1,a,b\n',
    flags: '--unknown-columns add',
    rows: [{ w: 'b' }],
  }),
  'option decimalMark': loadCase({
    content: farDown,
    columns: { v: 'numeric' },
    flags: '--decimal-mark',
    chosen: '.',
    rows: Array(1500).fill({ v: '1.234' }),
  }),
  fixOption: loadCase({ given: [{ delimiter: 'ab' }, '--delimiter ab'], flags: '--delimiter', chosen: ',' }),
  fixTime: loadCase({
    given: [{ businessDate: '03/04/2026' }, '--date 03/04/2026'],
    flags: '--date',
    chosen: day,
  }),

  'option dateFormat': folderCase(
    { '03-04-2026.csv': plain },
    'set --date-format',
    { dateFormat: 'DD-MM-YYYY' },
    ({ done }) => done('load in --table t --key id --date-format DD-MM-YYYY'),
  ),
  excludeFile: folderCase(
    { [`${day}.csv`]: plain, 'notes.csv': 'x' },
    'move it out of the folder',
    { match: /^2/ },
    ({ done, cwd }) => {
      rmSync(join(cwd, 'in/notes.csv'));
      return done('load in --table t --key id');
    },
  ),
  dateFile: folderCase(
    { 'a.csv': plain },
    'load it by itself, with --date',
    { dateOf: () => day },
    ({ done }) => done(`load in/a.csv --table t --key id --date ${day}`),
  ),
  timeInNames: folderCase(
    { [`${day}_0900.csv`]: 'id,v\n1,early\n', [`${day}_1700.csv`]: plain },
    'load each by itself, the later one last',
    { businessTime: 'timestamp' },
    async ({ done }) => {
      for (const time of ['0900', '1700']) await done(`load in/${day}_${time}.csv --table t --key id`);
    },
    tableWith({}, { businessTime: 'timestamp' }),
  ),

  'option key': {
    async library(find) {
      find(await failure(inferTable([row], { name: 't', key: ['typo'] })));
      expect((await inferTable([row], { name: 't', key: ['id'] })).key).toEqual(['id']);
    },
    async command() {
      const { red, done } = shell({ 'a.csv': plain });
      expect(await red('load a.csv --table t --key typo')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('Check --key'),
      });
      await done('load a.csv --table t --key id');
    },
  },
  'option dateColumn': validityCase('--date-column'),
  'option sequenceColumn': validityCase('--sequence-column'),
  'option compareAll': {
    async library(find) {
      const options = { compareAll: true };
      delete options[find(await failure(historise(inMemory(), table, [row], options))).name];
      expect((await historise(inMemory(), table, [row], options)).counts.added).toBe(1);
    },
    async command() {
      const source = (options) =>
        config({}, `sources: { s: { table: t, source: () => [${JSON.stringify(row)}], ${options} } }`);
      const { red, done, write } = shell(source('compareAll: true'));
      expect((await red('run s')).stderr).toContain('compareAll in red.config.ts needs');
      write(source(''));
      await done('run s');
    },
  },
  'option cascade': {
    async library(find) {
      const { database } = await withTwoRuns();
      const { name, value } = find(await failure(reverse(database, 1)));
      await reverse(database, 1, { [name]: value });
      expect(await read(database, table)).toEqual([]);
    },
    async command() {
      const { red, done, json } = await withTwoRuns();
      expect((await red('reverse 1 --yes')).stderr).toContain('pass --cascade');
      await done('reverse 1 --yes --cascade');
      expect(await json('show t')).toEqual([]);
    },
  },
  'option purge': {
    async library(find) {
      const { database } = await withTwoRuns();
      await reverse(database, 2);
      const { name, value } = find(await failure(reverse(database, 2)));
      await reverse(database, 2, { [name]: value });
      expect(await findRuns(database, { status: 'reversed' })).toMatchObject([
        { purgedBy: expect.any(Number) },
      ]);
    },
    async command() {
      const { red, done } = await withTwoRuns();
      await done('reverse 2 --yes');
      expect((await red('reverse 2 --yes')).stderr).toContain('Pass --purge');
      await done('reverse 2 --yes --purge');
    },
  },
  'option reveal': {
    async library(find) {
      const db = inMemory();
      const request = { role: 'r', table: tableWith({ v: { type: 'text', sensitive: true } }) };
      await historise(db, request.table, [row]);
      const { value } = find((await grant(db, request)).warnings[0]);
      await grant(db, { ...request, reveal: [value] });
      expect(await readAs(db, 'r', request.table)).toEqual([row]);
    },
    async command() {
      const columns = { id: 'text', 'v (EUR)': { type: 'text', sensitive: true } };
      const grants = (more) => config({ columns }, `grants: [{ role: 'r', table: t }, ${more}]`);
      const { done, write } = shell(grants(''));
      for (const line of ['plan', 'apply'])
        expect((await done(line)).stderr).toContain("reveal: ['v (EUR)'] in red.config.ts");
      expect((await done('grant other --table t')).stderr).toContain("--reveal 'v (EUR)'");
      expect((await done('grant other --table t --reveal "v (EUR)"')).stderr).toBe('');
      write(grants("{ role: 'r', table: t, reveal: ['v (EUR)'] }"));
      expect((await done('apply')).stderr).not.toContain('NULL');
    },
  },
  declare: {
    async library(find) {
      const rows = [
        { id: '1', v: '5' },
        { id: '2', v: 'NA' },
      ];
      const notes = [];
      await inferTable(rows, { name: 't', key: ['id'], onNote: (note) => notes.push(note) });
      const { name, value } = find(notes[0]);
      const declared = tableWith({ v: { type: 'integer', format: { [name]: value } } });
      expect((await historise(inMemory(), declared, rows)).counts.added).toBe(2);
    },
    async command() {
      const lines = [...'123456789'].map(
        (n) => `${n},${n},0${n}/04/2026,${n},a@example.com,2026-03-01 09:30\n`,
      );
      const { done, json } = shell({ 'a.csv': `id,n,Due on,m,email,at\n${lines.join('')}10,NA,,x,,\n` });
      const flags = [
        ...['--column-format', 'n.nullMarker=NA', '--column-format', 'Due on.dateFormat=DD/MM/YYYY'],
        ...['--type', 'm=integer', '--personal', 'email', '--time-zone', 'Europe/Berlin'],
      ];
      const advice = (await done('infer a.csv --key id')).stderr.replaceAll("'", '');
      for (let at = 0; at < flags.length; at += 2) expect(advice).toContain(`${flags[at]} ${flags[at + 1]}`);
      const { stderr } = await done(['load', 'a.csv', '--table', 't', '--key', 'id', '--infer', ...flags]);
      expect(stderr.match(/Note: .*?,/g)).toEqual(['Note: "m" has 1 value that cannot be read as integer,']);
      expect((await json('show t'))[0]).toMatchObject({
        n: 1,
        'Due on': '2026-04-01',
        m: 1,
        at: '2026-03-01T08:30:00.000Z',
      });
    },
  },
  'option prefix': {
    needsServer: true,
    async library(find) {
      const prefix = uniquePrefix();
      await (await connect(ownerUrl, { prefix })).close();
      find(await failure(connect(ownerUrl, { prefix: `${prefix}x`, create: false })));
      await (await connect(ownerUrl, { prefix, create: false })).close();
    },
    async command() {
      const prefix = uniquePrefix();
      await (await connect(ownerUrl, { prefix })).close();
      const { red, done } = shell({}, { env: { DATABASE_URL: ownerUrl } });
      expect((await red(`runs --prefix ${prefix}x`)).stderr).toContain('Check its name and --prefix');
      await done(`runs --prefix ${prefix}`);
    },
  },
  setting: {
    async library(find) {
      const db = inMemory();
      await historise(db, table, [row], { businessDate: day });
      await applyTable(db, tableWith({ w: 'text' }));
      const { name, value } = find(await failure(historise(db, table, [row])));
      expect((await historise(db, tableWith({}, { [name]: value }), [row])).status).toBe('done');
    },
    async command() {
      const { red, done, write, database } = shell({ ...config({}), 'a.csv': plain });
      await done(`load a.csv --table t --date ${day}`);
      await applyTable(database, tableWith({ w: 'text' }));
      expect((await red('load a.csv --table t')).stderr).toContain('set revision: 2 in red.config.ts');
      write(config({ revision: 2 }));
      await done('load a.csv --table t');
    },
  },
  call: {
    async library(find) {
      const { database } = await withTwoRuns();
      const terms = { role: 'reader', group: 'all' };
      expect(find(await failure(grant(database, terms))).name).toBe(defineTableGroup.name);
      await defineTableGroup(database, { name: 'all', tables: [table] });
      await grant(database, terms);
      expect(await readAs(database, 'reader', table)).toEqual([row]);
    },
    async command() {
      const { red, done, write } = await withTwoRuns();
      expect((await red('grant reader --group all')).stderr).toContain('Define it first, with `red apply`');
      write(config({}, "groups: { all: [t] }, grants: [{ role: 'other', group: 'all' }]"));
      await done('apply');
      await done('grant reader --group all');
      expect((await red('runs 9')).stderr).toContain('`red runs` lists');
    },
  },
  callOption: (() => {
    const matching = (code) => ({
      name: 'c',
      codes: [{ code: 'A' }, { code: 'B' }],
      matches: [{ value: 'x', code }],
    });
    return {
      async library(find) {
        const db = inMemory();
        await codeCategory(db, matching('A'));
        const { call, name, value } = find(await failure(codeCategory(db, matching('B'))));
        expect(call).toBe(codeCategory.name);
        await codeCategory(db, matching('B'), { [name]: value });
      },
      async command() {
        const job = (options) =>
          config(
            {},
            `jobs: { j: { run: ({ db }) => codeCategory(db, ${JSON.stringify(matching('B'))}, ${options}) } }`,
          );
        const { red, done, write, database } = shell(job('{}'));
        await codeCategory(database, matching('A'));
        // The job has no run, so the status can only have the remedy from the job's own state.
        for (const line of ['run j', 'status'])
          expect((await red(line)).both).toContain(
            'replace: true (an option of codeCategory() in a program)',
          );
        write(job('{ replace: true }'));
        await done('run j');
      },
    };
  })(),
  validUrl: {
    needsServer: true,
    async library(find) {
      find(await failure(connect(invalidUrl())));
      await (await connect(ownerUrl, { prefix: uniquePrefix() })).close();
    },
    async command() {
      const { red } = shell({}, {});
      expect((await red(['runs', '--db', invalidUrl()])).stderr).toBe(
        'error INVALID_OPTIONS: The URL is not valid. The server is named by --db.\n',
      );
      const { stderr } = await red(['runs', '--db', ownerUrl, '--prefix', uniquePrefix()]);
      expect(stderr).toContain('WAREHOUSE_NOT_FOUND');
    },
  },
  valueFormat: {
    async library(find) {
      const db = inMemory();
      const content = Buffer.from(`id,v\n1,03/04/2026\n2,${day}\n`);
      await historise(db, datedTable, csv(content));
      const { name } = find((await rejects(db, datedTable))[0]);
      await historise(db, datedTable, csv(content, { [name]: 'DD/MM/YYYY' }));
      expect((await read(db, datedTable))[0]).toEqual({ id: '1', v: '2026-04-03' });
    },
    async command() {
      const { done, json, database } = shell({ 'a.csv': `id,v\n1,03/04/2026\n2,${day}\n` });
      await applyTable(database, datedTable);
      await done('load a.csv --table t');
      expect((await done('rejects')).stdout).toContain("set --date-format to 'DD/MM/YYYY'");
      await done('load a.csv --table t --date-format DD/MM/YYYY --if-loaded reverse --yes');
      expect((await json('show t'))[0]).toEqual({ id: '1', v: '2026-04-03' });
    },
  },
  removeOptions: {
    async library(find) {
      const load = async (options) => historise(inMemory(), table, csv(Buffer.from(plain), options));
      const options = { sheet: 'North', delimiter: ',' };
      for (const name of find(await failure(load(options))).names) delete options[name];
      expect((await load(options)).counts.added).toBe(1);
    },
    async command() {
      const { red, done } = shell({ 'a.csv': plain });
      expect((await red('load a.csv --table t --key id --sheet North')).stderr).toContain(
        '--sheet does not apply',
      );
      await done('load a.csv --table t --key id');
    },
  },
  reader: {
    async library(find) {
      const content = Buffer.from(JSON.stringify(row));
      const { format } = find(await failure(historise(inMemory(), table, json(content))));
      expect((await historise(inMemory(), table, { json, jsonLines }[format](content))).counts.added).toBe(1);
    },
    async command() {
      const { red, done } = shell({ 'a.json': JSON.stringify(row) });
      const [flags] = /--input-format \w+/.exec((await red('load a.json --table t --key id')).stderr);
      await done(`load a.json --table t --key id ${flags}`);
    },
  },
  listRejects: {
    async library(find) {
      const db = inMemory();
      const { run } = find(await failure(historise(db, table, [{ id: '', v: 'a' }])));
      expect(await rejects(db, table, { run })).toMatchObject([{ code: 'EMPTY_KEY' }]);
    },
    async command() {
      const { red, json } = shell({ 'a.csv': 'id,v\n,a\n' });
      const [, line] = /`red (rejects.*?)`/.exec((await red('load a.csv --table t --key id')).stderr);
      expect(await json(line)).toMatchObject([{ code: 'EMPTY_KEY' }]);
    },
  },
  release: {
    async library(find) {
      const db = inMemory();
      const { run } = find(await failure(historise(db, table, [row], { expectedRows: 2 })));
      expect((await heldDelivery(db, run)).counts.added).toBe(1);
      await historise(db, table, [row], { release: run });
      expect(await read(db, table)).toEqual([row]);
    },
    async command() {
      const { red, done, json } = shell({ 'a.csv': plain });
      const { stderr } = await red('load a.csv --table t --key id --expected-rows 2');
      for (const [, line] of stderr.matchAll(/`red (.*?)`/g)) await done(line);
      expect(await json('show t')).toEqual([row]);
    },
  },
  'option allowChanges': {
    async library(find) {
      const db = inMemory();
      const { run } = (await failure(historise(db, table, [{ ...row, v: 'b' }], { expectedRows: 2 })))
        .details;
      const { name, value } = find(await failure(historise(db, table, [row], { release: run })));
      await historise(db, table, [row], { release: run, [name]: value });
      expect(await read(db, table)).toEqual([row]);
    },
    async command() {
      const { red, done, json } = shell();
      await red('load - --table t --key id --expected-rows 2', { piped: 'id,v\n1,b\n' });
      expect((await red('release 1 -', { piped: plain })).stderr).toContain('pass --allow-changes');
      await done('release 1 - --allow-changes', { piped: plain });
      expect(await json('show t')).toEqual([row]);
    },
  },
  settledTime: {
    async library(find) {
      const { database } = await withTwoRuns();
      find(await failure(read(database, table, { knownAt: '2999-01-01' })));
      expect(await read(database, table, { knownAt: await knownNow(database) })).toEqual([row]);
    },
    async command() {
      const { red, json } = await withTwoRuns();
      expect((await red('show t --known-at 2999-01-01')).stderr).toMatch(/Leave it out.* like run:7/);
      expect(await json('show t --known-at run:1')).toEqual([row]);
    },
  },
  wholeRow: {
    async library(find) {
      const { database } = await withTwoRuns();
      const about = { from: day, to: '2026-03-05', reason: 'test' };
      find(await failure(correct(database, table, { row: { id: '1' }, ...about })));
      await correct(database, table, { row: { ...(await read(database, table))[0], v: 'b' }, ...about });
      expect(await read(database, table, { on: day })).toEqual([{ id: '1', v: 'b' }]);
    },
    async command() {
      const { red, done } = shell({ 'a.csv': 'id,v,w\n1,a,b\n' });
      await done(`load a.csv --table t --key id --date ${day}`);
      const line = `correct t 2 --from ${day} --reason test --set v=x`;
      expect((await red(line)).stderr).toContain('pass --set for each column');
      await done(`${line} --set w=y`);
    },
  },
  sourceName: {
    async library(find) {
      const db = inMemory();
      find(await failure(historise(db, table, [{ id: '1', value: 'a' }])));
      await historise(db, tableWith({ v: { type: 'text', from: 'value' } }), [{ id: '1', value: 'a' }]);
      expect(await read(db, table)).toEqual([row]);
    },
    async command() {
      const { red, done, write } = await withTwoRuns();
      write({ 'a.csv': 'id,value\n1,a\n' });
      expect((await red('load a.csv --table t')).stderr).toContain('pass --from');
      await done('load a.csv --table t --from v=value');
    },
  },
  optionalColumn: {
    async library(find) {
      const { database } = await withTwoRuns();
      find(await failure(historise(database, table, [{ id: '1' }])));
      await historise(database, tableWith({ v: { type: 'text', optional: true } }), [{ id: '1' }]);
      expect(await read(database, table, { on: day })).toEqual([row]);
    },
    async command() {
      const { red, done, write, json } = await withTwoRuns();
      write({ 'a.csv': 'id\n1\n' });
      expect((await red('load a.csv --table t')).stderr).toContain('pass --optional');
      await done('load a.csv --table t --optional v');
      expect(await json(`show t --on ${day}`)).toEqual([row]);
    },
  },
  sameTransform: (() => {
    const transform = (record) => record;
    async function start() {
      const tools = shell();
      await historise(tools.database, table, [row, { id: '', v: 'b' }], { transform });
      const replay = (options) =>
        replayRejects(tools.database, table, {
          run: 1,
          fix: (fields) => ({ ...fields, id: '2' }),
          ...options,
        });
      return { ...tools, replay };
    }
    return {
      async library(find) {
        const { replay } = await start();
        find(await failure(replay()));
        expect((await replay({ transform })).counts.added).toBe(1);
      },
      async command() {
        const { red, replay, json } = await start();
        expect((await red('replay 1')).stderr).toContain('call replayRejects() with it in a program');
        await replay({ transform });
        expect(await json('show t')).toHaveLength(2);
      },
    };
  })(),
  findFolder: (() => {
    // Making a folder's database takes seconds, so both interfaces use the one that the command makes.
    const { red, done, cwd } = shell({ 'a.csv': plain }, {});
    return {
      async command() {
        expect((await red('runs')).stderr).toContain('make one with `red load`');
        await done('load a.csv --table t --key id');
      },
      async library(find) {
        find(await failure(openEmbedded(join(cwd, 'typo'), { create: false })));
        const db = await openEmbedded(join(cwd, '.red'), { create: false });
        onTestFinished(() => db.close());
        expect(await read(db, table)).toEqual([row]);
      },
    };
  })(),
};

test('each kind of remedy, and each option, has a case', () => {
  // `rewriteFiles` needs a database of its own, and is followed in packages/cli/test/rewrite.test.ts.
  const kinds = Object.keys(codeWording).filter((kind) => kind !== 'option' && kind !== 'rewriteFiles');
  const options = Object.keys(optionPlaces).map((name) => `option ${name}`);
  expect(Object.keys(cases).sort()).toEqual([...kinds, ...options].sort());
});

for (const [id, { library, command, needsServer }] of Object.entries(cases)) {
  test.skipIf(needsServer && !ownerUrl)(
    `following "${id}" works, from the command and from code`,
    async () => {
      await command();
      await library(
        ({ remedies }) => remedies.find((each) => idOf(each) === id) ?? expect.fail(`It advises no ${id}.`),
      );
    },
  );
}

test('a file that has changed since a backfill is replaced by loading it by itself', async () => {
  const name = `in/${day}.csv`;
  const { red, done, write, json } = shell({ [name]: 'id,v\n1,old\n' });
  await done('load in --table t --key id');
  write({ [name]: plain });
  expect((await red('load in --table t')).stderr).toMatch(/--if-loaded reverse.*load that file by itself/);
  await done(`load ${name} --table t --if-loaded reverse --yes`);
  expect(await json('show t')).toEqual([row]);
});

describe('stored advice', () => {
  test('keeps its remedies in the log, and names flags in `red runs` and `red status`', async () => {
    const { red, database } = shell({ 'a.csv': 'id,v\n,a\n' });
    await red('load a.csv --table t --key id');
    expect((await runLog(database, { run: 1 })).at(-1).details.remedies).toContainEqual({
      kind: 'option',
      name: 'force',
      value: true,
    });
    for (const line of ['runs 1', 'status', 'status --format csv', 'report --out -'])
      expect((await red(line)).stdout).toMatch(/red rejects --run 1.*pass --force\./);
  });

  test('of a job names what the command or the configuration has', async () => {
    const sources = (options = '') =>
      config({}, `sources: { files: { table: t, folder: 'in', quiet: 0, ${options} } }`);
    const { red, done, write } = shell({ ...sources(), [`in/${day}.csv`]: 'id,v\n,a\n' });
    for (const line of ['run files', 'run files', 'status']) {
      const { both } = await red(line);
      expect(both).toContain('pass --force to `red load`');
      expect(both).not.toMatch(/force: true|rejects\(/);
    }
    await done(`load in/${day}.csv --table t --force`);
    await done('run files');

    write({ 'in/2026-03-02.csv': `${plain}Total,5\n` });
    expect((await red('run files')).stderr).toMatch(
      /Set footerRows: 1 in the source's format in red.config.ts.*red run --retry/s,
    );
    write(sources('format: { footerRows: 1 }'));
    await done('run files --retry');
  });
});

describe('advice that is no error', () => {
  test('in the notes of a plan says where a setting or a call belongs', async () => {
    const { done, write, database } = shell(config({}));
    await applyTable(database, tableWith({ v: { type: 'text', sensitive: true } }));
    await applyTable(database, defineTable({ name: 'other', key: ['id'], columns: { id: 'text' } }));
    const { stderr } = await done('plan');
    expect(stderr).toContain('only `red drop` removes it');
    expect(stderr).toContain('as with sensitive: false in red.config.ts, and `red apply`.');

    write({ 'a.csv': plain });
    const { id } = JSON.parse((await done('load a.csv --table t --format json')).stdout);
    expect((await done(`runs ${id}`)).stdout).toMatch(/PROTECTION_KEPT.*sensitive: false in red.config.ts/);

    write(config({ columns: { id: 'text', v: { type: 'text', sensitive: false } } }));
    expect((await done('apply')).stderr).not.toContain('sensitive');
  });
});

describe('no advice', () => {
  test.each([
    ['on', (db) => read(db, datedTable, { on: '03/04/2026' })],
    ['knownAt', (db) => read(db, datedTable, { knownAt: '03/04/2026' })],
    ['where', (db) => read(db, datedTable, { where: { v: '03/04/2026' } })],
    ['an array', (db) => historise(db, datedTable, [{ id: '1', v: '03/04/2026' }])],
    [
      'a correction',
      (db) => correct(db, datedTable, { row: { id: '1', v: '03/04/2026' }, from: day, reason: 'test' }),
    ],
  ])("names a source's option for a value in %s", async (_, call) => {
    const db = inMemory();
    await historise(db, datedTable, [{ id: '1', v: day }]);
    const { message } = await failure(call(db));
    expect(message).toContain('YYYY-MM-DD');
    expect(message).not.toContain('dateFormat');
  });

  test('makes a column optional that a delta lacks, which would wipe out its values', async () => {
    const { red, write, database, json } = await withTwoRuns();
    write({ 'a.jsonl': '{"id":"1"}', 'b.jsonl': '{"id":"2","v":"b"}\n{"id":"1"}' });
    const told = [
      (await failure(historise(database, table, [{ id: '1' }], { mode: 'delta' }))).message,
      (await red('load a.jsonl --table t --mode delta')).stderr,
      (await red('load b.jsonl --table t --mode delta --dry-run')).stderr,
    ];
    for (const message of told) {
      expect(message).toMatch(/whole row/);
      expect(message).not.toContain('optional');
    }
    expect(await json('show t')).toEqual([row]);
  });

  test('drops a table or a column', async () => {
    const { database } = await withTwoRuns();
    const other = defineTable({ name: 't', key: ['w'], columns: { w: 'text' } });
    const { code, message } = await failure(applyTable(database, other));
    expect(code).toBe('INCOMPATIBLE_CHANGE');
    expect(message).not.toContain('drop');
  });
});

test('a program can word remedies in its own way', async () => {
  const error = await failure(historise(inMemory(), table, []));
  expect(reword(error, { ...codeWording, option: ({ name }) => `the "${name}" switch` })).toMatch(
    /or pass the "force" switch\. /,
  );
});
