import { type Fragment, identifier, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import type { QueryFunction } from '../ddl/query-functions.js';
import { checkCall, nameInBody } from './argument-checks.js';
import { validAt } from './base-views.js';
import { mergedPeriods } from './merged-periods.js';
import { comparable, knownAtOrNow, type ShownTable } from './shown-table.js';

const [first, second] = [raw('$1'), raw('$2')];
const knownAt = { name: 'known_at', sqlType: 'timestamptz' };

/**
 * Defines a function that selects the view's columns from `rows`, which may be filtered by `where`. Postgres puts such a
 * body in place of the call, so the caller's conditions and joins can use indexes. Each check runs once, before the scan.
 */
function selecting(
  { layer, table, readsShards }: ShownTable,
  checks: readonly Fragment[],
  rows: () => Fragment,
  where: Fragment = raw('true'),
): QueryFunction['definition'] {
  return (order) => {
    const select = sql`select ${join(order.map((name) => identifier('v', name)))} from ${rows()} where ${where}`;
    if (readsShards) {
      const body = sql`#variable_conflict use_column
        begin perform ${join(checks)}; return query ${select}; end`;
      return sql`language plpgsql stable as ${withLiterals(body)}`;
    }
    const body = join([select, ...checks.map((check) => sql`(select ${check}) is not false`)], '\n and ');
    // Postgres decides on a parallel plan before it reads the body. A user's SQL or a secured view may not allow one.
    const parallel = raw(layer === 'psb' && table.computed.length === 0 ? 'parallel restricted' : '');
    return sql`language sql stable ${parallel} as ${withLiterals(body)}`;
  };
}

/** `t_on(date)` and `t_on(date, known_at)`, which give rows of the view `t`. The first need not read closed versions. */
export function onFunctions(shown: ShownTable): QueryFunction[] {
  const { db, layer, table, moment, view } = shown;
  const name = `${table.name}_on`;
  const date = { name: 'on_date', sqlType: moment };
  const checkDate = checkCall(db, layer, 'check_date', table.name, first);
  const checkKnownAt = checkCall(db, layer, 'check_known_at', table.name, second);
  return [
    {
      layer,
      name,
      parameters: [date],
      definition: selecting(shown, [checkDate], () => sql`${view('_ta')} v`, validAt(first, raw('true'))),
    },
    {
      layer,
      name,
      parameters: [date, knownAt],
      definition: selecting(
        shown,
        [checkDate, checkKnownAt],
        () => sql`${view('_dr')} v`,
        validAt(first, knownAtOrNow(second)),
      ),
    },
  ];
}

/** `t_periods(columns, known_at)`, which gives rows of the view `t_ta`. Columns that are not chosen are NULL. */
export function periodsFunction(shown: ShownTable): QueryFunction {
  const { db, layer, table, columns, view } = shown;
  const checks = [
    checkCall(db, layer, 'check_columns', table.name, first, sql`${columns.map(({ name }) => name)}::text[]`),
    checkCall(db, layer, 'check_known_at', table.name, second),
  ];
  const rows = (): Fragment => {
    const ifChosen = (name: string, value: Fragment): Fragment =>
      sql`case when ${nameInBody(name)} = any($1) then ${value} end`;
    const chosen = columns.map((c) => (c.inKey ? c : { ...c, expression: ifChosen(c.name, c.expression) }));
    const compared = columns
      .filter(({ inKey }) => !inKey)
      .map((c) => ifChosen(c.name, comparable(raw('v'), c)));
    return sql`(${mergedPeriods(shown, sql`${view('_dr')} v where ${knownAtOrNow(second)}`, chosen, compared)}) v`;
  };
  return {
    layer,
    name: `${table.name}_periods`,
    parameters: [
      { name: 'columns', sqlType: 'text[]' },
      { ...knownAt, isOptional: true },
    ],
    definition: selecting(shown, checks, rows, raw('$1 is not null')),
  };
}
