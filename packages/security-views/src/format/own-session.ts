import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { awaitWorkersFunction, citusIsPresent, raw, withLiterals } from '@red/core/internal';
import { fixedSettings, ownSessionFunction } from '@red/historisation/internal';

// On Citus, SECURITY DEFINER is not enough to read shards for a reader. The owner's connections to the workers would
// belong to the reader's transaction, and the reader could send statements over them (citus.propagate_set_commands).
// So such a query runs in a new session on the coordinator, and only text comes back.

/**
 * Only the owner may execute these functions. They pass on only the SQLSTATE of an error. Migration 1 sends this SQL
 * with a `maxRows`, and migration 2 without.
 */
export async function createOwnSessionFunctions(tx: SqlTransaction, maxRows?: number): Promise<void> {
  const { db } = tx;
  const asText = db.name('psa', 'rows_as_text');
  const signature = raw('(query text, path text, rights jsonb, stamp timestamptz) returns text');
  const [limit, refusal, size] = (
    maxRows === undefined
      ? ['', '', '1 GB']
      : [
          ` || ' limit ${maxRows} + 1'`,
          `if cardinality(texts) > ${maxRows} then raise program_limit_exceeded; end if;`,
          `${maxRows} rows or 1 GB`,
        ]
  ).map(raw) as [Fragment, Fragment, Fragment];
  const run = sql`
    declare
      found_row record;
      texts text[] := '{}';
    begin
      perform set_config('search_path', path, true), ${awaitWorkersFunction(db)}();
      perform set_config('citus.enable_repartition_joins', 'on', true);
      for found_row in execute query${limit} using rights, stamp loop
        texts := array_append(texts, found_row::text);
      end loop;
      ${refusal}
      return texts::text;
    exception when others or assert_failure then
      return sqlstate;
    end`;
  const call = sql`
    declare
      answer text;
    begin
      if ${citusIsPresent} then
        select case when success then result else '08006' end into answer
        from run_command_on_coordinator(
          format('select %s(%L, %L, %L, %L)', ${withLiterals(asText)}, query, path, rights, stamp));
      else
        answer := ${asText}(query, path, rights, stamp);
      end if;
      if starts_with(answer, '{') then return answer; end if;
      raise using errcode = answer, message = case answer
        when '54000' then 'The view has over ${size} for this reader. Use lookup(), or a materialised mart.'
        else 'The query behind the view failed. Its owner sees why by querying the view in PSB or APB.' end;
    end`;
  await tx.script(sql`
    create or replace function ${asText}${signature} language plpgsql ${fixedSettings} set jit = off as ${withLiterals(run)};
    create or replace function ${ownSessionFunction(db)}${signature} language plpgsql ${fixedSettings} as ${withLiterals(call)}`);
}
