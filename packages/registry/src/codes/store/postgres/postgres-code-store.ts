import { type Fragment, type SqlDatabase, type SqlQueries, sql } from '@red/core';
import { isCommittedRow, isoInstant, withLiterals } from '@red/core/internal';
import { type CodeChange, identityOf } from '../../model/code-change.js';
import type { CodeStore } from '../code-store.js';

export function postgresCodeStore(db: SqlDatabase, queries: SqlQueries): CodeStore {
  const change = db.name('adm', 'code_change');
  const unmatched = db.name('adm', 'code_unmatched');

  /** For a query whose one column is named `json`. */
  async function selectJson<Row>(query: Fragment): Promise<Row[]> {
    return (await queries.query<{ json: string }>(query)).map(({ json }) => JSON.parse(json));
  }

  const selectChanges = (condition: Fragment): Promise<CodeChange[]> =>
    selectJson(sql`
      select json_strip_nulls(json_build_object(
        'position', position, 'at', ${isoInstant(sql`at`)}, 'user', user_name,
        'category', category, 'subject', subject, 'removed', removed, 'entry', entry
      )) as json
      from ${change}
      where ${condition}
      order by position`);

  const forgetting =
    (inContext: Fragment): CodeStore['forget'] =>
    async (category, sourceValues) => {
      await queries.query(sql`
        delete from ${unmatched} listed
        using json_to_recordset(${JSON.stringify(sourceValues)}) as settled (value text, context jsonb)
        where category = ${category} and listed.value = settled.value and ${inContext}`);
    };

  return {
    changes: (category, after) => selectChanges(sql`category = ${category} and position > ${after}`),

    areCommitted: async (category, after) => {
      const own = sql`select from ${change} where category = ${category} and position > ${after} and not ${isCommittedRow}`;
      return (await queries.query(sql`${own} limit 1`)).length === 0;
    },

    changesWith: (pattern) => selectChanges(sql`entry::text ~* ${pattern} or user_name ~* ${pattern}`),

    rewrite: async (changes) => {
      const rows = changes.map((each) => ({ ...each, identity: identityOf(each) }));
      await queries.query(sql`
        update ${change} stored
        set (identity, entry, removed, user_name) = (given.identity, given.entry, given.removed, given."user")
        from json_to_recordset(${JSON.stringify(rows)})
          as given (position bigint, identity text, entry jsonb, removed boolean, "user" text)
        where stored.position = given.position`);
    },

    append: async (changes, user) => {
      const rows = changes.map((each) => ({ ...each, identity: identityOf(each) }));
      await queries.query(sql`
        insert into ${change} (category, subject, identity, entry, removed, at, user_name)
        select category, subject, identity, entry, removed,
               greatest(statement_timestamp(),
                        (select at + interval '1 millisecond' from ${change} order by position desc limit 1)),
               ${user ?? null}
        from json_to_recordset(${JSON.stringify(rows)})
          as given (category text, subject text, identity text, entry jsonb, removed boolean)`);
    },

    categoryNames: () =>
      selectJson(
        sql`select to_json(category) as json from ${change} where subject = 'category' group by category`,
      ),

    record: async (category, context, run, values) => {
      await queries.query(sql`
        insert into ${unmatched} (category, context, run, value, occurrences)
        select ${category}, ${JSON.stringify(context)}::jsonb, ${run ?? null}::integer, *
        from unnest(${[...values.keys()]}::text[], ${[...values.values()]}::bigint[])`);
    },

    unmatched: (category, values) =>
      selectJson(sql`
        select json_strip_nulls(json_build_object(
          'value', value, 'context', context, 'occurrences', sum(occurrences), 'lastRun', max(run),
          'firstSeen', ${isoInstant(sql`min(at)`)}, 'lastSeen', ${isoInstant(sql`max(at)`)}
        )) as json
        from ${unmatched}
        where category = ${category} and ${values ? sql`value in (select unnest(${values}::text[]))` : sql`true`}
        group by value, context`),

    forget: forgetting(sql`listed.context = settled.context`),
    forgetCovered: forgetting(sql`listed.context @> settled.context`),

    forgetRuns: async (runs) => {
      const [table] = await queries.query(sql`select to_regclass(${withLiterals(unmatched)}) as name`);
      if (table?.name) await queries.query(sql`delete from ${unmatched} where run = any(${runs}::integer[])`);
    },
  };
}
