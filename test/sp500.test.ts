import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { csv } from '@red/connectors';
import { defineTable, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import { historise, read, verify, versions } from '@red/historisation';
import fc from 'fast-check';
import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { onEveryAdapter } from './support/adapters.js';
import { root } from './support/child-process.js';

const folder = join(root, '../shared/data/sp500-constituents');
const names = existsSync(folder)
  ? readdirSync(folder)
      .filter((name) => name.endsWith('.csv'))
      .sort()
  : [];

const optional = (from) => ({ type: 'text', from, optional: true });
const table = defineTable({
  name: 'constituent',
  key: ['symbol'],
  businessTime: 'timestamp',
  columns: {
    symbol: 'text',
    name: { type: 'text', from: ['Security', 'Company'] },
    sector: { type: 'text', from: 'GICS Sector' },
    industry: optional('GICS Sub-Industry'),
    headquarters: optional('Headquarters Location'),
    added: optional('Date added'),
    cik: optional('CIK'),
    founded: optional('Founded'),
  },
});

/** A file as another parser reads it. Every file has the table's columns in order, the older ones only three. */
function parse(name) {
  const [header, ...records] = Papa.parse(readFileSync(join(folder, name), 'utf8'), {
    skipEmptyLines: true,
  }).data;
  const rowOf = (fields) =>
    Object.fromEntries(table.columns.map((column, index) => [column.name, fields[index] || null]));
  return {
    name,
    time: name.replace(/(\d\d)(\d\d)(\d\d)Z\.csv$/, '$1:$2:$3.000Z'),
    rows: new Map(
      records.filter(({ length }) => length === header.length).map((fields) => [fields[0], rowOf(fields)]),
    ),
    rejected: new Set(records.filter(({ length }) => length !== header.length).map(([symbol]) => symbol)),
  };
}

/** Every key's versions, from the files alone. A file says nothing of a key whose row it rejects. */
function expectedTimeline(files) {
  const all = [];
  const current = new Map();
  for (const { time, rows, rejected } of files) {
    for (const symbol of new Set([...current.keys(), ...rows.keys()])) {
      const [version, row] = [current.get(symbol), rows.get(symbol)];
      if (rejected.has(symbol) || JSON.stringify(version?.row) === JSON.stringify(row)) continue;
      if (version) version.to = time;
      current.delete(symbol);
      if (!row) continue;
      all.push({ row, from: time, to: '9999-12-31T00:00:00.000Z' });
      current.set(symbol, all.at(-1));
    }
  }
  return all;
}

/** In SQL one query stands in for a thousand calls. */
async function storedTimeline(db, symbols) {
  if (db.kind === 'memory') {
    const found = await Promise.all([...symbols].map((symbol) => versions(db, table, { symbol })));
    return found.flat().map(({ row, from, to }) => ({ row, from, to }));
  }
  const rows = await db.query(sql`
    select symbol, name, sector, industry, headquarters, added, cik, founded,
           ${isoInstant(sql`bdate_from`)} as "from", ${isoInstant(sql`bdate_to`)} as "to"
    from ${db.name('psb', 'constituent_ta')} order by symbol collate "C", bdate_from`);
  return rows.map(({ from, to, ...row }) => ({ row, from, to }));
}

const bySymbol = (left, right) => (left.symbol < right.symbol ? -1 : Number(left.symbol > right.symbol));

onEveryAdapter('the S&P 500 files of ../shared/data', (open) => {
  test.skipIf(names.length === 0).each(['in order', 'shuffled'])(
    'loaded %s give the timeline of the files',
    async (order) => {
      const db = await open();
      const files = names.map(parse);
      expect(files).toHaveLength(60);
      const [shuffled] = fc.sample(fc.shuffledSubarray(files, { minLength: 60 }), { seed: 500, numRuns: 1 });
      for (const { name, time, rows, rejected } of order === 'shuffled' ? shuffled : files) {
        // Out of order, a file can be years from its neighbour, and would be held for the keys that it ends.
        const run = await historise(db, table, csv(join(folder, name)), {
          businessDate: time,
          force: order === 'shuffled',
        });
        expect(run.counts, name).toMatchObject({ read: rows.size + rejected.size, rejected: rejected.size });
      }

      for (const { name, time, rows, rejected } of files) {
        const found = (await read(db, table, { on: time })).filter(({ symbol }) => !rejected.has(symbol));
        expect(found, name).toEqual([...rows.values()].sort(bySymbol));
      }
      const expected = expectedTimeline(files).sort((left, right) => bySymbol(left.row, right.row));
      expect(await storedTimeline(db, new Set(expected.map(({ row }) => row.symbol)))).toEqual(expected);
      expect((await verify(db)).problems).toEqual([]);
    },
  );
});
