import { addWorkingDays, businessDay, defineCalendar, dueDate, feedStatus } from '@red/automation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextDueTime } from '../src/calendar/schedule.js';

const vienna = defineCalendar({ timeZone: 'Europe/Vienna', rollover: '02:30', holidays: ['2026-04-06'] });

test.each([
  ['2026-01-15T01:29Z', '2026-01-14'],
  ['2026-01-15T01:30Z', '2026-01-15'],
  ['2026-07-15T00:30Z', '2026-07-15'],
  // The clocks skip 02:30, and the day begins as they jump.
  ['2026-03-29T00:59Z', '2026-03-28'],
  ['2026-03-29T01:00Z', '2026-03-29'],
  // They show it twice, and the day does not go back.
  ['2026-10-25T00:29Z', '2026-10-24'],
  ['2026-10-25T00:30Z', '2026-10-25'],
  ['2026-10-25T01:15Z', '2026-10-25'],
])('at %s the business day in Vienna is %s', (at, day) => {
  expect(businessDay(vienna, new Date(at))).toBe(day);
});

test('the business day is the latest that the clocks have shown, less the rollover', () => {
  const changes = {
    'America/Havana': ['2026-03-08T05:00Z', '2026-11-01T05:00Z'],
    'America/Santiago': ['2026-04-05T03:00Z', '2026-09-06T04:00Z'],
    'Australia/Lord_Howe': ['2026-04-04T15:00Z', '2026-10-03T15:30Z'],
    'America/New_York': ['2026-03-08T07:00Z', '2026-11-01T06:00Z'],
  };
  const quarter = 15 * 60_000;
  const around = Object.entries(changes).flatMap(([zone, instants]) =>
    instants.map((at) => [zone, Date.parse(at)]),
  );
  const rollovers = ['00:00', '00:30', '01:45', '02:15', '06:00', '23:30'];
  fc.assert(
    fc.property(
      fc.constantFrom(...around),
      fc.integer({ min: -12, max: 12 }),
      fc.constantFrom(...rollovers),
      ([timeZone, change], steps, rollover) => {
        const at = change + steps * quarter;
        const clock = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
        const shown = Array.from({ length: 9 }, (_, back) =>
          Date.parse(`${clock.format(at - back * quarter)}Z`),
        );
        const expected = new Date(Math.max(...shown) - Date.parse(`1970-01-01T${rollover}Z`))
          .toISOString()
          .slice(0, 10);
        expect(businessDay(defineCalendar({ timeZone, rollover }), at)).toBe(expected);
      },
    ),
    { seed: 9, numRuns: 600 },
  );
});

test('working days pass over weekends and holidays', () => {
  expect([addWorkingDays(vienna, '2026-04-03', 1), addWorkingDays(vienna, '2026-04-07', -2)]).toEqual([
    '2026-04-07',
    '2026-04-02',
  ]);
});

test.each([
  [{}, '2026-04-04T00:29Z', '2026-04-02'],
  [{}, '2026-04-04T00:30Z', '2026-04-03'],
  [{}, '2026-04-07T12:00Z', '2026-04-03'],
  [{ by: '18:00' }, '2026-04-07T15:59Z', '2026-04-03'],
  [{ by: '18:00' }, '2026-04-07T16:00Z', '2026-04-07'],
  [{ by: '01:00' }, '2026-04-07T22:59Z', '2026-04-03'],
  [{ by: '01:00' }, '2026-04-07T23:00Z', '2026-04-07'],
  [{ by: '08:00', lagDays: 1 }, '2026-04-07T05:59Z', '2026-04-02'],
  [{ by: '08:00', lagDays: 1 }, '2026-04-07T06:00Z', '2026-04-03'],
])('expecting %j, at %s the delivery for %s is due', (expectation, at, date) => {
  expect(dueDate(vienna, expectation, new Date(at))).toBe(date);
});

test.each([
  [['04-02', '04-03', '04-07'], {}, 'up to date', []],
  [['04-02', '04-03'], {}, 'late', ['04-07']],
  [['04-01', '04-04', '04-07'], {}, 'missing dates', ['04-02', '04-03']],
  [['04-03', '04-08'], {}, 'missing dates', ['04-07']],
  [['04-07'], { since: '2026-04-03' }, 'missing dates', ['04-03']],
  [[], {}, 'late', ['04-07']],
  [[], { since: '2026-05-01' }, 'up to date', []],
  [['01-01'], undefined, 'up to date', []],
  [[], false, 'up to date', []],
])('deliveries %j, expecting %j, are %s', (days, expectation, state, missing) => {
  const dated = (list) => list.map((day) => `2026-${day}`);
  expect(
    feedStatus(vienna, { dates: dated(days), expect: expectation }, new Date('2026-04-08T10:00Z')),
  ).toMatchObject({
    state,
    missingDates: dated(missing),
  });
});

test('a daily cron schedule comes once a day when the clocks skip or repeat its time', () => {
  const next = (after) =>
    new Date(nextDueTime('30 2 * * *', 'Europe/Vienna', Date.parse(after))).toISOString().slice(5, 16);
  expect(next('2026-03-28T01:30Z').slice(0, 5)).toBe('03-29');
  expect(['2026-10-24T00:30Z', '2026-10-25T00:30Z', '2026-10-25T01:10Z'].map(next)).toEqual([
    '10-25T00:30',
    '10-26T01:30',
    '10-26T01:30',
  ]);
});
