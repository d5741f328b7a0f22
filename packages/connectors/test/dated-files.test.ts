import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { datedFiles, file } from '@red/connectors';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test/support/adapters.js';
import { failure } from './read-csv.js';

async function listed(names, options) {
  const folder = scratchFolder();
  for (const name of names) writeFileSync(join(folder, name), '');
  return (await datedFiles(folder, options)).map(({ source, businessDate }) => [
    source.fileName,
    businessDate,
  ]);
}

test('files come in the order of their dates, without what is no delivery', async () => {
  const files = [
    ['z 2.1.2026.xlsx', '2026-01-02'],
    ['c_2026_1_10.jsonl.gz', '2026-01-10'],
    ['b20260201120000.parquet', '2026-02-01'],
    ['2026-02-03_2000.tsv', '2026-02-03'],
    ['a-v2-2026-03-01T093000Z.CSV', '2026-03-01'],
  ];
  expect(
    await listed([...files.map(([name]) => name), 'README.md', '.hidden.csv', '~$z 2.1.2026.xlsx']),
  ).toEqual(files);
});

test.each([
  [['a.csv'], /a\.csv: its name has no date/],
  [['2026-02-30.csv'], /no date/],
  [['03-04-2026.csv'], /dateFormat/],
  [['2026-03-01_2026-03-31.csv'], /more than one date/],
  [['v1.2.2026-03-02.csv'], /more than one date/],
  [['a_2026-03-01.csv', 'b_20260301.json'], /b_20260301\.json: a_2026-03-01\.csv is for 2026-03-01 too/],
])('%j is refused', async (names, message) => {
  await expect(listed(names)).rejects.toEqual(failure('INVALID_FILE_DATE', message));
});

test('options settle what the names leave open', async () => {
  expect(await listed(['03-04-2026.csv', 'b.csv'], { dateFormat: 'MM-DD-YYYY', match: /\d/g })).toEqual([
    ['03-04-2026.csv', '2026-03-04'],
  ]);
  expect(await listed(['2026-03.csv'], { dateOf: (name) => `${name.slice(0, 7)}-01` })).toEqual([
    ['2026-03.csv', '2026-03-01'],
  ]);
  expect(
    await listed(['2026-03-01T1000Z.csv', '2026-03-01_09-30-15.csv'], { businessTime: 'timestamp' }),
  ).toEqual([
    ['2026-03-01_09-30-15.csv', '2026-03-01T09:30:15'],
    ['2026-03-01T1000Z.csv', '2026-03-01T10:00:00Z'],
  ]);
});

test('an empty folder and an unknown format are refused', async () => {
  await expect(listed([])).rejects.toEqual(failure('SOURCE_FAILED', /no files/));
  expect(() => file('a.xls')).toThrow(/does not end in/);
});
