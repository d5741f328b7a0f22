import { defineTable, inMemory, sql, transact, within } from '@red/core';
import { historise } from '@red/historisation';
import { actAs, grant, readAs, revoke, setRestriction } from '@red/security-views';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onServer } from '../../../test/support/adapters.js';
import { openSite } from './support/site.js';

const listable = {
  region: ['North', 'So"u\\th', '{}'],
  level: ['1.0', '1.50', '2'],
  since: ['2026-01-02', '2026-02-01'],
  seen: ['2026-01-01T00:00:00.000001Z', '2026-01-01T00:00:00Z'],
  score: [0, 0.1, 1e-7],
  active: [true, false],
};
const shop = defineTable({ name: 'shop', key: ['id'], columns: { id: 'integer', size: 'integer' } });
const person = defineTable({
  name: 'person',
  key: ['id'],
  columns: {
    id: 'integer',
    region: 'text',
    level: 'numeric',
    since: 'date',
    seen: 'timestamp',
    score: 'double',
    active: 'boolean',
    shop_id: { type: 'integer', references: 'shop' },
    name: { type: 'text', personal: true },
    born: { type: 'date', personal: true },
    met: { type: 'timestamp', sensitive: true },
  },
  rowsBy: [...Object.keys(listable), 'shop_id.size'],
});

const seed = Number(process.env.RED_TEST_SEED ?? 5);
const orNull = (values) => fc.constantFrom(null, ...values);
const people = fc
  .sample(
    fc.record({
      ...Object.fromEntries(Object.entries(listable).map(([name, values]) => [name, orNull(values)])),
      shop_id: orNull([1, 2, 3]),
      name: orNull(['', 'Bo', 'Zoë 😀 Müller😀']),
      born: orNull(['1984-12-31', '2000-01-01']),
      met: orNull(['2025-12-31T23:59:59Z']),
    }),
    { seed, numRuns: 60 },
  )
  .map((row, id) => ({ ...row, id }));

const lists = { ...listable, level: ['1', '1.5', '2.00'], 'shop_id.size': [10, 20] };
const filter = fc
  .constantFrom('region', 'region', ...Object.keys(lists))
  .chain((name) =>
    fc.tuple(fc.constant(name), fc.oneof(fc.subarray(lists[name]), fc.constant({ attribute: name }))),
  );
const attributes = fc.record(
  Object.fromEntries(
    Object.entries(lists).map(([name, values]) => [
      name,
      fc.oneof(fc.constantFrom(...values), fc.subarray([...values, 'misfit'])),
    ]),
  ),
  { requiredKeys: [] },
);
const terms = fc
  .record({
    team: fc.boolean(),
    rows: fc.array(filter, { maxLength: 2 }).map(Object.fromEntries),
    maskLevels: fc.record(
      {
        name: fc.constantFrom('clear', 'partial', 'hash'),
        born: fc.constantFrom('clear', 'year'),
        met: fc.constantFrom('clear', 'year'),
      },
      { requiredKeys: [] },
    ),
  })
  .map(({ maskLevels, ...rest }) => ({
    ...rest,
    reveal: Object.keys(maskLevels).filter((name) => maskLevels[name] === 'clear'),
    mask: Object.fromEntries(Object.entries(maskLevels).filter(([, maskLevel]) => maskLevel !== 'clear')),
  }));

onServer('random grants', () => {
  test('give the same rows through the pure function, readAs, a new plan and a prepared one', async () => {
    const { db, role, admin, owner, prefix } = await openSite();
    const [reader, team] = [await role('reader'), await role('team')];
    await admin.unsafe(`grant ${team.name} to ${reader.name}`);
    const memory = inMemory();
    for (const each of [db, memory]) {
      await historise(each, shop, [
        { id: 1, size: 10 },
        { id: 2, size: 20 },
      ]);
      await historise(each, person, people);
      await grant(each, { role: reader.name, table: person });
    }
    const secret = Buffer.from(memory.slot('historisation/security').secret);
    const pad = (by) => Buffer.from(secret.map((byte) => byte ^ by)).toString('hex');
    await db.query(
      sql`update ${db.name('adm', 'mask_secret')} set inner_key = decode(${pad(0x36)}, 'hex'), outer_key = decode(${pad(0x5c)}, 'hex')`,
    );
    const select = 'select id, name, born::text, met from person order by id';
    const shown = (rows) =>
      rows.map(({ id, name, born, met }) => [id, name, born, met && new Date(met).getTime()]);

    const property = fc.asyncProperty(
      fc.array(terms, { maxLength: 4 }),
      fc.subarray([1, 2, 3]),
      fc.array(attributes, { minLength: 3, maxLength: 3 }),
      async (grants, bsks, users) => {
        for (const each of [db, memory]) {
          for (const { name } of [reader, team]) await revoke(each, { role: name, table: person });
          for (const { team: inherited, ...given } of grants)
            await grant(each, { role: (inherited ? team : reader).name, table: person, ...given });
          await transact(each, async (tx) => {
            for (const bsk of [1, 2, 3])
              await setRestriction(tx, [{ table: 'person', bsk }], bsks.includes(bsk));
          });
        }
        const expected = await readAs(memory, [reader.name, team.name], person);
        expect(await readAs(db, reader.name, person)).toEqual(expected);
        for (const id of [0, 1, 2, 17, 33, 59]) {
          const found = await readAs(db, reader.name, person, { where: { id } });
          expect(found).toEqual(expected.filter((row) => row.id === id));
        }
        expect(shown(await reader.query(select))).toEqual(shown(expected));
        for (const attributes of users) {
          const own = await readAs(memory, { roles: [reader.name, team.name], attributes }, person);
          const user = { roles: [reader.name], attributes };
          expect(await readAs(db, user, person)).toEqual(own);
          expect(await readAs(db, user, person, { orderBy: ['id'], limit: 20 })).toEqual(own.slice(0, 20));
          await owner.client.begin(async (tx) => {
            await actAs(within(db, tx), user);
            for (const query of [select, select.replace('person', "lookup(null::person, '{}')")])
              expect(shown(await tx.unsafe(query))).toEqual(shown(own));
          });
        }
        // Planned while it had no rights at all.
        const entitlements = `${prefix}_adm.entitlement`;
        await admin.unsafe(`update ${entitlements} set role = '-' || role`);
        await reader.query(`prepare outdated as ${select}; execute outdated`);
        await admin.unsafe(`update ${entitlements} set role = substr(role, 2)`);
        const rows = await reader.query('execute outdated');
        await reader.query('deallocate outdated');
        expect(shown(rows)).toEqual(shown(expected));
      },
    );
    await fc.assert(property, { seed, numRuns: 40 * Number(process.env.RED_TEST_EFFORT ?? 1) });
  });
});
