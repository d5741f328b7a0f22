import { defineErasure, erase } from '@red/gdpr';
import { correct, provenance, read, rejects, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  codeOf,
  day,
  failure,
  file,
  item,
  itemWith,
  load,
  timelineOf,
  valuesOf,
} from './support/deliveries.js';

const correction = { row: { id: '1', value: 'c' }, from: day(2), to: day(4), reason: 'wrong value' };

onEveryAdapter('a correction', (open) => {
  test('of part of a row is refused with advice that fits a correction', async () => {
    const db = await open();
    await expect(correct(db, item, { ...correction, row: { id: '1', vlaue: 'c' } })).rejects.toThrow(
      /"vlaue" is not declared; check the spelling; column "value" is missing.*states the whole row/,
    );
  });

  test('wins over later deliveries in its interval, and what they brought appears when it is reversed', async () => {
    const db = await open();
    const table = itemWith({}, { stagingDays: 0 });
    await load(db, 1, { 1: 'a' }, { table });
    const run = await correct(db, table, { ...correction, author: 'controller' });
    await load(db, 3, { 1: 'hidden' }, { table });
    await load(db, 4, { 1: 'a' }, { table });
    expect(await timelineOf(db, '1')).toBe('a[1,2) c[2,4) a[4,)');
    expect(await provenance(db, table, run.id)).toMatchObject({
      mode: 'correction',
      author: 'controller',
      reason: 'wrong value',
    });
    await reverse(db, run.id);
    expect(await timelineOf(db, '1')).toBe('a[1,3) hidden[3,4) a[4,)');
  });

  test('gives way to a later correction, which may remove the row', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    await correct(db, item, correction);
    await correct(db, item, { remove: { id: '1' }, from: day(3), to: day(5), reason: 'closed' });
    expect(await timelineOf(db, '1')).toBe('a[1,2) c[2,3) a[5,)');
  });

  test('without an end is a delta', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a', 2: 'x' });
    await correct(db, item, { ...correction, to: undefined });
    expect(await valuesOf(db)).toEqual({ 1: 'c', 2: 'x' });
    await load(db, 5, { 1: 'a', 2: 'x' });
    expect(await timelineOf(db, '1')).toBe('a[1,2) c[2,5) a[5,)');
  });

  test('without an end is refused where an earlier correction or a sequence number would hide it', async () => {
    const db = await open();
    await load(db, 1, [{ id: '1', value: 'a', seq: 1 }], { mode: 'delta', sequenceColumn: 'seq' });
    const earlier = await correct(db, item, correction);
    const from = (number, to) =>
      correct(db, item, { ...correction, row: { id: '1', value: 'd' }, from: day(number), to });
    const refusal = (details) => ({
      code: 'CORRECTION_INEFFECTIVE',
      details: { cause: 'outranked', ...details },
    });
    expect(await failure(from(3))).toMatchObject(refusal({ run: earlier.id }));
    expect(await failure(from(1))).toMatchObject(refusal({}));
    expect(
      await failure(correct(db, item, { remove: { id: '1' }, from: day(3), reason: 'gone' })),
    ).toMatchObject(refusal({}));
    expect(await timelineOf(db, '1')).toBe('a[1,2) c[2,4) a[4,)');
    await from(3, day(5));
    await from(1, day(2));
    expect(await timelineOf(db, '1')).toBe('d[1,2) c[2,3) d[3,5) a[5,)');
  });

  test('of an untracked column alone is refused, until that is tracked', async () => {
    const db = await open();
    const table = itemWith({ seen: { type: 'integer', tracked: false } });
    const row = { id: '1', value: 'a', seen: 1 };
    await load(db, 1, [row], { table });
    const seenAgain = { ...correction, row: { ...row, seen: 2 } };
    expect(await failure(correct(db, table, seenAgain))).toMatchObject({
      code: 'CORRECTION_INEFFECTIVE',
      details: { cause: 'untracked', columns: ['seen'] },
    });
    // Stating the row as it is protects it from later deliveries.
    expect((await correct(db, table, { ...correction, row })).counts.unchanged).toBe(1);
    await correct(db, itemWith({ seen: 'integer' }), seenAgain);
    expect(await read(db, table, { on: day(2) })).toEqual([seenAgain.row]);
  });

  test("is refused where it has an erased person's key or values, and takes what erasure left", async () => {
    const db = await open();
    const table = itemWith(
      { owner: { type: 'text', references: 'item' }, address: { type: 'text', personal: true } },
      { name: 'parcel' },
    );
    const parcel = { id: 'P1', value: 'a', owner: '1', address: 'Mill Lane' };
    await load(db, 1, { 1: 'a' });
    await load(db, 1, [parcel], { table });
    await defineErasure(db, table, { action: 'anonymise' });
    await erase(db, item, { id: '1' });
    const refusal = { code: 'CORRECTION_INEFFECTIVE', details: { cause: 'erased' } };
    expect(await failure(correct(db, item, correction))).toMatchObject(refusal);
    expect(await failure(correct(db, table, { ...correction, row: parcel }))).toMatchObject(refusal);

    const row = { ...(await read(db, table))[0], value: 'c' };
    await correct(db, table, { ...correction, row });
    expect(await read(db, table, { on: day(2) })).toEqual([row]);
  });

  test('takes a row as it was read, in a domain that brings only some columns', async () => {
    const db = await open();
    const table = itemWith(
      { tier: 'text' },
      { domains: { north: { columns: { value: 'Wert' } }, south: {} } },
    );
    await load(db, 1, file('id,Wert\n1,a'), { table, domain: 'north' });
    const [row] = await read(db, table);
    await correct(db, table, { ...correction, row: { ...row, value: 'c' }, domain: 'north' });
    expect(await timelineOf(db, '1', { table })).toBe('a[1,2) c[2,4) a[4,)');
  });

  test('is refused without a reason, an interval or a whole and fitting row', async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' });
    for (const [change, code] of [
      [{ reason: ' ' }, 'INVALID_OPTIONS'],
      [{ to: day(2) }, 'INVALID_OPTIONS'],
      [{ remove: { id: '1' } }, 'INVALID_OPTIONS'],
      [{ row: { id: '1' } }, 'MISSING_COLUMN'],
      [{ row: { id: '1', value: 'c', typo: 1 } }, 'UNKNOWN_COLUMN'],
      [{ row: { id: '1', value: '\0' } }, 'INVALID_VALUE'],
    ]) {
      expect(await codeOf(correct(db, item, { ...correction, ...change }))).toBe(code);
    }
    expect(await timelineOf(db, '1')).toBe('a[1,)');
    expect(await rejects(db, item)).toEqual([]);
  });
});
