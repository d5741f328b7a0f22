import { defineTable, inMemory } from '@red/core';
import { erase, inventory, setRetention } from '@red/gdpr';
import { applyTable, historise, read } from '@red/historisation';
import { findRuns, withRun } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter, openMemory } from '../../../test/support/adapters.js';
import {
  customer,
  day,
  delta,
  expectForgotten,
  order,
  personal,
  sale,
  ship,
  subject,
  to,
  withCustomers,
} from './shop.js';

onEveryAdapter('the key of an anonymised subject', (open) => {
  test('gets a pseudonym of the right type in each personal part, which later loads keep', async () => {
    const db = await open();
    const part = (type, more) => ({ type, personal: true, ...more });
    const key = {
      clinic: 'text',
      token: part('uuid'),
      born: part('date'),
      seen: part('timestamp'),
      adult: part('boolean'),
      ward: part('text', { nullable: true }),
    };
    const patient = defineTable({
      name: 'patient',
      key: Object.keys(key),
      columns: { ...key, name: personal, visits: 'integer' },
    });
    const ann = {
      clinic: 'North',
      token: '123e4567-e89b-12d3-a456-426614174000',
      born: '1980-05-17',
      seen: '2026-01-02T10:00:00.000Z',
      adult: true,
      ward: null,
    };
    await historise(db, patient, [{ ...ann, name: 'MARK', visits: 1 }], day(1));
    await erase(db, patient, ann, { tables: { patient: { action: 'anonymise' } } });

    const [left] = await read(db, patient);
    expect(left).toEqual({
      clinic: 'North',
      token: expect.stringMatching(/^e7a5ed00-0000-/),
      born: expect.stringMatching(/^0\d{3}-\d\d-\d\d$/),
      seen: expect.stringMatching(/^0\d{3}-.*T00:00:00.000Z$/),
      adult: true,
      ward: null,
      name: null,
      visits: 1,
    });
    const run = await historise(db, patient, [{ ...ann, name: 'MARK', visits: 2 }], day(2));
    expect(run.counts).toMatchObject({ added: 0, changed: 1, deleted: 0 });
    expect(await read(db, patient)).toEqual([{ ...left, visits: 2 }]);
    await expectForgotten(db);
  });
});

onEveryAdapter('an erased person in text', (open) => {
  test('is found by rare values within a JSON column, and by those of a rejected record', async () => {
    const db = await open();
    const columns = {
      id: 'text',
      contact: { type: 'json', personal: true },
      born: { type: 'date', personal: true },
    };
    const person = defineTable({ name: 'person', key: ['id'], columns });
    const contact = { phones: ['MARK-555-0100'], kind: 'private', since: '2020-01-01' };
    await historise(db, person, [{ id: 'P1', contact, born: null }], day(1));
    await historise(db, person, [{ id: 'P1', contact: null, born: 'MARK@example.com' }], delta(2));
    await withRun(
      db,
      { kind: 'chore', user: 'MARK-555-0100 or MARK@example.com, private since 2020-01-01' },
      () => {},
    );

    await erase(db, person, { id: 'P1' });
    expect(await findRuns(db, { kind: 'chore' })).toMatchObject([
      { user: '[erased] or [erased], private since 2020-01-01' },
    ]);
    await expectForgotten(db);
  });
});

test("a child by dates is erased for each day on which its parent by timestamps was the subject's at some time", async () => {
  const db = await withCustomers(openMemory);
  const columns = { id: 'text', customer_id: to('customer') };
  const timed = defineTable({ name: 'order', key: ['id'], columns, businessTime: 'timestamp' });
  await historise(db, timed, [{ id: 'O1', customer_id: subject.id }], {
    businessDate: '2026-03-01T08:00:00Z',
  });
  await historise(db, timed, [{ id: 'O1', customer_id: 'C2' }], { businessDate: '2026-03-03T12:00:00Z' });
  for (const [n, phone] of [
    [2, 'MARK-2'],
    [3, 'MARK-3'],
    [4, 'Elm'],
  ])
    await historise(db, ship, [{ id: `P${n}`, sale: 'O1', phone }], delta(n));

  await erase(db, customer, subject);
  expect((await read(db, ship)).map(({ phone }) => phone)).toEqual([null, null, 'Elm']);
  await expectForgotten(db);
});

test('a key that comes for the subject on many dates still passes to its next owner', async () => {
  const db = await withCustomers(openMemory);
  const on = (days) => ({
    mode: 'delta',
    businessDate: new Date(Date.UTC(2025, 0, days)).toISOString().slice(0, 10),
  });
  await erase(db, customer, subject);
  await historise(db, order, [sale('C2', 'Elm Street')], on(100));
  for (let days = 1; days <= 20; days++) await historise(db, order, [sale(subject.id, 'MARK')], on(days));
  await historise(db, order, [sale(subject.id, 'MARK')], on(200));
  for (const [days, phone] of [
    [10, 'MARK'],
    [150, 'Elm'],
    [210, 'MARK'],
  ])
    await historise(db, ship, [{ id: `P${1000 + days}`, sale: 'O1', phone }], on(days));

  expect((await read(db, ship)).map(({ phone }) => phone)).toEqual([null, 'Elm', null]);
  await expectForgotten(db);
});

test('the inventory lists the key domains of a personal key and of a personal reference, and the live days of events', async () => {
  const db = inMemory();
  const columns = { no: personal, owner: { ...to('customer'), personal: true } };
  const call = defineTable({ name: 'call', key: ['no'], columns, events: true });
  await applyTable(db, call);
  await setRetention(db, { table: call, liveDays: 30 });
  const entries = await inventory(db);
  expect(entries).toMatchObject([
    { column: 'no', liveDays: 30 },
    { column: 'owner', liveDays: 30 },
  ]);
  expect(entries.map(({ storedIn }) => storedIn.filter((place) => place.startsWith('key domain')))).toEqual([
    ['key domain table:call'],
    ['key domain table:customer'],
  ]);
});
