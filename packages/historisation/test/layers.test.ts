import { defineTable } from '@red/core';
import {
  changes,
  correct,
  dropTable,
  historise,
  missingReferences,
  read,
  rejects,
  reverse,
  storedTables,
  verify,
} from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import {
  collect,
  day,
  file,
  item,
  itemWith,
  load,
  openEnd,
  rowsOf,
  timelineOf,
} from './support/deliveries.js';
import { columnsOf, query } from './support/queries.js';

onSqlAdapters('the layers', (open) => {
  test('TSA holds records as delivered, and the unchanged ones only with stage: all', async () => {
    const db = await open();
    const staged = ({ id }) => query(db, `select line, record from tsa.item where run = ${id} order by line`);
    expect(await staged(await load(db, 1, file('id,value\n1,"a"\n2,b')))).toEqual(['2 1,"a"', '3 2,b']);
    expect(await staged(await load(db, 2, file('id,value\n1,"a"\n2,c')))).toEqual(['3 2,c']);
    expect(await staged(await load(db, 3, file('id,value\n1,"a"\n2,d'), { stage: 'all' }))).toEqual([
      '2 1,"a"',
      '3 2,d',
    ]);
  });

  test('a later load deletes staging after ten days, and leaves rejects and history', async () => {
    const db = await open();
    const older = await load(db, 1, file('id,value\n1,a\n2'));
    const newer = await load(db, 2, { 1: 'b' });
    for (const [{ id }, age] of [
      [older, '10 days 1 hour'],
      [newer, '9 days 23 hours'],
    ]) {
      await query(db, `update psa.item_ctl set tdate = tdate - interval '${age}' where run = ${id}`);
    }
    const last = await load(db, 3, { 1: 'c' });
    expect(await query(db, 'select distinct run from tsa.item order by 1')).toEqual([
      `${newer.id}`,
      `${last.id}`,
    ]);
    expect(await rejects(db, item)).toHaveLength(1);
    expect(await timelineOf(db, '1')).toBe('a[1,2) b[2,3) c[3,)');
  });

  test('PSA closes versions without overwriting them, ERR has the rejects and CTL the runs', async () => {
    const db = await open();
    const table = itemWith({ value: 'integer' });
    const first = await load(db, 1, { 1: 1 }, { table });
    const second = await load(db, 2, file('id,value\n1,2\n2,x'), { table, mode: 'delta' });
    const history = `
      select id, value, bdomain, bdate_from, bdate_to, opened_run, closed_run, tdate_from = '${first.knownAt}' as opened_first,
             tdate_to = '${second.knownAt}' as closed_second, tdate_to = '9999-12-31' as believed
      from psa.item order by tdate_from, bdate_from`;
    expect(await query(db, history)).toEqual([
      `1 1 default ${day(1)} ${openEnd} ${first.id} ${second.id} t t f`,
      `1 1 default ${day(1)} ${day(2)} ${second.id} null f f t`,
      `1 2 default ${day(2)} ${openEnd} ${second.id} null f f t`,
    ]);
    expect(await query(db, `select run, line, column_name, record, reason <> '' from psa.item_err`)).toEqual([
      `${second.id} 3 value 2,x t`,
    ]);
    expect(
      await query(db, `select run, bdomain, bdate, mode, counts->>'read' from psa.item_ctl order by run`),
    ).toEqual([`${first.id} default ${day(1)} full 1`, `${second.id} default ${day(2)} delta 2`]);
  });

  test.each(['date', 'timestamp'])(
    'DV shows what each run changed, as the change feed does (by %s)',
    async (businessTime) => {
      const db = await open();
      const table = itemWith({}, { businessTime });
      await load(db, 1, { 1: 'a', 2: 'a', 3: null }, { table });
      const run = await load(db, 5, { 1: 'b', 3: null, 4: 'a' }, { table });
      const shown = 'id, dv_change, value, bdate_from::date, bdate_to::date';
      expect(
        await query(db, `select ${shown} from psa.item_dv where opened_run = ${run.id} order by id`),
      ).toEqual(['1 changed b', '2 deleted a', '4 added a'].map((row) => `${row} ${day(5)} ${openEnd}`));

      await load(db, 3, { 1: 'b', 3: 'c', 4: 'a' }, { table });
      await correct(db, table, { row: { id: '2', value: 'z' }, from: day(2), to: day(7), reason: 'test' });
      await reverse(db, run.id);
      const feed = (await collect(changes(db, table))).map(
        ({ run, key, change, before, after, from, to }) =>
          `${run} ${key.id} ${change} ${(after ?? before).value} ${from.slice(0, 10)} ${to.slice(0, 10)}`,
      );
      expect((await query(db, `select opened_run, ${shown} from psa.item_dv`)).sort()).toEqual(feed.sort());
    },
  );

  test('PV shows the slices that a run made, and PV2 those that came from the source', async () => {
    const db = await open();
    const table = itemWith({}, { validity: { from: 'from', to: 'to', end: 'inclusive' } });
    await load(db, 20, [{ id: '1', value: 'a', from: day(1), to: null }], { table });
    const run = await load(db, 21, [{ id: '1', value: 'b', from: day(3), to: day(4) }], {
      table,
      mode: 'delta',
    });
    const slices = (view) =>
      query(
        db,
        `select value, bdate_from, bdate_to from psa.item_${view} where opened_run = ${run.id} order by 2`,
      );
    expect(await slices('pv')).toEqual([
      `a ${day(1)} ${day(3)}`,
      `b ${day(3)} ${day(5)}`,
      `a ${day(5)} ${openEnd}`,
    ]);
    expect(await slices('pv2')).toEqual([`b ${day(3)} ${day(5)}`]);
  });

  test.each(['date', 'timestamp'])(
    'PSB shows both axes, what is believed, and what is valid today (by %s)',
    async (businessTime) => {
      const db = await open();
      const table = itemWith({}, { businessTime });
      await load(db, 1, { 1: 'past' }, { table });
      await load(db, 2, { 1: 'present' }, { table });
      await historise(db, table, rowsOf({ 1: 'future' }), { businessDate: '2999-01-01', force: true });
      expect(await query(db, 'select value from psb.item_dr order by tdate_from, bdate_from')).toEqual([
        'past',
        'past',
        'present',
        'present',
        'future',
      ]);
      expect(await query(db, 'select value from psb.item_ta order by bdate_from')).toEqual([
        'past',
        'present',
        'future',
      ]);
      expect(await query(db, 'select value from psb.item')).toEqual(['present']);
    },
  );

  test('PSB renames, hides and computes columns, and a computed one is sensitive unless declared', async () => {
    const db = await open();
    const computed = {
      loud: { type: 'text', sql: `upper(note) || '$1?' -- shouting` },
      size: { type: 'integer', sql: 'length(value)', sensitive: false },
    };
    const table = itemWith(
      { value: { type: 'text', exposeAs: 'label' }, note: { type: 'text', hidden: true } },
      { computed },
    );
    await load(db, 1, [{ id: '1', value: 'a', note: 'n' }], { table });
    expect(await columnsOf(db, 'psb', 'item')).toEqual(['bsk', 'bdomain', 'id', 'label', 'loud', 'size']);
    for (const view of ['item', 'item_ta', 'item_dr'])
      expect(await query(db, `select label, loud from psb.${view}`)).toEqual(['a N$1?']);
    expect((await storedTables(db))[0].computed).toMatchObject([{ sensitive: true }, { sensitive: false }]);
  });
});

