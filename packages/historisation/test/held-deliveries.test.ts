import { provenance, read, rejects } from '@red/historisation';
import { getRun, runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  counts,
  csvText,
  failure,
  file,
  item,
  load,
  manyRows,
  timelineOf,
} from './support/deliveries.js';

const withBadRows = (total, bad) =>
  manyRows(total).map((row, index) => (index < bad ? { ...row, value: '\0' } : row));

onEveryAdapter('a delivery that looks broken', (open) => {
  test('is held when it has only a header, nothing at all, or is cut short', async () => {
    const db = await open();
    await load(db, 1, file(csvText(manyRows(100))));
    for (const source of [file('id,value\n'), file(''), [], file(csvText(manyRows(40)))]) {
      const { code, details } = await failure(load(db, 2, source));
      expect(code).toBe('DELIVERY_HELD');
      expect(details.reasons).toHaveLength(1);
      expect((await getRun(db, details.run)).status).toBe('held');
    }
    expect(await read(db, item)).toHaveLength(100);
  });

  test.each([true, false])(
    'may end 20% of 100 keys, or half of 10 to 99 (fingerprints: %s)',
    async (fingerprints) => {
      const db = await open();
      await load(db, 1, manyRows(100), { fingerprints });
      expect(await codeOf(load(db, 2, manyRows(79), { fingerprints }))).toBe('DELIVERY_HELD');
      expect((await load(db, 2, manyRows(80), { fingerprints })).counts.deleted).toBe(20);
      await load(db, 3, manyRows(99), { fingerprints });
      for (const count of [1, 49])
        expect(await codeOf(load(db, 4, manyRows(count), { fingerprints }))).toBe('DELIVERY_HELD');
      for (const count of [50, 25, 13, 10]) await load(db, 4, manyRows(count), { fingerprints });
      expect(await codeOf(load(db, 5, manyRows(4), { fingerprints }))).toBe('DELIVERY_HELD');
      await load(db, 5, manyRows(9), { fingerprints });
      expect((await load(db, 6, manyRows(1), { fingerprints })).counts.deleted).toBe(8);
    },
  );

  test('is held when over half, or over 5% of 100, is rejected, and its rejects can be inspected', async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, withBadRows(2, 2), { mode: 'delta' }))).toBe('DELIVERY_HELD');
    const { details } = await failure(load(db, 1, withBadRows(100, 6)));
    expect(await rejects(db, item, { run: details.run })).toHaveLength(6);
    expect(await read(db, item)).toEqual([]);
    expect((await load(db, 1, withBadRows(100, 5))).counts.rejected).toBe(5);
    for (const [total, bad] of [
      [52, 51],
      [99, 50],
      [3, 2],
    ])
      expect(await codeOf(load(db, 2, withBadRows(total, bad), { mode: 'delta' }))).toBe('DELIVERY_HELD');
    expect((await load(db, 2, withBadRows(98, 49))).counts.rejected).toBe(49);
  });

  test('loads with force, which the run log records', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    const run = await load(db, 2, [], { force: true });
    expect(await timelineOf(db, '1')).toBe('a[1,2)');
    expect((await provenance(db, item, run.id)).forced).toMatch(/empty/);
    expect(JSON.stringify(await runLog(db, { run: run.id }))).toMatch(/force/i);
  });

  test('is held when it misses the expected number of rows, while an empty delta is fine', async () => {
    const db = await open();
    expect(await codeOf(load(db, 1, manyRows(3), { expectedRows: 4 }))).toBe('DELIVERY_HELD');
    await load(db, 1, manyRows(4), { expectedRows: 4 });
    expect((await load(db, 2, [], { mode: 'delta' })).counts).toEqual(counts({}));
    expect(await read(db, item)).toHaveLength(4);
  });
});
