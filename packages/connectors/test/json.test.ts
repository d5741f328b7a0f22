import { json, jsonLines } from '@red/connectors';
import { limits } from '@red/core/internal';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { all, loaded } from './load-file.js';
import { failure } from './read-csv.js';

const formats = {
  json: (records, options) => json(Buffer.from(`[${records.join(',\n')}]`), options),
  jsonLines: (records, options) => jsonLines(Buffer.from(records.join('\n')), options),
};

describe.each(Object.entries(formats))('%s', (_, source) => {
  test('reads what JSON.parse reads', async () => {
    const value = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constant('\ufeffa\ufeff\\\ufeff'),
      fc.integer(),
      fc.array(fc.boolean()),
    );
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.dictionary(fc.constantFrom('a', 'é.*', '__proto__'), value)),
        async (records) => {
          const texts = records.map((record) => JSON.stringify(record));
          expect((await all(source(texts))).map((record) => JSON.stringify(record))).toEqual(texts);
        },
      ),
      { seed: 1 },
    );
  });

  test.each([
    '{"id":2,"a":"s3cret","a":"y"}',
    '{"id":2,"a":null,"\\u0061" : 12345678901234567890}',
    '{"id":2,"a":[{"b":{"c":1},"b":{"c":2}}]}',
  ])('refuses %s, which gives a property two values', async (record) => {
    const error = await all(source(['{"id":1,"a":"x"}', record])).catch((error) => error);
    expect(error).toEqual(failure('INVALID_JSON', /(?:line|record) 2.*one property twice/i));
    expect(error.message).not.toContain('s3cret');
  });

  test('reads a property that is repeated with the same value, and text that looks like one', async () => {
    const records = ['{"a":[1,true,null,":"],"a":[1,true,null,":"]}', '{"a":"\\"a\\":1","b":{"a":":"}}'];
    expect(await all(source(records))).toEqual(records.map((record) => JSON.parse(record)));
  });

  test('keeps large numbers exact, also those that a double happens to hold', async () => {
    const records = [
      '{"id":9007199254740993,"n":0.1234567890123456789,"j":{"a":[12345678901234567890]}}',
      '{"id":1e18,"n":1e21,"j":null}',
    ];
    const { rows } = await loaded(source(records), { id: 'bigint', n: 'numeric', j: 'json' });
    expect(rows.map(({ id, n }) => [id, n])).toEqual([
      ['9007199254740993', '0.1234567890123456789'],
      ['1000000000000000000', '1000000000000000000000'],
    ]);
    expect(String(rows[0].j.a[0])).toBe('12345678901234567890');
  });

  test('sees a property that first appears far down', async () => {
    const records = [
      ...Array.from({ length: 600 }, (_, id) => `{"id":${id},"a":"${'é'.repeat(1000)}"}`),
      '{"id":600,"a":"","late":1}',
    ];
    await expect(loaded(source(records), { id: 'integer', a: 'text' })).rejects.toThrow(/"late"/);
    const { rows } = await loaded(source(records), {
      id: 'integer',
      a: 'text',
      late: { type: 'integer', optional: true },
    });
    expect(rows.find(({ id }) => id === 600).late).toBe(1);
  });

  test('rejects a record that lacks a property, and takes null and the nullMarker as NULL', async () => {
    const records = ['{"id":1,"a":null}', '{"id":2}', '{"id":3,"a":"NA"}'];
    const { rows, rejects } = await loaded(source(records, { nullMarker: 'NA' }), {
      id: 'integer',
      a: 'text',
    });
    expect(rows).toEqual([
      { id: 1, a: null },
      { id: 3, a: null },
    ]);
    expect(rejects).toMatchObject([{ code: 'MISSING_FIELD', line: 2 }]);
  });

  test.each([
    '{"a":"secret',
    '{"a":01}',
    '{"a":"\\x"}',
    '{"a":1}x',
    '"secret"',
    '[1]',
    '12345678901234567890',
  ])('fails on the record %s without quoting it', async (record) => {
    await expect(all(source(['{"a":1}', record]))).rejects.toEqual(failure('INVALID_JSON', /^(?!.*secret)/));
  });

  test('refuses a record past the limit', async () => {
    const record = `{"a":"${'x'.repeat(limits.recordBytes + 2 ** 21)}"}`;
    await expect(all(source([record]))).rejects.toEqual(failure('LIMIT_EXCEEDED', /64 MiB/));
  });
});

test.each([json, jsonLines])('bytes that are not UTF-8 name the encoding option', async (source) => {
  const bytes = Buffer.from(source === json ? '[{"a":"é"}]' : '{"a":"é"}', 'latin1');
  await expect(all(source(bytes))).rejects.toEqual(failure('INVALID_ENCODING', /encoding option/));
  expect(await all(source(bytes, { encoding: 'windows-1252' }))).toEqual([{ a: 'é' }]);
});

test.each([
  ['{"data":[{"a":1}]}', undefined],
  ['{"data":[{"a":1}]}', 'items'],
  ['{"data":{"x":{"a":1}}}', 'data'],
  ['{"data":null}', 'data'],
  ['[["data",[]]]', 'data.data'],
  ['', undefined],
])('%j has no array at the path %s, and is not taken for an empty one', async (text, path) => {
  await expect(all(json(Buffer.from(text), { path }))).rejects.toEqual(
    failure('INVALID_JSON', /path option/),
  );
});

test('a load gets from each line the values that JSON.parse gives', async () => {
  const value = fc.oneof(
    fc.string(),
    fc.string({ unit: 'binary' }),
    fc.constantFrom(null, true, false, '1,5', [1]),
    fc.integer(),
    fc.float({ min: -9, max: 9, noNaN: true }),
  );
  const record = fc.record({ a: value, 'é.*"': value, b: value }, { requiredKeys: ['a'] });
  await fc.assert(
    fc.asyncProperty(fc.array(record), async (records) => {
      const lines = records.map((each) => JSON.stringify(each));
      const { header, batches, fields } = await formats.jsonLines(lines).open();
      await all(batches);
      expect(lines.map(fields)).toEqual(lines.map((line) => header.map((name) => JSON.parse(line)[name])));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('an array that is cut off after a whole record fails', async () => {
  await expect(all(json(Buffer.from('[{"a":1}')))).rejects.toEqual(
    failure('INVALID_JSON', /after 1 records/),
  );
});

test('endless nesting is refused', async () => {
  await expect(all(json(Buffer.from('['.repeat(1e6))))).rejects.toEqual(
    failure('LIMIT_EXCEEDED', /200 levels/),
  );
});
