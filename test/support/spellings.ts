import fc from 'fast-check';

const digits = (maxLength) =>
  fc.string({ unit: fc.constantFrom(...'0000123456789'), minLength: 1, maxLength });
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const sign = fc.constantFrom('', '', '-');
const whole = (maxLength) => digits(maxLength).map((text) => String(BigInt(text)));
const decimal = (maxLength) =>
  joined(sign, whole(maxLength), fc.oneof(fc.constant(''), joined(fc.constant('.'), digits(maxLength))));
const instant = fc.oneof(
  fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31T23:59:59Z'), noInvalidDate: true }),
  fc
    .constantFrom('0001-01-01', '1999-12-31T23:59:59Z', '2000-01-01', '2000-02-29', '2024-02-29')
    .map((text) => new Date(text)),
);
const day = fc.oneof(
  { weight: 6, arbitrary: instant.map((date) => date.toISOString().slice(0, 10)) },
  fc.constantFrom('1900-02-29', '2023-02-29', '2026-04-31', '0000-01-01', '2026-00-10', '31.12.2026'),
);

/** Values as they are stored, and as close to that as a check could confuse. */
const usual = {
  text: fc.string({ unit: fc.constantFrom(...'abcN ,;"\\\t\n\r\b\x01\x1e\x1fé€😀%'), maxLength: 9 }),
  integer: fc.oneof(joined(sign, whole(10)), fc.constantFrom('2147483647', '-2147483648', '2147483648')),
  bigint: fc.oneof(
    joined(sign, whole(19)),
    fc.constantFrom('9223372036854775807', '9007199254740992', '-9223372036854775808'),
  ),
  numeric: fc.oneof(decimal(4), decimal(25)),
  double: fc.oneof(
    decimal(3),
    decimal(9),
    fc.double().map(String),
    joined(fc.constant('0.00000'), digits(3)),
  ),
  boolean: fc.constantFrom('true', 'false', 'true', 'false', 't', 'f', '1', '0', '1.0', 'Yes'),
  date: day,
  timestamp: joined(
    instant
      .map((date) => date.toISOString().slice(0, 19))
      .chain((text) => fc.constantFrom(text, text, text.replace('T', ' '))),
    fc.oneof(fc.constant(''), joined(fc.constant('.'), digits(7))),
    fc.constantFrom('Z', 'Z', '', '+00', '+00:00', '+00:30', '+01'),
  ),
  uuid: fc.uuid(),
  json: fc.json({ maxDepth: 2 }),
};

export const spelledTypes = Object.keys(usual);

const slips = ['', ...'0159.,-+: eETZaAg/"\0'];

/** Texts for a column of this type. One in five has a character more, less or other than usual. */
export function spellings(type) {
  const slipped = fc
    .tuple(usual[type], fc.nat(), fc.nat(1), fc.constantFrom(...slips))
    .map(([text, place, removed, slip]) => {
      const characters = [...text];
      characters.splice(place % (characters.length + 1), removed, slip);
      return characters.join('');
    });
  return fc.oneof({ weight: 4, arbitrary: usual[type] }, slipped);
}
