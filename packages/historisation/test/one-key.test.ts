import { connect } from '@red/core';
import { dropTable, read, readJoined, readStream } from '@red/historisation';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { codeOf, collect, day, item, itemWith, load } from './support/deliveries.js';

const where = { id: '1' };

/** Often enough for the statement to be prepared, and to get a plan that is kept. */
async function warmRead(db, table, options = {}) {
  const answers = [];
  for (let turn = 0; turn < 8; turn++) answers.push(await read(db, table, { where, ...options }));
  expect(answers).toEqual(answers.map(() => answers[0]));
  return answers[0];
}

onEveryAdapter('reading one key on a handle that knows the table', (open) => {
  test('follows when the table appears, is widened, gains a column, and is made anew', async () => {
    const db = await open();
    const narrow = itemWith({ value: 'integer' });
    expect(await warmRead(db, narrow)).toEqual([]);
    await load(db, 1, { 1: 5 }, { table: narrow });
    expect(await warmRead(db, narrow)).toEqual([{ id: '1', value: 5 }]);
    await load(db, 2, { 1: '5.5' }, { table: itemWith({ value: 'numeric' }) });
    expect(await warmRead(db, narrow)).toEqual([{ id: '1', value: '5.5' }]);
    const added = { table: itemWith({ value: 'numeric' }), unknownColumns: 'add' };
    await load(db, 3, [{ id: '1', value: '6', note: 'n' }], added);
    expect(await warmRead(db, narrow)).toEqual([{ id: '1', value: 6, note: 'n' }]);

    for (const [type, value] of [
      ['integer', 7],
      ['boolean', true],
    ]) {
      await dropTable(db, narrow.name);
      expect(await warmRead(db, narrow)).toEqual([]);
      await load(db, 1, { 1: value }, { table: itemWith({ value: type }) });
      expect(await warmRead(db, narrow)).toEqual([{ id: '1', value }]);
    }
  });

  test('applies the other options, and refuses what any read refuses', async () => {
    const db = await open();
    await load(db, 2, { 1: 'a\tb\\N' });
    expect(await warmRead(db, item)).toEqual([{ id: '1', value: 'a\tb\\N' }]);
    for (const options of [{ on: day(1) }, { limit: 0 }, { where: { id: '1', value: 'other' } }])
      expect(await warmRead(db, item, options)).toEqual([]);
    expect(await codeOf(read(db, item, { where, knownAt: '2999-01-01T00:00:00Z' }))).toBe(
      'KNOWN_AT_UNSETTLED',
    );
    expect(await codeOf(read(db, item, { where: { ...where, other: 1 } }))).toBe('UNKNOWN_COLUMN');
    expect(await codeOf(read(db, item, { where, signal: AbortSignal.abort() }))).toBe('CANCELLED');
  });

  test('says which domain each row is from, as do the other reads', async () => {
    const db = await open();
    const table = itemWith({}, { domains: { south: {}, north: {} } });
    await load(db, 1, { 1: 's' }, { table, domain: 'south' });
    await load(db, 1, { 1: 'n' }, { table, domain: 'north' });
    const expected = [
      { id: '1', value: 'n', bdomain: 'north' },
      { id: '1', value: 's', bdomain: 'south' },
    ];
    const options = { withDomain: true };
    expect(await warmRead(db, table, options)).toEqual(expected);
    expect(await read(db, table, options)).toEqual(expected);
    expect(await collect(readStream(db, table, { ...options, fused: true }))).toEqual(expected);
    expect(await readJoined(db, table, {}, options)).toEqual(expected);
    expect(await warmRead(db, table, { domain: 'south' })).toEqual([{ id: '1', value: 's' }]);
  });
});

test.skipIf(!serverUrl)(
  "one key is exact on a host's connection with other settings, and leaves them",
  async () => {
    const connection = { TimeZone: 'Asia/Kathmandu', DateStyle: 'SQL, DMY', extra_float_digits: -5 };
    const pool = postgres(serverUrl, { max: 1, transform: postgres.camel, connection });
    onTestFinished(() => pool.end());
    const db = await connect(pool, { prefix: uniquePrefix() });
    const table = itemWith({ value: 'double', seen_at: 'timestamp', born_on: 'date' });
    const row = { id: '1', value: 0.1 + 0.2, seen_at: '2020-03-01T10:00:00.123456Z', born_on: '2020-01-02' };
    await load(db, 1, [row], { table });
    expect(await warmRead(db, table)).toEqual([row]);
    const [after] = await pool`
    select current_setting('TimeZone') as zone,
           (select count(*)::integer from pg_prepared_statements where statement ~ 'wanted[ ]key') as prepared`;
    expect(after).toEqual({ zone: 'Asia/Kathmandu', prepared: table.distributed ? 0 : 1 });
  },
);
