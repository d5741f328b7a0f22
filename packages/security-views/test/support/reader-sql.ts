import fc from 'fast-check';
import { calls, changeCalls, values, views } from './twin-warehouses.js';

// SQL that a curious reader might send.

const quoted = (value) => `'${value}'`;
const column = fc.constantFrom('id', 'id', 'bsk', ...Object.keys(values));
const anyValue = (name) =>
  fc.constantFrom(...(values[name] ?? [1, 2, 3, 4, 5]).filter((value) => value !== null));
const withValue = (make) => column.chain((name) => anyValue(name).map((value) => make(name, quoted(value))));
const failing = '(select 1 / (random() * 0)::int)';

const comparison = fc
  .constantFrom('=', '=', '<', '>=', '<>', 'is distinct from')
  .chain((operator) => withValue((name, value) => `a.${name} ${operator} ${value}`));
const condition = fc.oneof(
  { weight: 3, arbitrary: comparison },
  withValue((name, value) => `a.${name} >= ${value} and a.${name} <= ${value}`),
  withValue((name, value) => `a.${name} = any(array[${value}]::text[]::${typeOf(name)}[])`),
  withValue((name, value) => `a.${name} = (select ${value}::${typeOf(name)})`),
  column.map((name) => `a.${name} is null`),
  column.map((name) => `a.${name}::integer > 0`),
  column.map((name) => `a.${name}::text like 'S%'`),
  column.map((name) => `1 / length(a.${name}::text) > 0`),
  column.map((name) => `pg_temp.spy(a.${name}::text)`),
  fc.tuple(comparison, comparison).map((both) => `(${both.join(' or ')})`),
);
/** Postgres runs such a subquery only once a row has passed the conditions before it. */
const trap = fc.constantFrom(
  'true',
  `a.grade < ${failing}`,
  `a.salary < ${failing}`,
  `a.id < ${failing}::text`,
);
const where = fc
  .tuple(fc.array(condition, { minLength: 1, maxLength: 3 }), trap)
  .map(([conditions, last]) => [...conditions, last].join(' and '));

function typeOf(name) {
  return { grade: 'integer', salary: 'numeric', bsk: 'bigint' }[name] ?? 'text';
}

const plainView = fc.constantFrom(...views);
const view = fc.oneof({ weight: 3, arbitrary: plainView }, fc.constantFrom(...calls));
const wanted = column.chain((name) =>
  fc.array(anyValue(name), { minLength: 1, maxLength: 3 }).map((list) => JSON.stringify({ [name]: list })),
);
const from = fc.oneof(
  { weight: 3, arbitrary: view.map((name) => `${name} a`) },
  fc.tuple(plainView, wanted).map(([name, json]) => `lookup(null::${name}, '${json}') a`),
  fc
    .tuple(view, fc.constantFrom('join', 'left join', 'full join'), view, column)
    .map(([left, kind, right, on]) => `${left} a ${kind} ${right} b on a.${on} = b.${on}`),
  view.map((name) => `unnest(array[${values.id.map(quoted)}]) guess join ${name} a on a.id = guess`),
  view.map(
    (name) => `generate_series(1, 8) guess, lateral (select * from ${name} where bsk = guess limit 1) a`,
  ),
);
const select = fc.oneof(
  fc
    .tuple(from, where)
    .map(
      ([rows, filter]) =>
        `select a.bsk, a.${Object.keys(values).join(', a.')} from ${rows} where ${filter} order by 1, 2, a.salary`,
    ),
  fc
    .tuple(column, from, where)
    .map(([name, rows, filter]) => `select count(*), max(a.${name}) from ${rows} where ${filter}`),
  fc.tuple(column, from).map(([name, rows]) => `select a.${name} from ${rows} order by 1 limit 1`),
  fc
    .tuple(
      fc.constantFrom(...changeCalls),
      fc.constantFrom('true', 'pg_temp.spy(old_value)', 'new_value::date is null', `run < ${failing}`),
    )
    .map(
      ([call, filter]) =>
        `select bsk, id, column_name, old_value, new_value, run from ${call} a where ${filter} order by 1, 3`,
    ),
  fc.tuple(from, where).map(([rows, filter]) => `select exists (select from ${rows} where ${filter})`),
  fc
    .tuple(fc.constantFrom('number', 'hidden_number'), where)
    .map(([name, filter]) => `select id from staff a where a.${name} > 7 and ${filter} order by 1`),
);

const settings = fc.subarray(
  [
    ...[
      'seqscan',
      'indexscan',
      'bitmapscan',
      'hashjoin',
      'mergejoin',
      'nestloop',
      'material',
      'memoize',
      'sort',
    ].map((method) => `enable_${method} = off`),
    'join_collapse_limit = 1',
    'from_collapse_limit = 1',
    'cpu_operator_cost = 0',
    'cpu_operator_cost = 100',
    'random_page_cost = 0',
    "work_mem = '64kB'",
    'plan_cache_mode = force_generic_plan',
    'constraint_exclusion = on',
    'parallel_setup_cost = 0; set local min_parallel_table_scan_size = 0',
  ],
  { maxLength: 4 },
);

export const explain = 'explain (analyze, timing off, summary off, buffers off)';

export const readerSql = fc
  .tuple(
    settings,
    select,
    fc.constantFrom('', '', `${explain} `),
    fc.option(fc.constantFrom(...values.id), { freq: 2 }),
  )
  .map(([settings, query, prefix, id]) =>
    id === null
      ? { settings, query: prefix + query }
      : {
          settings,
          before: `prepare probe (text) as ${query.replace(/ where (?=a\.|pg_temp|1 \/)/, () => ' where a.id >= $1 and ')}`,
          query: `${prefix}execute probe ('${id}')`,
        },
  );
