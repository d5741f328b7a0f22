import { encodeFields, sql } from '@red/core';
import { codecs, dayInZone, decodeFields, raw, readValue } from '@red/core/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';

const instant = fc.date({ min: new Date('0001-01-02'), max: new Date('9999-12-30'), noInvalidDate: true });
const text = fc.string({ unit: fc.constantFrom(...'aB \\N\t\n\r\b"é\uffff😀'), maxLength: 3 });
const decimal = fc.stringMatching(/^-?[019]{1,20}(\.[01]{0,3})?(e-?[0-2])?$/);
const givenValues = {
  text,
  integer: fc.integer(),
  bigint: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  numeric: fc.oneof(decimal, fc.constantFrom('10', '10.0', '-0.0', '0', '1e400', '1e-400', '2e400')),
  double: fc.oneof(fc.double(), fc.constantFrom(Number.NaN, -0, 0, 1e15, 1e21, Number.POSITIVE_INFINITY)),
  boolean: fc.boolean(),
  date: instant.map((date) => date.toISOString().slice(0, 10)),
  timestamp: fc
    .tuple(fc.oneof(instant, fc.constant(new Date(0))), fc.stringMatching(/^(\.[01]{1,6})?(Z|\+01|-05:30)$/))
    .map(([date, end]) => date.toISOString().slice(0, 19) + end),
  uuid: fc.uuid(),
  json: fc.oneof(
    fc.json({ maxDepth: 2 }),
    decimal.map((number) => `{"bb":${number},"c":"é"}`),
    fc.constantFrom('[1.0]', '[1]', '{"a":1,"b":2}', '{"b":2,"a":1}'),
  ),
};

onSqlAdapters('stored text', (open) => {
  test.each(Object.keys(givenValues))(
    'of type %s survives Postgres, which agrees on equality and order',
    async (type) => {
      const { sqlType, identity = String, toValue, compare } = codecs[type];
      const values = fc
        .sample(givenValues[type], { seed: 3, numRuns: 300 })
        .map((given) => readValue(type, given, { decimalMark: '.' }))
        .filter((stored) => typeof stored === 'string');
      expect(values.length).toBeGreaterThan(150);

      const copied = await (await open()).transaction(async (tx) => {
        const column = raw(type === 'text' ? 'text collate "C"' : sqlType);
        await tx.script(sql`create temporary table sample (id integer, value ${column}) on commit drop`);
        tx.copyIn(sql`sample`, values.map((value, id) => `${encodeFields([`${id}`, value])}\n`).join(''));
        return tx.copyOut(sql`select value, rank() over (order by value) from sample order by id`);
      });
      const rows = copied.toString().trimEnd().split('\n').map(decodeFields);
      const printed = rows.map(([value]) => value);
      expect(printed.map(toValue)).toEqual(values.map(toValue));
      expect(printed.map(identity)).toEqual(values.map(identity));
      if (type !== 'double' && type !== 'json') expect(printed).toEqual(values);

      const identities = values.map(identity);
      const disagreements = values.flatMap((left, i) =>
        values.flatMap((right, j) => {
          const order = Math.sign(rows[i][1] - rows[j][1]);
          // JSON cannot be in a key, so nothing is sorted by it.
          const sameOrder = type === 'json' || Math.sign(compare(left, right)) === order;
          return sameOrder && (identities[i] === identities[j]) === (order === 0) ? [] : [[left, right]];
        }),
      );
      expect(disagreements).toEqual([]);
    },
  );

  test.each([
    ['Europe/Berlin', '2021-03-28', 'skips'],
    ['Europe/Berlin', '2021-10-31', 'repeats'],
    ['America/New_York', '2021-11-07', 'repeats'],
    ['America/St_Johns', '2021-03-14', 'skips'],
    ['America/Sao_Paulo', '2018-11-04', 'skips'],
    ['Australia/Lord_Howe', '2021-04-04', 'repeats'],
    ['Pacific/Apia', '2011-12-30', 'skips'],
  ])(
    'of a time in %s around %s, when the clock %s, is the first instant that shows it',
    async (timeZone, day, change) => {
      const db = await open();
      const rows = await db.transaction((tx) =>
        tx.query(sql`
        with instant as (
          select ${day}::timestamptz + step * interval '15 minutes' as at from generate_series(-400, 400) step
        )
        select clock, min(at) as first, count(at) as times
        from generate_series(${day}::timestamp - interval '2 days', ${day}::timestamp + interval '2 days', '15 minutes') clock
        left join instant on at at time zone ${timeZone} = clock
        group by clock`),
      );
      expect(rows.map(({ times }) => times)).toContain(change === 'skips' ? '0' : '2');
      for (const { clock, first } of rows) {
        const stored = readValue('timestamp', clock, { timeZone });
        expect(stored.code ?? stored, clock).toBe(first ?? 'INVALID_VALUE');
        if (first)
          expect(dayInZone(Date.parse(codecs.timestamp.toValue(first)), timeZone)).toBe(clock.slice(0, 10));
      }
    },
  );
});
