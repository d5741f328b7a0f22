import { type Column, type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import { relationsOf } from '../sql/relations.js';

const columnTypes = { run: 'integer', line: 'integer', bsk: 'bigint', record: 'text', mentions: 'text[]' };

/** TSA: the records that are stored, and those that are written again from the versions that they opened. */
export function stagingView(db: SqlDatabase, table: StoredTable): View {
  return {
    name: db.name('tsa', table.name),
    columns: Object.entries(columnTypes).map(([name, sqlType]) => ({
      name,
      sqlType,
      expression: identifier('s', name),
    })),
    from: sql`from (
      select run, line, bsk, record, mentions from ${relationsOf(db, table).storedRecords}
      union all
      ${shownRecords(db, table)}
    ) s`,
  };
}

/**
 * Selects the records that history shows: one for each version that a run with a template both opened and stated, unless
 * the run excludes its key.
 *
 * It has to be fast just after a load, when the statistics know nothing of the run. So the templates are unpacked only
 * once, and the join is on an expression, for which the planner never expects a single version.
 */
export function shownRecords(db: SqlDatabase, table: StoredTable): Fragment {
  const { versions, control } = relationsOf(db, table);
  return sql`(
    with t as materialized (
      select run, excluded_keys + '{}' as excluded_keys, template ->> 'format' as format,
             template ->> 'delimiter' as delimiter, template -> 'nulls' as nulls,
             array(select jsonb_array_elements_text(template -> 'quoted'))::boolean[] as quoted,
             template -> 'patterns' as patterns, template -> 'falses' as falses
      from ${control} where staged and template is not null)
    select t.run, v.stated_line as line, v.bsk,
           format(t.format, variadic array[${join(table.columns.map(fieldOf))}]) as record, null::text[] as mentions
    from t join ${versions} v on t.run = case when v.stated_run = v.opened_run then v.opened_run end
    where not t.excluded_keys @> v.bsk)`;
}

/** A column of the version `v`, as the template `t` writes it. */
function fieldOf(column: Column, position: number): Fragment {
  const at = raw(String(position));
  const text = textOf(column, at);
  if (!text) return sql`t.nulls ->> ${at}`;
  const has = (part: string): Fragment => sql`strpos(${text}, ${raw(part)}) > 0`;
  const needsQuotes = [
    raw(`t.quoted[${position + 1}]`),
    has('t.delimiter'),
    ...(['text', 'boolean'].includes(column.type)
      ? [sql`${text} = ''`, has(`'"'`), has('chr(10)'), has('chr(13)')]
      : []),
  ];
  return sql`
    case when ${identifier('v', column.name)} is null then t.nulls ->> ${at}
         when ${join(needsQuotes, ' or ')} then '"' || replace(${text}, '"', '""') || '"'
         else ${text} end`;
}

/** No setting of the session changes these texts. There is none for the types that a template has only as NULL. */
function textOf({ name, type }: Column, at: Fragment): Fragment | undefined {
  const value = identifier('v', name);
  switch (type) {
    case 'json':
    case 'geometry':
      return undefined;
    case 'date':
      return sql`to_char(${value}::timestamp, 'YYYY-MM-DD')`;
    case 'timestamp':
      return sql`to_char(timezone('UTC', ${value}), t.patterns ->> ${at})`;
    case 'boolean':
      return sql`(case when ${value} then t.patterns else t.falses end ->> ${at})`;
    case 'double':
      return sql`${value}::numeric::text`;
    default:
      return sql`${value}::text`;
  }
}
