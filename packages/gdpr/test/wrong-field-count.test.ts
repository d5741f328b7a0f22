import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import { erase, exportSubject } from '@red/gdpr';
import { historise, read, rejects, reverse } from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { customer, day, delta, expectForgotten, order, personal, subject, withCustomers } from './shop.js';

const text = (...lines) => csv(Buffer.from(`${lines.join('\n')}\n`));
const keyedBy = (...key) =>
  defineTable({
    name: 'person',
    key,
    columns: { name: 'text', age: 'integer', id: 'integer', email: personal },
  });
const person = keyedBy('id');
const header = 'name,age,id,email';
const sound = ['"Zed, Ann",42,7,ann@x', 'Zed,30,42,bob@x', 'Cy,1,3,cy@x', 'Di,2,4,di@x'];
const emails = async (db, table) => (await read(db, table)).map(({ email }) => email).sort();

onEveryAdapter('a record with the wrong number of fields', (open) => {
  const [ann, bob] = [{ id: 7 }, { id: 42 }];
  const renaming = ({ id, ...rest }) => ({ id, ...rest });
  test.each([
    ['a shifted key', person, 'Zed, Ann,42,7,MARK@x', ann, bob],
    ['a lost field', person, 'MARK,7,42', ann, bob],
    ['a transform', person, 'Zed, Ann,42,7,MARK@x', ann, bob, renaming],
    [
      'a key that is cut in two',
      keyedBy('name'),
      'Zed, Ann,42,7,MARK@x',
      { name: 'Zed, Ann' },
      { name: 'Zed' },
    ],
    [
      'key parts that shift apart',
      keyedBy('age', 'id'),
      'MARK,42,0,7,x',
      { age: 42, id: 7 },
      { age: 30, id: 42 },
    ],
  ])(
    'with %s ends nobody, is in no export, and goes with its person',
    async (_, table, record, own, other, transform) => {
      const db = await open();
      await historise(db, table, text(header, ...sound), { ...day(1), transform });
      const second = text(header, record, 'Zed,30,42,new@x', ...sound.slice(2));
      const { counts } = await historise(db, table, second, { ...day(2), transform });

      expect(counts).toMatchObject({ rejected: 1, changed: 1, deleted: 0 });
      expect(await emails(db, table)).toEqual(['ann@x', 'cy@x', 'di@x', 'new@x']);
      for (const key of [own, other])
        expect(JSON.stringify(await exportSubject(db, table, key))).not.toContain('MARK');
      await erase(db, table, own);
      await expectForgotten(db);
      await historise(db, table, second, { ...day(3), transform });
      await expectForgotten(db);
    },
  );

  test('goes with anyone whose it could be, and still ends none of the others', async () => {
    const db = await open();
    await historise(db, person, text(header, ...sound), day(1));
    const second = text(header, 'Zed, Ann,42,7,MARK@x', ...sound.slice(1));
    const run = await historise(db, person, second, day(2));
    await erase(db, person, bob);
    expect(await rejects(db, person)).toEqual([]);
    await reverse(db, run.id);
    await historise(db, person, second, day(3));
    expect(await emails(db, person)).toEqual(['ann@x', 'cy@x', 'di@x']);
    await expectForgotten(db);

    await historise(db, person, text(header, ...sound.slice(2)), day(4));
    expect(await emails(db, person)).toEqual(['cy@x', 'di@x']);
  });

  test("goes with the owner of a child's key that it may have", async () => {
    const db = await withCustomers(open);
    const columns = 'address,id,total,customer_id';
    await historise(db, order, text(columns, `a,O1,1,${subject.id}`), day(1));
    await historise(db, order, text(columns, 'MARK lane,O1,1'), delta(2));
    await erase(db, customer, subject);
    await expectForgotten(db);
  });
});
