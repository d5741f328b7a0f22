import { defineTable, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { restrict } from '@red/gdpr';
import { historise, read } from '@red/historisation';
import { actAs, applyMarts, defineMart, grant, refreshMarts } from '@red/security-views';
import fc from 'fast-check';
import { citusUrl } from '../../../../test/support/adapters.js';

// Two warehouses that one reader must not be able to tell apart. Every secured view has the columns below.

export const values = {
  id: ['S1', 'S2', 'S3', 'S4', 'S5', 'S6', 'S7', 'S8', 'S9', '12', 'Ann', 'Zed'],
  region: ['North', 'South', 'West', null],
  grade: [1, 2, 3, null],
  code: ['7', '12', 'abc', '', null],
  salary: ['0', '49999.5', '50000', '61000', null],
  phone: ['+49 30 1111111', '+49 89 2222222', '33', null],
  note: ['5', 'fired', '2026-01-01', null],
};

const columns = {
  id: 'text',
  region: 'text',
  grade: 'integer',
  code: 'text',
  salary: { type: 'numeric', sensitive: true },
  phone: { type: 'text', personal: true },
  note: { type: 'text', sensitive: true },
};
const table = (name, settings) =>
  defineTable({ name, key: ['id'], columns, rowsBy: ['region'], ...settings });
const terms = { reveal: ['salary'], mask: { phone: 'partial' } };
const inNorth = [{ rows: { region: ['North'] }, ...terms }];

const ownColumns = {
  personal_key: { id: { type: 'text', personal: true } },
  by_reference: { boss: { type: 'text', references: 'staff' } },
};
const staff = table('staff', {
  computed: {
    number: { type: 'integer', sql: 'code::integer', sensitive: false },
    hidden_number: { type: 'integer', sql: 'note::integer' },
  },
});
const listedTables = [
  [staff, inNorth],
  [
    table('two_filters', { rowsBy: ['region', 'grade'] }),
    [
      { rows: { region: ['North'], grade: [1] }, ...terms },
      { rows: { region: ['South'], grade: [2] }, mask: { phone: 'hash' } },
    ],
  ],
  [
    table('personal_key', { columns: { ...columns, ...ownColumns.personal_key } }),
    [{ ...inNorth[0], reveal: ['id', 'salary'] }],
  ],
  [table('public_key', { keyIsPublic: true }), inNorth],
  [
    table('by_reference', {
      columns: { ...columns, ...ownColumns.by_reference },
      rowsBy: ['boss.region'],
    }),
    [{ rows: { 'boss.region': ['North'] }, ...terms }],
  ],
];

/** The reader as whom an application acts. It has the grants of the role, but by an attribute where the name says so. */
export const actingReader = { roles: ['member'], attributes: { region: 'North' } };
const forMember = (name, given) => {
  const byAttribute = ([column, listed]) => [
    column,
    `${listed}` === 'North' ? { attribute: 'region' } : listed,
  ];
  const rows = name.startsWith('attribute_')
    ? Object.fromEntries(Object.entries(given.rows).map(byAttribute))
    : given.rows;
  return { ...given, role: 'member', rows };
};
const tables = [
  ...listedTables,
  ...[1, 2, 4].map((index) => {
    const [{ name, rowsBy }, grants] = listedTables[index];
    const settings = { rowsBy, columns: { ...columns, ...ownColumns[name] } };
    return [table(`attribute_${name}`, settings), grants];
  }),
];
export const twinTables = tables.map(([definition]) => definition);

const open = { sensitive: false };
// A reader sees the order that a mart's SQL gives, and shards answer in any order.
const fixedOrder = citusUrl ? 'order by bsk offset 0' : '';
const marts = Object.entries({
  stored_mart: { materialised: true },
  attribute_mart: { materialised: true },
  view_mart: {},
  ...(!citusUrl && { inline_mart: { inline: true } }),
}).map(([name, settings]) =>
  defineMart({
    name,
    sql: ({ psb }) => `select bsk, ${Object.keys(columns)} from ${psb}.staff ${fixedOrder}`,
    columns: { bsk: open, id: open, region: open, grade: open, code: open, phone: { personal: true } },
    key: ['id'],
    rowsBy: ['region'],
    subject: { table: 'staff', bsk: 'bsk' },
    ...settings,
  }),
);

export const views = [
  ...tables.flatMap(([{ name }]) => ['', '_ta', '_dr', '_dim'].map((suffix) => name + suffix)),
  ...marts.map(({ name }) => name),
];

/** The calls that give rows with the columns of the views. */
export const calls = tables.flatMap(([{ name }]) => [
  `${name}_on('2026-03-01')`,
  `${name}_on('2026-03-02', now())`,
  `${name}_periods('{${Object.keys(columns)}}')`,
]);
export const changeCalls = tables.map(([{ name }]) => `${name}_changes('2026-03-01', '2026-03-02')`);

const anyOf = (names) =>
  fc.record(Object.fromEntries(names.map((name) => [name, fc.constantFrom(...values[name])])));
const anyRow = anyOf(['region', 'grade', 'code', 'salary', 'phone', 'note']);
const [visible, restricted, hidden] = [3, 1, 4];

/** The rows of each table for one of the twins. The visible ones come from `shared`, all that is hidden from `seed`. */
function rowsOf(name, shared, seed) {
  const sample = (arbitrary, from, numRuns) => fc.sample(arbitrary, { seed: from, numRuns });
  const others = values.id.slice(visible);
  const [ids] = sample(
    fc.shuffledSubarray(others, { minLength: restricted + hidden }),
    name === 'public_key' ? shared : seed,
    1,
  );
  const notes = sample(fc.constantFrom(...values.note), seed, visible);
  const shown = sample(anyRow, shared, visible).map((row, index) => ({
    ...row,
    id: values.id[index],
    region: 'North',
    grade: 1,
    // So a cast to a number can fail only on a hidden row.
    code: ['7', '12', null][index],
    note: notes[index],
    // The mask shows only the end.
    phone: `+${Math.abs(seed)} 000 111${index}`,
    boss: 'S1',
  }));
  const bosses = sample(fc.constantFrom(null, ...others), seed, 9);
  const isCovered = ({ region, grade }) =>
    name.endsWith('two_filters') ? ['North 1', 'South 2'].includes(`${region} ${grade}`) : region === 'North';
  const rest = [
    ...sample(anyRow, seed, restricted),
    ...sample(
      anyRow.filter((row) => !isCovered(row)),
      seed + 1,
      hidden,
    ),
  ].map((row, index) => ({ ...row, id: ids[index], boss: bosses[index] }));
  return { shown, rest };
}

/** Fills one of the twins, and lets the role read it. */
export async function fillTwin(db, role, shared, seed) {
  let restrictedBoss: string | undefined;
  for (const [definition, grants] of tables) {
    const { name } = definition;
    const { shown, rest } = rowsOf(name, shared, seed);
    if (name === 'staff') restrictedBoss = rest[0].id;
    // Rows under a restricted boss would be restricted too, and their number may show.
    const rows = [shown[0], ...rest, ...shown.slice(1)].map(({ boss, ...row }) =>
      name.endsWith('by_reference') ? { ...row, boss: boss === restrictedBoss ? null : boss } : row,
    );
    await historise(db, definition, rows, { businessDate: '2026-03-01' });
    const changed = rows.slice(0, 4).map((row) => ({ ...row, salary: `1${row.salary ?? ''}` }));
    await historise(db, definition, changed, { businessDate: '2026-03-02', mode: 'delta' });
    await restrict(db, definition, { id: rest[0].id });
    for (const given of grants) {
      await grant(db, { role, table: definition, ...given });
      await grant(db, { table: definition, ...forMember(name, given) });
    }
  }
  await applyMarts(db, marts);
  await refreshMarts(db);
  for (const mart of marts) {
    await grant(db, { role, mart, ...inNorth[0] });
    await grant(db, { mart, ...forMember(mart.name, inNorth[0]) });
  }
  await db.query(sql`update ${db.name('adm', 'mask_secret')} set inner_key = 'inner', outer_key = 'outer'`);
  for (const name of [
    ...tables.map(([{ name }]) => db.name('psa', name)),
    ...['stored_mart', 'attribute_mart'].map((name) => db.name('apb', name)),
  ])
    await db.transaction((tx) => tx.script(sql`analyze ${name}`));
}

/**
 * Loads two more days, which differ between the twins in what is hidden: in which keys change, on which day, and in
 * which run. The reader sees the same change of `code` in both.
 */
export async function addHiddenChanges(db, twin) {
  for (const definition of twinTables) {
    const [first, second, third, ...others] = (await read(db, definition)).sort(
      (left, right) => values.id.indexOf(left.id) - values.id.indexOf(right.id),
    );
    const noted = (row) => ({ ...row, note: `twin ${twin}` });
    const recoded = { ...first, code: '99' };
    const deliveries =
      twin === 0
        ? [
            [recoded, noted(second)],
            [noted(recoded), noted(others[0])],
          ]
        : [[recoded, ...others.map(noted)], [noted(third)]];
    for (const [index, rows] of deliveries.entries())
      await historise(db, definition, rows, { businessDate: `2026-03-0${4 + index}`, mode: 'delta' });
  }
}

/** Gives a query's rows, or all that its error says. */
const attempt = `
  create or replace function pg_temp.attempt(query text) returns setof text language plpgsql as $$
  declare found_row record; detail text; hint text; context text;
  begin
    for found_row in execute query loop return next found_row::text; end loop;
  exception when others then
    get stacked diagnostics detail = pg_exception_detail, hint = pg_exception_hint, context = pg_exception_context;
    return next concat_ws(' | ', 'error', sqlstate, sqlerrm, detail, hint, context);
  end $$`;
const helpers = `${attempt};
  create function pg_temp.spy(value text) returns boolean language plpgsql cost 0.0001 as $$
  begin perform set_config('spy.seen', concat(current_setting('spy.seen', true), ' ', value), true); return true; end $$`;

/** All that the role learns from the statements, with the warehouse's prefix and the table's size on disk left out. */
export function observe(db, role, { settings = [], before = 'select', query }) {
  return db.transaction(async (tx) => {
    // This counts only if the role is an application.
    await actAs(tx, actingReader);
    await tx.script(sql`
      set local role ${raw(role)};
      set local search_path = ${raw(db.schema('psv'))}, ${raw(db.schema('apv'))};
      ${raw(helpers)}; ${raw(settings.map((setting) => `set local ${setting};`).join(' '))} ${raw(before)}`);
    const lines = await tx.query(sql`select pg_temp.attempt(${query}) as line`);
    const [{ seen }] = await tx.query(sql`select current_setting('spy.seen', true) as seen`);
    await tx.script(raw('drop function pg_temp.attempt, pg_temp.spy'));
    if (before !== 'select') await tx.script(raw('deallocate probe'));
    return [...lines.map(({ line }) => line), seen ?? '']
      .map((line) =>
        line
          .replaceAll(db.schema('psv').slice(0, -3), '')
          .replace(/cost=\S+|width=\d+|(?<=pg_temp)_\d+/g, ''),
      )
      .join('\n');
  });
}
