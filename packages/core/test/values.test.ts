import { codecs, limits, readValue } from '@red/core/internal';
import { describe, expect, test } from 'vitest';

/** What a load followed by a read gives, or the code of the reject. */
function loaded(type, given, valueFormat = {}) {
  const stored = readValue(type, given, valueFormat);
  return typeof stored === 'string' ? codecs[type].toValue(stored) : (stored?.code ?? null);
}

const invalid = 'INVALID_VALUE';
const ambiguous = 'AMBIGUOUS_VALUE';
const comma = { decimalMark: ',' };
const point = { decimalMark: '.' };
const unknown = { decimalMark: 'unknown' };
const dayFirst = { dateFormat: 'DD/MM/YYYY' };
const monthFirst = { dateFormat: 'MM/DD/YYYY' };
const berlin = { timeZone: 'Europe/Berlin' };

const cases = {
  text: [
    ['007', '007'],
    [' null ', ' null '],
    ['', ''],
    [12, '12'],
    ['a\0', invalid],
    ['\ud800', invalid],
    [{}, invalid],
    [() => 1, invalid],
    [Symbol('a'), invalid],
    [new Date(Number.NaN), invalid],
  ],
  integer: [
    [' +007 ', 7],
    ['10.0', 10],
    ['-0', 0],
    ['1,234,567', 1234567],
    ['-2147483648', -2147483648],
    ['1.000', 1000, comma],
    [' ', null],
    ['2147483648', invalid],
    ['10.5', invalid],
    [10.5, invalid],
    ['0x10', invalid],
    ['1.000', ambiguous],
    ['(1.000)', ambiguous],
  ],
  bigint: [
    ['9007199254740993', '9007199254740993'],
    [2n ** 63n - 1n, '9223372036854775807'],
    [2n ** 63n, invalid],
    [2 ** 53, invalid],
    ['1.23457E+15', invalid],
  ],
  numeric: [
    ['1.10', '1.10'],
    ['−.50', '-0.50'],
    ['-0.0', '0.0'],
    ['1.5e-3', '0.0015'],
    [1e-7, '0.0000001'],
    ['1.234', '1.234'],
    ['1,5', '1.5'],
    ['0,125', '0.125', unknown],
    ['1.234,5', '1234.5'],
    ["1'234.5", '1234.5'],
    ['1\u202f234,5', '1234.5'],
    ['1,234', '1.234', comma],
    ['1,234', '1234', point],
    [1.234, '1.234', comma],
    ['1,234', ambiguous],
    ['1.234', ambiguous, unknown],
    ['1.5', invalid, comma],
    ['12,34.5', invalid],
    ['(17.25)', '-17.25'],
    ['1.234,50-', '-1234.50'],
    ['(-1)', invalid],
    ['-', invalid],
    ['5%', invalid],
    ['.', invalid],
    ['NaN', invalid],
    [`1e${limits.numericDigits}`, invalid],
  ],
  double: [
    ['0.1', 0.1],
    ['5e-324', 5e-324],
    [1e300, 1e300],
    ['-inf', Number.NEGATIVE_INFINITY],
    [Number.NaN, Number.NaN],
    ['1e309', invalid],
    ['1e-400', invalid],
  ],
  boolean: [
    [' Yes', true],
    ['FALSE', false],
    [0, false],
    ['2', invalid],
  ],
  date: [
    ['2024-02-29', '2024-02-29'],
    ['2026/3/4', '2026-03-04'],
    ['20260304', '2026-03-04'],
    ['20120304', '2012-03-04', dayFirst],
    ['04032026', '2026-03-04', { dateFormat: 'DDMMYYYY' }],
    ['4.3.2026', '2026-03-04'],
    ['13/04/2026', '2026-04-13'],
    ['03/04/2026', '2026-04-03', dayFirst],
    ['03/04/2026', '2026-03-04', monthFirst],
    ['04-Mar-2026', '2026-03-04'],
    ['March 4, 2026', '2026-03-04'],
    ['March 4th, 2026', '2026-03-04'],
    ['Wed, 04 Mar 2026', '2026-03-04'],
    ['Wednesday, March 4, 2026', '2026-03-04'],
    ['2026-03-04 00:00:00', '2026-03-04'],
    ['3/14/2026 12:00:00 AM', '2026-03-14'],
    ['14.03.2026, 00:00', '2026-03-14'],
    [new Date('2026-03-04'), '2026-03-04'],
    ['03/04/2026', ambiguous],
    ['13/04/26', ambiguous],
    ['13/04/2026', invalid, monthFirst],
    ['2026-02-29', invalid],
    ['0012-13-13', invalid],
    ['0000-01-01', invalid],
    ['2026-03-04 12:00', invalid],
    ['46085', invalid],
    ['Thu, 04 Mar 2026', invalid],
  ],
  timestamp: [
    ['2026-03-01T09:30:00.123456Z', '2026-03-01T09:30:00.123456Z'],
    ['2026-03-01 09:30:00.123456000+05:30', '2026-03-01T04:00:00.123456Z'],
    ['20260301T093000Z', '2026-03-01T09:30:00.000Z'],
    ['3/14/2026 12:05 AM', '2026-03-14T00:05:00.000Z'],
    ['Sun, 01 Mar 2026 09:30:00 +0100', '2026-03-01T08:30:00.000Z'],
    ['2026-03-01 09:30:00 GMT+0100', '2026-03-01T08:30:00.000Z'],
    ['2026-07-01', '2026-06-30T22:00:00.000Z', berlin],
    ['2026-07-01 12:00:00Z', '2026-07-01T12:00:00.000Z', berlin],
    ['2026-10-25 02:30:00', '2026-10-25T00:30:00.000Z', berlin],
    ['1970-01-01 00:00:00', '1970-01-01T00:44:30.000Z', { timeZone: 'Africa/Monrovia' }],
    ['2026-03-29 02:30:00', invalid, berlin],
    ['2026-03-01T09:30:00.1234567Z', invalid],
    ['2026-03-01 23:59:60', invalid],
    ['2026-03-01 09:30 EST', invalid],
    ['9999-12-31 23:00-02', invalid],
    ['03/04/2026 10:00', ambiguous],
  ],
  uuid: [
    ['{A0EEBC999C0B4EF8BB6D6BB9BD380A11}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    ['a0eebc99', invalid],
  ],
};

describe.each(Object.entries(cases))('a %s column', (type, inputs) => {
  for (const [given, expected, valueFormat] of inputs) {
    test(`reads ${JSON.stringify(String(given))} as ${expected} under ${JSON.stringify(valueFormat ?? {})}`, () => {
      expect(loaded(type, given, valueFormat)).toBe(expected);
    });
  }
});

test.each([
  ['numeric', '1,234', {}, 'decimalMark'],
  ['numeric', '1.5', comma, 'decimalMark'],
  ['numeric', 'n/a', {}, 'nullMarker'],
  ['date', '46085', {}, 'format the column'],
  ['date', '03/04/2026', {}, 'dateFormat'],
  ['date', '13/04/2026', monthFirst, 'dateFormat'],
  ['timestamp', '13/04/2026 10:00', monthFirst, 'dateFormat'],
])(
  'the reason for rejecting the %s %s names the fix and not the value',
  (type, given, valueFormat, option) => {
    const { reason } = readValue(type, given, {
      decimalMark: undefined,
      dateFormat: undefined,
      ...valueFormat,
    });
    expect(reason).toContain(option);
    expect(readValue(type, given, {}).reason ?? '').not.toMatch(/decimalMark|dateFormat|nullMarker/);
    expect(reason).not.toContain(given);
  },
);

test.each(Object.keys(cases).slice(1))('a %s column rejects very long text', (type) => {
  for (const unit of ['9', ' 1', '1,000', ' ']) expect(loaded(type, `x${unit.repeat(1e6)}x`)).toBe(invalid);
});
