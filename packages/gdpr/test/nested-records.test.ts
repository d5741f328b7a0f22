import { defineTable } from '@red/core';
import { defineErasure, erase, exportSubject } from '@red/gdpr';
import { historise, read, rejects, retypeColumns, storedTables } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import {
  customer,
  day,
  delta,
  expectForgotten,
  order,
  personal,
  sale,
  subject,
  theirs,
  to,
  withCustomers,
} from './shop.js';

const team = defineTable({ name: 'team', key: ['id'], columns: { id: 'text', size: 'integer' } });
const member = defineTable({
  name: 'member',
  key: ['team', 'place'],
  columns: {
    team: to('team'),
    place: 'integer',
    person: { ...to('customer'), from: 'person.id' },
    phone: { ...personal, from: 'person.contact.phone' },
  },
});
const itemOf = (id, phone) => ({ person: { id, contact: { phone } } });

onEveryAdapter('an erasure', (open) => {
  test('finds a person in the lists of staged and rejected records, and in what a transform has split', async () => {
    const db = await withCustomers(open);
    const members = [itemOf(subject.id, 'MARK-555'), itemOf('C2', '556')];
    const records = [1, 'many'].map((size) => ({ id: `T${size}`, size, members }));
    const options = { ...delta(2), children: [{ table: member, from: 'members', position: 'place' }] };
    await historise(db, team, records, options);
    const transform = ({ id, members }) => members.map((each, place) => ({ team: `${id}b`, place, ...each }));
    await historise(db, member, records, { ...delta(2), transform });

    await erase(db, customer, subject);
    await expectForgotten(db);
    expect(await rejects(db, member)).toMatchObject([{ fields: members[1] }]);
    await historise(db, team, records, { ...options, ...day(3) });
    await expectForgotten(db);
  });

  test("takes the items of a person's rejected record, also when that comes again", async () => {
    const db = await withCustomers(open);
    const item = defineTable({
      name: 'item',
      key: ['sale', 'n'],
      columns: { sale: to('order'), n: 'integer', note: personal },
    });
    const options = { ...delta(2), children: [{ table: item, from: 'items', position: 'n' }] };
    const bad = (record, note) => ({ ...record, total: 'many', items: [{ note }] });
    const records = [
      bad(theirs, 'MARK-gift'),
      bad({ ...theirs, id: null }, 'MARK-card'),
      bad(sale('C2', 'Elm', 'O2'), 'two'),
    ];
    await historise(db, order, records, options);
    expect(
      JSON.stringify((await exportSubject(db, customer, subject)).tables.item.rejects).match(/MARK-\w+|two/g),
    ).toEqual(['MARK-gift', 'MARK-gift', 'MARK-card', 'MARK-card']);

    await erase(db, customer, subject);
    await expectForgotten(db);
    expect(await rejects(db, item)).toMatchObject([{ fields: { note: 'two' } }]);
    await historise(db, order, [...records, bad({ ...theirs, id: 'O3' }, 'MARK-new')], {
      ...options,
      ...day(3),
    });
    await expectForgotten(db);
    expect(await read(db, item)).toEqual([]);
  });

  test('is honoured after a retyping, which a key with erased values refuses', async () => {
    const db = await open();
    const person = defineTable({ name: 'person', key: ['id'], columns: { id: 'text', vip: personal } });
    const records = ['+1', '+2', '+3'].map((id) => ({ id, vip: 'yes' }));
    await historise(db, person, records, day(1));
    await defineErasure(db, person, { action: 'anonymise', replace: { vip: 'no' } });
    await retypeColumns(db, person, { id: 'integer' });
    await erase(db, (await storedTables(db))[0], { id: 1 });
    await retypeColumns(db, person, { vip: 'boolean' });

    const [table] = await storedTables(db);
    expect((await historise(db, table, records, day(2))).counts).toMatchObject({ added: 0, changed: 0 });
    expect((await read(db, table)).map(({ id, vip }) => [id > 0, vip])).toEqual([
      [false, false],
      [true, true],
      [true, true],
    ]);
    await expect(retypeColumns(db, person, { id: 'date' })).rejects.toThrow('keys have been erased');
  });
});
