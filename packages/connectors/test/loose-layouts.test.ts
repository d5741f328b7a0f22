import { csv, inferTable, json } from '@red/connectors';
import { defineTable } from '@red/core';
import { describe, expect, test } from 'vitest';

async function all(source) {
  const rows = [];
  for await (const row of source) rows.push(row);
  return rows;
}

describe('a proposal for a file without a header', () => {
  const propose = (text, options) => inferTable(csv(Buffer.from(text), options));
  const codes = [...'DEFGILMOQRS'].map((letter) => `A${letter}\tLand ${letter}\n`).join('');

  test.each([
    '1,"Private",\\N\n2,"Air",\\N\n3,"Sky",4\n',
    '2026-03-01,rain\n2026-03-02,sun\n',
    '0000..007F; Latin\n0080..00FF; More Latin\n',
    'AD\t+4230+00131\nAE\t-2518+05518\n',
    'A100,Bolt\nA101,Nut\n',
    'bolt,active\nnut,active\nscrew,active\n',
    codes,
  ])('refuses %j', async (text) => {
    await expect(propose(text)).rejects.toMatchObject({
      code: 'INVALID_HEADER',
      message: expect.stringContaining('looks like a record'),
    });
  });

  test.each([
    'code,2024,2025\nA,1,2\nB,3,4\n',
    'code,1/22/20\nA,1\nB,3\n',
    'code,1,2,3\nA,5,6,7\nB,8,9,9\n',
    'id,10,20\n1,5,6\n2,8,9\n',
    'code,md5\nA,9e107d9d\nB,e4d909c2\n',
    'code,kind\nA,x\ncode,kind\nB,y\ncode,kind\nC,z\n',
    `ID\tname\n${codes}`,
  ])('takes the header of %j', async (text) => {
    expect((await propose(text)).key).toEqual([/^\w+/.exec(text)[0]]);
  });

  test('follows the options that the error names', async () => {
    const text = 'A,10\nB,5\nC,7\n';
    const named = await propose(text, { header: ['code', 'units'] });
    expect(named.columns).toEqual({ code: 'text', units: 'integer' });
    expect((await propose(text.replace('A', 'code'), { headerRows: 1 })).key).toEqual(['code']);
  });
});

test('columns that are named by years follow the others', async () => {
  const { columns } = defineTable(await inferTable(csv(Buffer.from('id,land,2024,2025\n1,A,5,6\n'))));
  expect(columns.map(({ name }) => name)).toEqual(['id', 'land', '2024', '2025']);
});

test('short rows are padded only on request, and long ones never', async () => {
  const read = (text, options) => all(csv(Buffer.from(text), options));
  const rows = [
    { a: '1', b: 'x', c: null },
    { a: '2', b: 'y', c: null },
  ];
  expect(await read('a,b,c\n1,x\n2,y\n', { shortRows: 'pad' })).toEqual(rows);
  expect(await read('1\tx\n2\ty\n', { shortRows: 'pad', header: ['a', 'b', 'c'] })).toEqual(rows);
  await expect(read('a,b,c\n1,x\n2,y,z\n')).rejects.toMatchObject({ code: 'INVALID_CSV' });
  await expect(read('a,b\n1,x,y\n', { shortRows: 'pad' })).rejects.toMatchObject({ code: 'INVALID_CSV' });
});

describe('a JSON object whose properties are records', () => {
  const read = (text, path) => all(json(Buffer.from(text), { path }));

  test('gives each with its name', async () => {
    expect(await read('{"b":{"n":1},"0":{"n":{"x":2}},"b":{"n":3}}', '*')).toEqual([
      { '@key': 'b', n: 1 },
      { '@key': '0', n: { x: 2 } },
      { '@key': 'b', n: 3 },
    ]);
    expect(await read('{"base":{"a":1},"rates":{"USD":1.1,"X":[{"a":1}]}}', 'rates.*')).toEqual([
      { '@key': 'USD', value: 1.1 },
      { '@key': 'X', value: [{ a: 1 }] },
    ]);
    expect(await read('{}', '*')).toEqual([]);
  });

  test.each([
    ['[{"a":1}]', '*'],
    ['{"rates":[]}', 'rates.*'],
    ['{"other":{}}', 'rates.*'],
    ['{"a":{"@key":"b"}}', '*'],
    ['{"a":{"n":1,"n":2}}', '*'],
  ])('refuses %s at %s', async (text, path) => {
    await expect(read(text, path)).rejects.toMatchObject({ code: 'INVALID_JSON' });
  });
});
