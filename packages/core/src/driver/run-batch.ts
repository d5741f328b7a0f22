import type { SqlTransaction } from '../database/database.js';
import { type Fragment, sql, withLiterals } from '../sql/fragment.js';
import { maxPrepared } from './driver.js';

// Kysely, Drizzle and most other clients send one statement a round trip, and parse its values. So RED gives them a
// whole batch as one call of this code. Each step is four texts: its kind, its SQL, and the name and the text of the
// statement that it needs prepared. The answer is a letter and JSON, so that no client takes it for JSON itself:
// `R` and a pair of column names and rows for each step, or `E` and an error, after which all steps are undone.

/** A `script` gives no rows. The other two may, and `named` also gives the names of their columns. */
export type StepKind = 'script' | 'lists' | 'named';

function code(variables: Fragment, ending: Fragment): string {
  return withLiterals(sql`
    declare
      ${variables}
      oldest text;
      portal refcursor;
      line record;
      columns json;
      lines text[];
      results text;
      answer text;
      failed_schema text;
      failed_table text;
      failed_column text;
      failed_constraint text;
    begin
      -- A statement is nearly always prepared already, so the first attempt does not look.
      for attempt in 1..2 loop
        begin
          results := null;
          for step in 1..cardinality(steps) by 4 loop
            if attempt = 2 then
              if steps[step + 2] is not null and
                 not exists (select from pg_catalog.pg_prepared_statements where name = steps[step + 2]) then
                for oldest in select name from pg_catalog.pg_prepared_statements where starts_with(name, 'red_batch_')
                              order by prepare_time desc offset ${maxPrepared - 1} loop
                  execute concat('deallocate ', oldest);
                end loop;
                execute concat('prepare ', steps[step + 2], ' as ', steps[step + 3]);
              end if;
            end if;
            columns := null;
            lines := null;
            if steps[step] <> 'script' then
              begin
                open portal no scroll for execute steps[step + 1];
                lines := '{}';
              exception when invalid_cursor_definition then
                -- The statement gives no rows, and has not run yet.
              end;
            end if;
            if lines is null then
              execute steps[step + 1];
            else
              loop
                fetch portal into line;
                exit when not found;
                if columns is null and steps[step] = 'named' then
                  columns := to_json(array(select json_object_keys(row_to_json(line))));
                end if;
                lines := array_append(lines, line::text);
              end loop;
              close portal;
            end if;
            results := concat_ws(',', results, json_build_array(columns, lines));
          end loop;
          answer := concat('R[', results, ']');
          exit;
        exception when others or query_canceled then
          portal := null;
          get stacked diagnostics failed_schema = schema_name, failed_table = table_name,
            failed_column = column_name, failed_constraint = constraint_name;
          answer := concat('E', json_build_object('code', sqlstate, 'message', sqlerrm, 'schema', failed_schema,
            'table', failed_table, 'column', failed_column, 'constraint', failed_constraint));
          exit when sqlstate <> '26000';
        end;
      end loop;
      ${ending};
    end`);
}

/** It has the caller's rights and search path, as the statements would have if they were sent one by one. */
export function createRunBatch(tx: SqlTransaction): Promise<void> {
  return tx.script(sql`
    create function ${tx.db.name('adm', 'run_batch')}(steps text[]) returns text
    language plpgsql set cursor_tuple_fraction = 1 as ${code(sql``, sql`return answer`)}`);
}

/** The same as two statements, for a warehouse that lacks the function. The second gives the answer. */
export function runBatchInline(steps: readonly (string | null)[]): [string, string] {
  const block = code(sql`steps text[] := ${steps};`, sql`perform set_config('red.answer', answer, true)`);
  return [withLiterals(sql`do ${block}`), `select pg_catalog.current_setting('red.answer') as answer`];
}
