import fc from 'fast-check';
import { expect, test } from 'vitest';
import { spellings } from '../../../test/support/spellings.js';
import {
  byteBlock,
  canonicalTest,
  copyUtcTimestamp,
  parseJson,
  readValue,
  zoneOfUtcTimestamp,
} from '../src/internal/index.js';

const seed = Number(process.env.RED_TEST_SEED ?? 19);
const numRuns = 4000 * Number(process.env.RED_TEST_EFFORT ?? 1);

/** The text between digits, which a check must not take for a part of it. */
const inLine = (text) => [Buffer.from(`1${text}00`), 1, 1 + Buffer.byteLength(text)] as const;

test.each(['integer', 'bigint', 'numeric', 'double', 'date', 'uuid'] as const)(
  'a canonical %s is what its codec makes of it, in every value format',
  (type) => {
    const formats = [
      {},
      { decimalMark: '.' },
      { decimalMark: ',' },
      { decimalMark: 'unknown', dateFormat: 'DD/MM/YYYY' },
    ];
    const texts = fc.sample(spellings(type), { seed, numRuns });
    const accepted = formats.flatMap((format) =>
      texts.filter((text) => canonicalTest(type, format)?.(...inLine(text))).map((text) => [text, format]),
    );
    expect(accepted.length).toBeGreaterThan(numRuns / 4);
    expect(accepted.filter(([text, format]) => readValue(type, text, format) !== text)).toEqual([]);
  },
);

test.each(['integer', 'bigint', 'numeric', 'double'] as const)(
  'so is a canonical %s that is a number in JSON',
  (type) => {
    const accepted = fc
      .sample(spellings(type), { seed, numRuns })
      .filter((text) => canonicalTest(type, 'json')(...inLine(text)));
    expect(accepted.length).toBeGreaterThan(numRuns / 8);
    expect(
      accepted.filter((text) => readValue(type, parseJson(text), { decimalMark: ',' }) !== text),
    ).toEqual([]);
  },
);

test.each(['UTC', 'Asia/Kolkata'])(
  'a timestamp that is copied is what its codec makes of it in %s',
  (timeZone) => {
    const target = Buffer.alloc(64);
    const copies = fc.sample(spellings('timestamp'), { seed, numRuns }).flatMap((text) => {
      const [bytes, start, end] = inLine(text);
      const zone = zoneOfUtcTimestamp(bytes, start, end, timeZone === 'UTC');
      if (zone < 0) return [];
      const length = copyUtcTimestamp(byteBlock(bytes), start, zone, byteBlock(target, 0).view, 0);
      return [[text, target.toString('utf8', 0, length)]];
    });
    expect(copies.length).toBeGreaterThan(numRuns / 4);
    expect(copies.filter(([text, copy]) => readValue('timestamp', text, { timeZone }) !== copy)).toEqual([]);
  },
);
