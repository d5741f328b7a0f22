import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { file } from '@red/connectors';
import { defineTable } from '@red/core';
import { historise, read, versions } from '@red/historisation';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { onEveryAdapter, scratchFile } from '../../../test/support/adapters.js';
import { serial, writeXlsx } from './write-xlsx.js';

const table = defineTable({
  name: 'account',
  key: ['id'],
  columns: {
    id: 'text',
    name: 'text',
    big: 'bigint',
    amount: 'numeric',
    open: 'boolean',
    day: 'date',
    seen: 'timestamp',
  },
});
const names = table.columns.map(({ name }) => name);
const expected = [
  {
    id: '007',
    name: 'Zoë; "Z", A|B',
    big: '9007199254740993',
    amount: '1234.50',
    open: true,
    day: '2026-04-03',
    seen: '2026-07-01T09:30:00.000Z',
  },
  {
    id: '008',
    name: null,
    big: '-1',
    amount: '-0.25',
    open: false,
    day: null,
    seen: '1969-12-31T22:59:59.000Z',
  },
];

const name = '"Zoë; ""Z"", A|B"';
const plain = [
  names,
  ['007', name, '9007199254740993', '1234.50', 'true', '2026-04-03', '2026-07-01T09:30:00Z'],
  ['008', '', '-1', '-0.25', 'false', '', '1969-12-31T22:59:59Z'],
];
const german = [
  names.map((each) => each.toUpperCase()),
  ['007', name, ' 9007199254740993 ', '1.234,5', 'Yes', '03/04/2026', '01/07/2026 11:30'],
  ['008', 'NA', '-1', ' -0,25', 'no', 'NA', '31/12/1969 23:59:59'],
];
const declared = { decimalMark: ',', dateFormat: 'DD/MM/YYYY', timeZone: 'Europe/Berlin', nullMarker: 'NA' };
const text = (rows, delimiter = ',', end = '\n') => rows.map((row) => row.join(delimiter) + end).join('');

const objects = expected.map((row) => JSON.stringify(row).replace(/"(big|amount)":"(.*?)"/g, '"$1":$2'));
const sheet = (shift) => [
  names,
  [
    '007',
    expected[0].name,
    '9007199254740993',
    1234.5,
    true,
    { v: serial('2026-04-03') - shift, format: 14 },
    { v: serial('2026-07-01T09:30Z') - shift, format: 22 },
  ],
  [
    { v: 8, format: '000' },
    null,
    -1,
    -0.25,
    'no',
    null,
    { v: serial('1969-12-31T22:59:59Z') - shift, format: 'yyyy\\-mm\\-dd hh:mm:ss' },
  ],
];
const column = (each, data) => ({ name: each, data: data ?? expected.map((row) => row[each]) });
const parquetFile = Buffer.from(
  parquetWriteBuffer({
    columnData: [
      column('id'),
      column('name'),
      column('big', [9007199254740993n, -1n]),
      column('amount', [123450n, -25n]),
      column('open'),
      column('day', [new Date('2026-04-03'), null]),
      column(
        'seen',
        expected.map(({ seen }) => BigInt(Date.parse(seen)) * 1000n),
      ),
    ],
    schema: [
      { name: 'root', num_children: 7 },
      ...[
        { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
        { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
        { type: 'INT64' },
        { type: 'INT64', converted_type: 'DECIMAL', scale: 2, precision: 18 },
        { type: 'BOOLEAN' },
        { type: 'INT32', converted_type: 'DATE' },
        { type: 'INT64', converted_type: 'TIMESTAMP_MICROS' },
      ].map((element, index) => ({ ...element, name: names[index], repetition_type: 'OPTIONAL' })),
    ],
  }),
);

const files = [
  ['plain.csv', text(plain)],
  ['semicolons.csv', text(plain, ';', '\r\n')],
  ['tabs.tsv', text(plain, '\t', '\r')],
  ['pipes.txt', `\ufeff${text(plain, '|').replace('\n', '\r\n\n')}`],
  ['report.csv', `Accounts,,,,,,,,\n,,,,,,,,\n${text(plain, ',', ',,\n')},,,,,,,,\n`],
  ['totals.csv', `${text(plain)}Total,,,1234.25,,,\n`, { footerRows: 1 }],
  ['german.csv', Buffer.from(text(german, ';'), 'latin1'), { ...declared, encoding: 'windows-1252' }],
  [
    'unicode.txt',
    Buffer.from(`\ufeff${text(german, '\t')}`, 'utf16le'),
    { ...declared, encoding: 'utf-16le' },
  ],
  ['array.json', `[${objects}]`],
  [
    'wrapped.json',
    `\ufeff${JSON.stringify({ result: { items: expected } }, null, 2)}`,
    { path: 'result.items' },
  ],
  ['lines.jsonl', objects.join('\r\n\n')],
  ['book.xlsx', writeXlsx({ Accounts: sheet(0) })],
  [
    'mac.xlsx',
    writeXlsx(
      { Notes: [['Read me']], Accounts: [['Accounts'], [], ...sheet(1462).map((row) => [null, ...row])] },
      { date1904: '1' },
    ),
  ],
  ['table.parquet', parquetFile],
];

onEveryAdapter('one table in every file format and value format', (open, adapter) => {
  test('gives one version of each row, from a path, gzipped or as a stream', async () => {
    const db = await open();
    let day = 0;
    for (const [fileName, content, options] of files) {
      const sources = [
        file(scratchFile(fileName, content), options),
        file(Readable.from([gzipSync(content)]), { ...options, fileName: `${fileName}.gz` }),
      ];
      // How the bytes arrive has nothing to do with the database.
      for (const source of adapter === 'memory' ? sources : sources.slice(0, 1)) {
        const businessDate = new Date(Date.UTC(2026, 0, ++day));
        const { counts } = await historise(db, table, source, { businessDate });
        expect(counts, source.fileName).toMatchObject({ read: 2, [day === 1 ? 'added' : 'unchanged']: 2 });
      }
    }
    expect(await read(db, table)).toEqual(expected);
    for (const { id } of expected) expect(await versions(db, table, { id })).toHaveLength(1);
  });
});
