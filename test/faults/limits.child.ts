import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { csv, json, jsonLines, rest, xlsx } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { erase, setRetention } from '@red/gdpr';
import { historise, rejects } from '@red/historisation';
import { codeCategory, keyDomain, withRun } from '@red/registry';
import { grant } from '@red/security-views';
import { writeXlsx } from '../../packages/connectors/test/write-xlsx.js';

// Gives RED input far past each stated limit, or without end. Each case has the code that must come of it.

const million = 1_000_000;
const optional = (type) => ({ type, optional: true });
const item = defineTable({
  name: 'item',
  key: ['id'],
  columns: { id: 'text', value: optional('text'), amount: optional('numeric'), data: optional('json') },
  rowsBy: ['value'],
});

const list = (length, make = String) => Array.from({ length }, (_, index) => make(index));
const names = (length, value) => Object.fromEntries(list(length, (index) => [`c${index}`, value]));
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const bytes = (text) => Buffer.from(text);
const open = (db) => keyDomain(db, { name: 'keys' });
const run = (db, options, work = () => {}) => withRun(db, { kind: 'import', ...options }, work);

function* forever(value, ...first) {
  yield* first;
  for (;;) yield value;
}
const endless = (start, part) =>
  Readable.from(forever(bytes(part.repeat(65_536 / part.length)), bytes(start)));

/** A value past a limit costs only its record. */
async function load(db, source) {
  await historise(db, item, source, { force: true });
  return (await rejects(db, item))[0]?.code;
}

async function fromApi(db, answer, options = {}) {
  const server = createServer((_request, response) => answer().pipe(response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return load(db, rest(`http://127.0.0.1:${server.address().port}`, options)).finally(() =>
    server.close().closeAllConnections(),
  );
}

const sheet = (xml) => writeXlsx({ Sheet: [['id'], [{ v: 1, xml }]] });

const cases = {
  LIMIT_EXCEEDED: {
    'an endless CSV line': (db) => load(db, csv(endless('id\n', 'x'))),
    'an endless quoted field': (db) => load(db, csv(endless('id\n"', 'x\n'))),
    'a CSV header of millions of columns': (db) =>
      load(db, csv(bytes(`id${',c'.repeat(10 * million)}\n1\n`))),
    'a file that unpacks without end': (db) => {
      const members = forever(gzipSync(`1,${'a'.repeat(million)}\n`), gzipSync('id,value\n'));
      return load(db, csv(Readable.from(members), { gzip: true, maxDecompressedBytes: 20 * million }));
    },
    'an endless line of JSON': (db) => load(db, jsonLines(endless('{"id":"', 'x'))),
    'an endless record in a JSON array': (db) => load(db, json(endless('[{"id":"', 'x'))),
    'an endless list in a JSON array': (db) => load(db, json(endless('[{"id":"1","data":[', '1,'))),
    'endless nesting in a JSON array': (db) => load(db, json(endless('[{"id":"1","data":', '['))),
    'a line of JSON with 200,000 properties': (db) =>
      load(db, jsonLines(bytes(JSON.stringify(names(200_000, 1))))),
    'objects that each bring a new property': (db) =>
      load(
        db,
        list(100_000, (index) => ({ id: 1, [index]: 1 })),
      ),
    'an object of 70 MB': (db) => load(db, [{ id: '1', value: 'x'.repeat(70 * million) }]),
    'a workbook that unpacks past its limit': (db) =>
      load(db, xlsx(sheet(' '.repeat(5 * million)), { maxDecompressedBytes: million })),
    'a sheet of 100 million cells, nearly all empty': (db) =>
      load(
        db,
        xlsx(
          sheet(list(6100, (row) => `</c></row><row r="${row + 3}"><c r="XFD${row + 3}"><v>1</v>`).join('')),
        ),
      ),
    'an endless page of an API': (db) => fromApi(db, () => endless('[{"id":"', 'x')),
    'an endless list of keys': async (db) => (await open(db)).resolveMany(forever('k')),
    'a key of 50 million characters': async (db) => (await open(db)).resolve('\t'.repeat(50 * million)),
    'a label of 50 MB': (db) => run(db, { dataset: 'x'.repeat(50 * million) }),
    '100,000 parameters': (db) => run(db, { parameters: names(100_000, 1) }),
    'a million dependencies': (db) => run(db, { dependsOn: list(million, (index) => index + 1) }),
    'a log entry of 20 MB': (db) => run(db, {}, (active) => active.log('x'.repeat(20 * million))),
    'a code of 50 MB': (db) => codeCategory(db, { name: 'land', codes: ['x'.repeat(50 * million)] }),
    'a million codes': (db) => codeCategory(db, { name: 'land', codes: list(million) }),
    'a grant of a million values': (db) =>
      grant(db, { role: 'north', table: item, rows: { value: list(million) } }),
    'an erasure of a million subjects': (db) =>
      load(db, [{ id: 1 }]).then(() => erase(db, item, Array(million).fill({ id: 1 }))),
  },
  FIELD_COUNT: {
    'a CSV record of millions of fields': (db) =>
      load(db, csv(bytes(`id,value\n1,a\n2${','.repeat(40 * million)}\n`))),
  },
  INVALID_VALUE: {
    'a number of 10 million digits': (db) => load(db, [{ id: 1, amount: '9'.repeat(10 * million) }]),
    'a number with an exponent of a billion': (db) => load(db, [{ id: 1, amount: '1e999999999' }]),
    'such a number in JSON': (db) => load(db, [{ id: 1, data: '[1e999999999]' }]),
    'JSON nested 10 million deep, in CSV': (db) =>
      load(db, csv(bytes(`id,data\n1,${nested(10 * million)}\n`))),
    'JSON nested 10 million deep, in a line': (db) =>
      load(db, jsonLines(bytes(`{"id":"1","data":${nested(10 * million)}}\n`))),
  },
  INVALID_DEFINITION: {
    '100,000 columns': () => defineTable({ name: 'wide', key: ['c0'], columns: names(100_000, 'text') }),
    'a name of 10 MB': () =>
      defineTable({ name: 'x'.repeat(10 * million), key: ['id'], columns: { id: 'text' } }),
  },
  INVALID_OPTIONS: {
    'a billion footer rows': () => csv(bytes(''), { footerRows: 1e9 }),
    'a billion pages': () => rest('http://127.0.0.1', { maxPages: 1e9 }),
    'a cache of a billion keys': (db) => keyDomain(db, { name: 'keys', cacheSize: 1e9 }),
    'a billion days': (db) => setRetention(db, { dataset: 'shop', historyDays: 1e9 }),
  },
};

for (const [expected, group] of Object.entries(cases)) {
  for (const [title, give] of Object.entries(group)) {
    if (process.argv[2] && !new RegExp(process.argv[2]).test(title)) continue;
    process.stderr.write(`${title}\n`);
    const before = process.cpuUsage();
    const outcome = await (async () => give(inMemory()))().catch((error) => error.code ?? String(error));
    const seconds = process.cpuUsage(before).user / million;
    const megabytes = process.resourceUsage().maxRSS / 1024;
    console.log(JSON.stringify({ title, expected, outcome, seconds, megabytes }));
  }
}
