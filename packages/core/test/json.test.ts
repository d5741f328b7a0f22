import { codecs, limits, readValue } from '@red/core/internal';
import { expect, test } from 'vitest';

const stored = (given) => readValue('json', given, {});
const rejected = { code: 'INVALID_VALUE' };
const large = '12345678901234567890';

test('equal JSON has one stored text, given as text or as a value', () => {
  for (const given of [' {"b":[1.0,1e2], "a":"\\u00e9"}', { a: 'é', b: [1n, 100], c: undefined }]) {
    expect(stored(given)).toBe('{"a":"é","b":[1,100]}');
  }
});

test.each([large, '9007199254740993', '0.12345678901234567891', '1e400', '1e-400'])(
  'the number %s keeps every digit, also when it is read and loaded again',
  (number) => {
    const text = stored(`[${number}]`);
    expect(text).toBe(`[${readValue('numeric', number, {})}]`);
    expect(stored(codecs.json.toValue(text))).toBe(text);
  },
);

// A large number sends the text through another parser, which must behave the same.
test.each(['1', large])('keys are read alike beside the number %s', (number) => {
  expect(stored(`{"a":1,"a":null,"n":${number}}`)).toMatchObject(rejected);
  expect(stored(`{"a":1,"a":1,"n":${number}}`)).toBe(`{"a":1,"n":${number}}`);
  for (const key of ['__proto__', 'constructor', 'isLosslessNumber', 'toJSON']) {
    for (const member of ['true', '{"x":1}']) {
      const text = `{"${key}":${member},"z":${number}}`;
      expect(stored(text)).toBe(text);
      expect(stored(codecs.json.toValue(text))).toBe(text);
    }
  }
});

test('a string is JSON text, so a JSON string or null survives being read and loaded again', () => {
  for (const text of ['"a"', 'null', '"1"']) expect(stored(codecs.json.toValue(stored(text)))).toBe(text);
  expect(stored(null)).toBeNull();
  expect(stored('plain words')).toMatchObject(rejected);
});

test('nesting has a limit, which also stops a cycle', () => {
  const nested = (depth, inner = '') => '['.repeat(depth) + inner + ']'.repeat(depth);
  const cycle = {};
  Object.assign(cycle, { left: cycle, right: cycle });
  expect(stored(nested(limits.jsonDepth))).toBe(nested(limits.jsonDepth));
  for (const given of [nested(limits.jsonDepth + 1), nested(1e5), nested(1e5, large), cycle]) {
    expect(stored(given).reason).toContain('nested deeper');
  }
});

test.each([
  ['NaN', Number.NaN],
  ['a function', () => 1],
  ['a Map', new Map([[1, 2]])],
  ['an invalid Date', new Date(Number.NaN)],
  ['a Promise', Promise.resolve(1)],
  ['NUL', '\0'],
  ['half a surrogate pair in a key', { '\ud800': 1 }],
])('%s is rejected instead of dropped', (_, member) => {
  expect(stored({ member })).toMatchObject(rejected);
});
