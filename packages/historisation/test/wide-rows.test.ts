import { correct, historise, read, rejects } from '@red/historisation';
import { expect, test } from 'vitest';
import { citusUrl, onEveryAdapter, onServer } from '../../../test/support/adapters.js';
import { codeOf, day, itemWith, load } from './support/deliveries.js';

const filled = (count, value) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`c${n}`, value]));
const rowOf = (id, count, value, columns = 400) => ({
  id,
  value: null,
  ...filled(columns, null),
  ...filled(count, value),
});

onEveryAdapter('a row of many values', (open) => {
  test('that cannot fit a page is rejected by line, and its key keeps its history', async () => {
    const db = await open();
    const table = itemWith(filled(400, 'text'));
    // The key takes 2 bytes and each value 24, while a longer value takes 18.
    const [widest, long] = [
      rowOf('1', 320, 'x'.repeat(23)),
      rowOf('2', 400, 'a long value, which is moved out'),
    ];
    const tooWide = rowOf('1', 321, 'é'.repeat(11).concat('x'));
    await load(db, 1, [widest, long], { table });
    await load(db, 2, [long, tooWide], { table });
    expect(await rejects(db, table)).toMatchObject([{ line: 2, code: 'ROW_TOO_WIDE' }]);
    expect(await read(db, table)).toEqual([widest, long]);
    expect(await codeOf(correct(db, table, { row: tooWide, from: day(1), reason: 'test' }))).toBe(
      'INVALID_VALUE',
    );
  });
});

onServer('a row of many values', (open) => {
  test.each([
    ['bigint', 961, '1'],
    ['numeric', 699, '12345678.12345678'],
  ])('of %s fits up to %i of them, also as a stored statement and once closed', async (type, max, value) => {
    const db = await open();
    const table = itemWith(filled(1000, type));
    const rows = [rowOf('1', max, value, 1000), rowOf('2', max + 1, value, 1000)];
    const delta = { table, mode: 'delta' };
    expect((await load(db, 1, rows, delta)).counts).toMatchObject({ added: 1, rejected: 1 });
    expect((await load(db, 2, [rowOf('1', max, '2', 1000)], delta)).counts.changed).toBe(1);
  });

  test('that only Postgres finds too wide fails the load with advice', async () => {
    const table = itemWith(filled(420, 'text'));
    // Each shrinks to some 22 bytes, and so stays in the row.
    await expect(historise(await open(), table, [rowOf('1', 420, 'x'.repeat(700))])).rejects.toMatchObject({
      // Citus passes on a worker's error in a COPY without its SQLSTATE.
      code: citusUrl ? 'DATABASE_ERROR' : 'LIMIT_EXCEEDED',
      message: expect.stringContaining(citusUrl ? 'row is too big' : 'split its table'),
    });
  });
});
