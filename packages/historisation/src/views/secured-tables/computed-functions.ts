import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { codecs, createAsOwner, findPostgis, join, raw, withLiterals } from '@red/core/internal';
import { securedTable } from '../../model/table/secured-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { viewPlacement } from '../ddl/citus-views.js';
import { digest, dropOwnerFunctions } from '../secured/owner-functions.js';
import { fixedSettings } from '../secured/rows-functions.js';
import { isUnpinned, unpinnedFunctions } from '../secured/unpinned-functions.js';
import { computedColumn, present, timeFrames } from '../table-views/base-views.js';
import { readsShards } from './parent-joins.js';

// A computed column that reads more than the reader may see must not run in the reader's session. Its error could quote
// a protected value, and the reader's time zone would change its result. So a secured view calls a function for it.

interface Input {
  readonly name: string;
  readonly sqlType: string;
  readonly protected?: boolean;
}

interface ComputedFunction {
  readonly name: Fragment;
  body(guard: Fragment): Fragment;
  readonly returns: Fragment;
}

interface SecuredComputed {
  readonly expression: Fragment;
  /** The function that `expression` or `guard` calls. */
  readonly function?: ComputedFunction;
  /** A window function needs all of the reader's rows. So the whole query runs as the owner, after this check. */
  readonly guard?: Fragment;
}

const namePrefix = (table: StoredTable): string => `computed_${digest(table.name)}_`;

/** Every word that could name a column. Words in comments and string literals are included, which does no harm. */
function wordsOf(text: string): Set<string> {
  const bare = text.match(/[\w$\P{ASCII}]+/gu) ?? [];
  return new Set(bare.map((word) => word.replace(/[A-Z]/g, (letter) => letter.toLowerCase())));
}

function inputsOf(text: string, table: StoredTable, tables: readonly StoredTable[]): Input[] {
  const technical = timeFrames(table, present(table))[0]?.technical ?? [];
  const declared = securedTable(table, tables).columns.slice(0, table.columns.length);
  const words = wordsOf(text);
  return [
    ...technical,
    { name: 'stated_line', sqlType: 'integer' },
    ...declared.map((column) => ({ ...column, sqlType: codecs[column.type].sqlType })),
  ].filter(({ name }) => words.has(name) || text.includes(withLiterals(identifier(name))));
}

/** With a subquery, a qualified name, the whole row or a Unicode escape, the words do not tell what the SQL reads. */
const readsMore = /\b(?:select|table|v)\b|\.\s*[^\d\s]|u&"/i;
const readsWholeRow = /\bv\b(?!\s*\.\s*[^*\s])|u&"/i;
const hasWindow = /\bover\s*(?:\(|--|\/\*)/i;

/**
 * A table's computed columns for its secured queries. Queries on shards need no functions: they have their own session.
 */
export function securedComputed(
  db: SqlDatabase,
  table: StoredTable,
  tables: readonly StoredTable[],
): SecuredComputed[] {
  const onShards = readsShards(table, tables);
  const define = (returns: string, body: ComputedFunction['body']): ComputedFunction => ({
    name: db.name('psa', namePrefix(table) + digest(withLiterals(body(raw(''))))),
    body,
    returns: raw(returns),
  });
  return table.computed.map((column) => {
    const { expression, sqlType } = computedColumn(column);
    const value = sql`(${expression})::${raw(sqlType)}`;
    const inputs = inputsOf(column.sql, table, tables);
    if (onShards || !(inputs.some((input) => input.protected) || readsMore.test(column.sql)))
      return { expression: value };

    if (hasWindow.test(column.sql)) {
      const check = define('boolean', (guard) => sql`begin ${guard} return true; end`);
      return { expression: value, function: check, guard: sql`${check.name}(row())` };
    }

    // Variables are the quicker way, since PL/pgSQL evaluates an expression without FROM directly.
    const wholeRow = readsWholeRow.test(column.sql);
    const variables = (wholeRow ? [] : inputs).map(
      (input, index) =>
        sql`${identifier(input.name)} ${raw(`${input.sqlType} := "all inputs".f${index + 1}`)};`,
    );
    const message = `The computed column "${column.name}" of table "${table.name}" failed. Its owner sees why by querying it in PSB.`;
    const compute = define(
      sqlType,
      (guard) => sql`
        #variable_conflict use_column
        <<v>> declare ${join(variables, ' ')}
        begin
          ${guard}
          begin
            return ${wholeRow ? sql`(select ${value} from unnest(array["all inputs"]) v)` : value};
          exception when others or assert_failure then
            raise using errcode = sqlstate, message = ${message};
          end;
        end`,
    );
    const argument = wholeRow
      ? raw('v.*')
      : sql`row(${join(inputs.map(({ name }) => identifier('v', name)))})`;
    return { expression: sql`${compute.name}(${argument})`, function: compute };
  });
}

/** PL/pgSQL that fails if the session has temporary objects, which an unpinned function could run as the owner. */
function refuseTemporaryObjects(unpinned: readonly string[]): Fragment {
  if (unpinned.length === 0) return raw('');
  const message = `A session with temporary objects cannot read this column until ${unpinned.join(', ')} sets a search_path that ends in pg_temp.`;
  return sql`
    if pg_my_temp_schema() <> 0
       and exists (select from pg_proc p where p.oid = any(${unpinned}::regprocedure[]) and ${isUnpinned}) then
      raise insufficient_privilege using message = ${message};
    end if;`;
}

/** Call it after the table's PSB views are installed, and before its secured ones. */
export async function installComputedFunctions(
  tx: SqlTransaction,
  table: StoredTable,
  computed: readonly SecuredComputed[],
): Promise<void> {
  const functions = computed.flatMap((each) => each.function ?? []);
  if (functions.length === 0) return;
  if ([...table.columns, ...table.computed].some(({ type }) => type === 'geometry')) await findPostgis(tx);
  const guard = refuseTemporaryObjects(await unpinnedFunctions(tx, tx.db.name('psb', table.name)));
  const placed = await viewPlacement(tx);
  const statements = functions.map(({ name, body, returns }) =>
    placed(
      tx.db.name('psv', table.name),
      sql`create or replace function ${name}("all inputs" record) returns ${returns} language plpgsql stable security definer
          ${fixedSettings} set search_path from current set standard_conforming_strings = on
          as ${withLiterals(body(guard))}`,
    ),
  );
  await createAsOwner(tx, 'all', () => tx.script(join(statements, ';\n')));
}

/** Drops a table's computed functions, except those of `kept`. Call it when no view uses them any more. */
export function dropComputedFunctions(
  tx: SqlTransaction,
  table: StoredTable,
  kept: readonly SecuredComputed[] = [],
): Promise<void> {
  return dropOwnerFunctions(
    tx,
    namePrefix(table),
    kept.flatMap((each) => each.function?.name ?? []),
  );
}
