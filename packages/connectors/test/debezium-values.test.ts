import { debezium } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise, read, rejects } from '@red/historisation';
import { describe, expect, test } from 'vitest';
import { event, text, withSchema } from './debezium-events.js';

const tableOf = (v, settings = {}) =>
  defineTable({
    name: 't',
    key: ['id'],
    businessTime: 'timestamp',
    columns: { id: 'integer', v },
    ...settings,
  });
const described = (envelope, v) => text(withSchema(envelope, { id: { type: 'int32' }, v }));
const adding = (v) => event('c', { id: 1, v }, 1);

/** The stored value, or the reason for which it is rejected. */
async function outcome(table, events, options) {
  const db = inMemory();
  await historise(db, table, debezium(events, options), { force: true });
  const [reject] = await rejects(db, table);
  return reject ? { reason: reject.reason } : (await read(db, table))[0].v;
}

const time = (name) => ({ name: `io.debezium.time.${name}` });
const data = (name, parameters?) => ({ name: `io.debezium.data.${name}`, parameters });
const connect = (name, parameters?) => ({ name: `org.apache.kafka.connect.data.${name}`, parameters });
const decimal = (scale) => connect('Decimal', { scale: String(scale) });
const rejected = (reason) => ({ reason: expect.stringMatching(reason) });
const point = Buffer.from('0101000000000000000000f03f0000000000000040', 'hex').toString('base64');
const parts = { year: 2026, month: 3, day: 1, hour: 9, minute: 30, second: 0, nanos: 250_000_000 };