onEveryAdapter('names', (open, adapter) => {
  test.each([
    { name: `it's "a.b" 表`, columns: ['Ключ', `a.b "c" 'd'`, 'back\\slash $1 %s'] },
    { name: 'select', columns: ['run', 'v', 'line'] },
    { name: 'r', columns: ['part', 'constructor', 'table_name'] },
  ])('such as $name work in every object', async ({ name, columns: [key, parent, value] }) => {
    const db = await open();
    const domain = `d'"\\ é`;
    const table = defineTable({
      name,
      key: [key],
      columns: { [key]: 'text', [parent]: { type: 'text', references: name }, [value]: 'text' },
      domains: { [domain]: {} },
    });
    const row = (text) => ({ [key]: `k'"\\`, [parent]: 'absent', [value]: text });
    await load(db, 1, [row('a')], { table });
    await reverse(db, (await load(db, 3, [row('c')], { table })).id, { purge: true });
    await load(db, 2, [row(`{"b",\\}'`)], { table });
    const where = row(`{"b",\\}'`);
    expect(await read(db, table, { where, domain, orderBy: value })).toEqual([where]);
    expect(await missingReferences(db, table)).toHaveLength(2);
    expect((await verify(db)).problems).toEqual([]);
    if (adapter !== 'memory') {
      expect(await columnsOf(db, 'psb', name)).toEqual(['bsk', 'bdomain', key, parent, value]);
      const count = (suffix) =>
        `(select count(*) from psa."${name.replaceAll('"', '""')}_${suffix}") as ${suffix}`;
      expect(await query(db, `select ${['dv', 'hv', 'cvr'].map(count)}`)).toEqual(['2 2 2']);
    }
    await dropTable(db, name);
  });
});

test.each(['x'.repeat(64), 'x'.repeat(61), 'é'.repeat(31), 'x_err'])(
  'the table name %s is refused, as it could collide',
  (name) => {
    expect(() => itemWith({}, { name })).toThrow(expect.objectContaining({ code: 'INVALID_DEFINITION' }));
  },
);
