import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CursorTracker } from '../src/remote/cursor-tracker.js';
import { positionText } from '../src/remote/position.js';

const now = Date.parse('2026-03-02T00:00:00Z');

function track(committed, values, options = {}) {
  const tracker = new CursorTracker('The source', { column: 'at', ...options }, committed, now);
  for (const value of values) tracker.observe(value);
  return { from: tracker.from && positionText(tracker.from), cursor: tracker.cursor() };
}

test.each([
  ['2026-03-01T10:00:00Z', '2026-03-01T09:45:00Z'],
  ['2025-10-26T02:59:00', '2025-10-26T01:44:00'],
  ['2026-03-01', '2026-02-28'],
  ['9007199254741993', '9007199254740993'],
  ['1772359200000', '1772358300000'],
  ['0001-01-01T00:00:00Z', undefined],
])('by default the reading after %s begins at %s', (cursor, from) => {
  expect(track(cursor, [])).toEqual({ from, cursor });
});

test('instants are compared across offsets, and rounded down', () => {
  const values = ['2026-03-01T11:30:00+02:00', '2026-03-01 10:00:00.999999+00', '2026-03-01T15:00+0530'];
  expect(track(undefined, values).cursor).toBe('2026-03-01T10:00:00Z');
  expect(track(undefined, ['-1.5', '-7']).cursor).toBe('-2');
});

test('a jump in a number moves the cursor only once many rows have made it', () => {
  const after = (rows) =>
    track(
      '7',
      Array.from({ length: rows }, (_, n) => String(5_000_000 + n)),
    ).cursor;
  expect([after(1), after(15), after(16)]).toEqual(['7', '7', '5000015']);
});

test('values with no place, and times in the future, do not move the cursor', () => {
  const values = [
    null,
    'infinity',
    '0000-00-00 00:00:00+00',
    '12026-01-01 00:00:00+00',
    '2026-03-02T00:00:01Z',
  ];
  expect(track('2026-03-01T10:00:00Z', values).cursor).toBe('2026-03-01T10:00:00Z');
  expect(track(undefined, values).cursor).toBeUndefined();
});

test.each([
  ['text', undefined, ['abc'], {}],
  ['a changed type', '7', ['2026-03-01'], {}],
  ['a duration for a number', undefined, ['7'], { overlap: '1 hour' }],
  ['a number for a time', undefined, ['2026-03-01'], { overlap: 5 }],
])('%s is refused', (_, cursor, values, options) => {
  expect(() => track(cursor, values, options)).toThrow(expect.objectContaining({ code: 'INVALID_CURSOR' }));
});

test('every row that is no later than the overlap is read, and the cursor never goes back', () => {
  const commits = fc.array(fc.array(fc.record({ step: fc.nat(3), late: fc.nat(5) })));
  fc.assert(
    fc.property(commits, (rounds) => {
      const rows = [];
      let clock = 2n ** 62n;
      let cursor: string | undefined;
      for (const round of rounds) {
        for (const { step, late } of round) {
          clock += BigInt(step);
          rows.push({ at: clock - BigInt(late), read: false });
        }
        const { from } = track(cursor, [], { overlap: 5 });
        const found = rows.filter(({ at }) => from === undefined || at >= BigInt(from));
        for (const row of found) row.read = true;
        const next = track(
          cursor,
          found.map(({ at }) => String(at)),
          { overlap: 5 },
        ).cursor;
        expect(BigInt(next ?? 0)).toBeGreaterThanOrEqual(BigInt(cursor ?? 0));
        expect(rows.filter(({ read }) => !read)).toEqual([]);
        cursor = next;
      }
    }),
    { seed: 8 },
  );
});