// The declared encoding, the schema, the value as sent, the column's type, and what is stored.
const cases = [
  ['Date', time('Date'), 20_513, 'date', '2026-03-01'],
  ['Date', connect('Date'), -1, 'date', '1969-12-31'],
  ['Date', time('Date'), -2_147_472_692, 'text', 'infinity'],
  ['Date', time('Date'), 2_000_000_000, 'text', rejected(/outside the years/)],
  ['Date', time('Date'), 1.5, 'date', rejected(/whole number/)],
  ['Time', connect('Time'), 34_200_250, 'text', '09:30:00.25'],
  ['MicroTime', time('MicroTime'), -3_020_399_000_000, 'text', '-838:59:59'],
  ['NanoTime', time('NanoTime'), 86_400_000_000_000, 'text', '24:00:00'],
  ['Timestamp', connect('Timestamp'), 1_772_357_400_250, 'timestamp', '2026-03-01T09:30:00.250Z'],
  ['Timestamp', time('Timestamp'), 1_772_323_200_000, 'date', '2026-03-01'],
  ['MicroTimestamp', time('MicroTimestamp'), -1, 'timestamp', '1969-12-31T23:59:59.999999Z'],
  [
    'MicroTimestamp',
    time('MicroTimestamp'),
    '#253402214399999999',
    'timestamp',
    '9999-12-30T23:59:59.999999Z',
  ],
  ['MicroTimestamp', time('MicroTimestamp'), '#9223372036825200000', 'text', 'infinity'],
  [
    'MicroTimestamp',
    time('MicroTimestamp'),
    '#-9223372036832400000',
    'timestamp',
    '0001-01-01T00:00:00.000Z',
  ],
  ['NanoTimestamp', time('NanoTimestamp'), '#-9223372036854775808', 'text', '-infinity'],
  [
    'NanoTimestamp',
    time('NanoTimestamp'),
    '#1772357400000001000',
    'timestamp',
    '2026-03-01T09:30:00.000001Z',
  ],
  ['NanoTimestamp', time('NanoTimestamp'), '#1772357400000000100', 'timestamp', rejected(/finer/)],
  [
    'ZonedTimestamp',
    time('ZonedTimestamp'),
    '2026-03-01T10:30:00+01:00',
    'timestamp',
    '2026-03-01T09:30:00.000Z',
  ],
  ['ZonedTime', time('ZonedTime'), '09:30:00Z', 'text', '09:30:00Z'],
  ['IsoDate', time('IsoDate'), '2026-03-01Z', 'date', '2026-03-01'],
  ['IsoTime', time('IsoTime'), '09:30:00.250Z', 'text', '09:30:00.25'],
  ['MicroDuration', time('MicroDuration'), 90_000_000_001, 'text', '25:00:00.000001'],
  ['Interval', time('Interval'), 'P1Y2M3DT4H5M6.78S', 'text', 'P1Y2M3DT4H5M6.78S'],
  ['Year', time('Year'), 2026, 'integer', 2026],
  ['StructuredDate', time('StructuredDate'), { specialValue: 'NEGATIVE_INFINITY' }, 'text', '-infinity'],
  ['StructuredTimestamp', time('StructuredTimestamp'), parts, 'timestamp', '2026-03-01T09:30:00.250Z'],
  [
    'StructuredZonedTimestamp',
    time('StructuredZonedTimestamp'),
    { ...parts, offsetSeconds: -5400 },
    'timestamp',
    '2026-03-01T11:00:00.250Z',
  ],
  [
    'StructuredDuration',
    time('StructuredDuration'),
    { years: 1, months: 2, days: 3, hours: 4, minutes: 5, seconds: 60, nanos: 0 },
    'text',
    'P1Y2M3DT4H5M60S',
  ],
  ['Decimal(2)', decimal(2), 'AQ==', 'numeric', '0.01'],
  ['Decimal(2)', decimal(2), '1234', 'numeric', '-26588.24'],
  ['Decimal(3)', decimal(3), 'BNI=', 'numeric', '1.234'],
  ['Decimal(0)', decimal(0), 'AP//////////', 'numeric', '18446744073709551615'],
  ['Decimal(-2)', decimal(-2), '/w==', 'integer', -100],
  ['Decimal(20)', decimal(20), '#1.00000000000000000001', 'numeric', '1.00000000000000000001'],
  ['Decimal(2)', decimal(2), '12.50', 'numeric', rejected(/base64/)],
  ['VariableScaleDecimal', data('VariableScaleDecimal'), { scale: 1, value: 'gA==' }, 'numeric', '-12.8'],
  ['plain', { type: 'string' }, '1234', 'numeric', '1234'],
  ['plain', { type: 'double' }, '#1e300', 'double', 1e300],
  ['plain', { type: 'double' }, 'NaN', 'double', Number.NaN],
  ['plain', { type: 'int64' }, '#9007199254740993', 'bigint', '9007199254740993'],
  ['plain', { type: 'int64' }, '#9000000000000000000', 'bigint', '9000000000000000000'],
  ['plain', { type: 'string', ...data('Json') }, '{"a": [1]}', 'json', { a: [1] }],
  [
    'plain',
    { type: 'string', ...data('Uuid') },
    '0'.repeat(32),
    'uuid',
    '00000000-0000-0000-0000-000000000000',
  ],
  ['plain', { type: 'string', ...data('Enum', { allowed: 'new,paid' }) }, 'paid', 'text', 'paid'],
  ['plain', { type: 'map', values: { type: 'string' } }, { a: 'b', c: null }, 'json', { a: 'b', c: null }],
  ['bytes', { type: 'bytes' }, 'Af8=', 'text', '\\x01ff'],
  ['Bits(10)', data('Bits', { length: '10' }), 'AwE=', 'text', '0100000011'],
  ['Bits(64)', data('Bits', { length: '2147483647' }), 'BQ==', 'text', '101'],
  [
    'Point',
    data('geometry.Point'),
    { x: 1, y: 2, wkb: point, srid: null },
    'geometry',
    { type: 'Point', coordinates: [1, 2] },
  ],
  [
    'Geometry',
    data('geometry.Geometry'),
    { wkb: point, srid: 3857 },
    'geometry',
    { type: 'Point', coordinates: [1, 2], crs: { type: 'name', properties: { name: 'EPSG:3857' } } },
  ],
  ['Date[]', { type: 'array', items: time('Date') }, [0, null], 'json', ['1970-01-01', null]],
  ['Date', time('Date'), null, 'date', null],
];

test.each(cases)(
  '%s is read by its schema or as declared: %j, %j',
  async (encoding, schema, sent, type, expected) => {
    const table = tableOf(type);
    expect(await outcome(table, [described(adding(sent), schema)])).toEqual(expected);
    expect(await outcome(table, [text(adding(sent))], { encodings: { V: encoding } })).toEqual(expected);
  },
);

test("a time without a zone is in the source's zone, or else the table's", async () => {
  const table = tableOf('timestamp', { timeZone: 'Europe/Berlin' });
  for (const [name, sent] of [
    ['Timestamp', 1_772_357_400_000],
    ['IsoTimestamp', '2026-03-01T09:30:00Z'],
  ]) {
    const events = [described(adding(sent), time(name))];
    expect(await outcome(table, events)).toBe('2026-03-01T08:30:00.000Z');
    expect(await outcome(table, events, { timeZone: 'UTC' })).toBe('2026-03-01T09:30:00.000Z');
  }
});

test('each event is read by its own schema', async () => {
  const later = (n, scale) => described(event('u', { id: 1, v: 'AQ==' }, n), decimal(scale));
  expect(await outcome(tableOf('numeric'), [later(1, 1), later(2, 2), later(3, 1)])).toBe('0.1');
  expect(await outcome(tableOf('numeric'), [later(1, 1), later(2, 1), later(3, 2)])).toBe('0.01');
});

test('what may be wrong is rejected: an unknown encoding of time, and a number that a program has rounded', async () => {
  expect(await outcome(tableOf('text'), [described(adding(1), time('PicoTime'))])).toEqual(
    rejected(/not known/),
  );
  for (const [type, schema] of [
    ['bigint', { type: 'int64' }],
    ['timestamp', time('NanoTimestamp')],
  ]) {
    const parsed = JSON.parse(described(adding('#1772357400000001001'), schema));
    expect(await outcome(tableOf(type), [parsed])).toEqual(rejected(/2\^53/));
  }
});

describe('without a schema', () => {
  const refusal = (message) => ({ code: 'AMBIGUOUS_VALUE', message: expect.stringMatching(message) });

  test.each([
    ['numeric', '1234'],
    ['numeric', 'AQ=='],
    ['bigint', '+123'],
    ['double', '12E4'],
    ['date', 20_513],
    ['timestamp', 20_260_301],
    ['timestamp', '#1772357400000001000'],
    ['text', 34_200_000_000],
  ])('a %s column does not guess what %j is', async (type, sent) => {
    const table = tableOf(type);
    await expect(outcome(table, [text(adding(sent))])).rejects.toMatchObject(
      refusal(/line 1.*"v".*encodings option/),
    );
  });

  test.each([
    ['numeric', '12.5', '12.5'],
    ['numeric', 12.5, '12.5'],
    ['numeric', { scale: 2, value: 'AQ==' }, '0.01'],
    ['double', 'Infinity', Infinity],
    ['text', '1234', '1234'],
    ['date', '2026-03-01Z', '2026-03-01'],
    ['timestamp', '2026-03-01T09:30:00Z', '2026-03-01T09:30:00.000Z'],
    ['geometry', { wkb: point, srid: 4326 }, { type: 'Point', coordinates: [1, 2] }],
  ])('a %s column takes %j, which has one meaning', async (type, sent, expected) => {
    const table = tableOf(type);
    expect(await outcome(table, [adding(sent)])).toEqual(expected);
  });
});

describe('an unavailable value', () => {
  const word = '__debezium_unavailable_value';
  const base64 = Buffer.from(word).toString('base64');
  const table = tableOf('json');
  const after = (v, before?, options?) =>
    outcome(table, [adding(['kept']), event('u', { id: 1, v }, 2, 2, { before })], options);

  test.each([
    [word],
    [base64],
    [Buffer.from(word).toString('hex')],
    [[word]],
    [[base64]],
    [[...Buffer.from(word)]],
    [{ [word]: word }],
    [`{"${word}":"${word}"}`],
    [['b68a35a7-17ad-35b3-af2a-ae46edb4545a']],
  ])('in the form %j leaves its column as it is', async (sent) => {
    expect(await after(sent)).toEqual(['kept']);
  });

  test('is taken from the row before, unless that has only a stand-in', async () => {
    expect(await after(word, { id: 1, v: ['before'] })).toEqual(['before']);
    for (const v of [word, null, '', []]) expect(await after(word, { id: 1, v })).toEqual(['kept']);
  });

  test("has the connector's own placeholder", async () => {
    expect(await after('?', undefined, { placeholder: '?' })).toEqual(['kept']);
    expect(await after([-1, 1], undefined, { placeholder: 'hex:ff01' })).toEqual(['kept']);
    expect(await after([word], undefined, { placeholder: '?' })).toEqual([word]);
    expect(await after([word, word])).toEqual([word, word]);
  });

  test('is rejected in a new row, which has no value to keep', async () => {
    expect(await outcome(table, [adding(word)])).toEqual(rejected(/REPLICA IDENTITY FULL/));
  });
});
