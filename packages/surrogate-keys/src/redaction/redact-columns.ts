import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import type { Redactor, TextKind } from './redactor.js';

/** Gives a column's redacted value. The old and the new value are text, also where the column is JSON. */
type ColumnRule = (value: string, redactor: Redactor, kind: TextKind) => string | null;

/** A table in which RED keeps text that callers gave. In `about` and `where`, the row has the alias `stored`. */
export interface TextPlace {
  readonly relation: Fragment;
  readonly columns: Readonly<Record<string, ColumnRule>>;
  /** A condition: the row is about a table that the erased person had rows in. False unless set. */
  readonly about?: Fragment;
  /** A condition that skips the rows whose text was written by RED itself. */
  readonly where?: Fragment;
  /** Runs each update, for a table that must be prepared for it. */
  readonly changing?: (update: () => Promise<unknown>) => Promise<unknown>;
}

/** A table that was searched for erased people. One may be listed twice. */
export interface SearchedTable {
  readonly relation: Fragment;
  readonly changed: boolean;
  /** The values that were replaced. Unset where they are not known. */
  readonly removed?: readonly (readonly [column: string, value: string])[] | undefined;
}

export const asText: ColumnRule = (value, redactor, kind) => redactor.text(value, kind);
export const asUser: ColumnRule = (value, redactor, kind) => redactor.user(value, kind);
export const asName: ColumnRule = (value, redactor) => redactor.name(value);

export function asJsonBy(redact: (value: never, redactor: Redactor, kind: TextKind) => unknown): ColumnRule {
  return (value, redactor, kind) => {
    const parsed = JSON.parse(value);
    const text = JSON.stringify(redact(parsed as never, redactor, kind));
    return text === JSON.stringify(parsed) ? value : text;
  };
}

export const asJson: ColumnRule = asJsonBy((value, redactor, kind) => redactor.json(value, kind));

/** Applies a rule with a fixed kind of text, whatever the row is about. */
export function withKind(kind: TextKind, rule: ColumnRule): ColumnRule {
  return (value, redactor) => rule(value, redactor, kind);
}

/** The types of a table's columns. None where its format is not installed, or this role may not change it. */
export async function changeableColumns(
  tx: SqlTransaction,
  relation: Fragment,
): Promise<Map<string, string>> {
  const rows = await tx.query<{ name: string; type: string }>(sql`
    select attname as name, format_type(atttypid, atttypmod) as type from pg_attribute
    where attrelid = to_regclass(${withLiterals(relation)}) and attnum > 0 and not attisdropped
      and has_table_privilege(attrelid, 'update')`);
  return new Map(rows.map(({ name, type }) => [name, type]));
}

/**
 * Redacts a table's columns. It scans the table once, and fetches only the distinct values that may name somebody.
 * The result is empty if the table is missing or this role may not change it.
 */
export async function redactColumns(
  tx: SqlTransaction,
  { relation, columns, about = sql`false`, where = sql`true`, changing = (update) => update() }: TextPlace,
  redactor: Redactor,
): Promise<SearchedTable[]> {
  const types = await changeableColumns(tx, relation);
  const names = Object.keys(columns).filter((name) => types.has(name));
  if (names.length === 0) return [];
  const textOf = (name: string): Fragment => sql`${identifier('stored', name)}::text collate "C"`;
  const cells = names.map((name) => sql`(${name}::text, ${textOf(name)})`);
  const found = await tx.query<{ name: string; value: string; about: string }>(sql`
    select distinct cell.name, cell.value, (${about}) is true as about
    from ${relation} stored, lateral (values ${join(cells)}) as cell (name, value)
    where ${where} and cell.value ~* ${redactor.pattern}`);

  const removed: [string, string][] = [];
  for (const name of names) {
    const changes = found
      .filter((cell) => cell.name === name)
      .map((cell) => ({
        ...cell,
        next: columns[name]?.(cell.value, redactor, cell.about === 't' ? 'about' : 'any'),
      }))
      .filter(({ value, next }) => next !== value);
    if (changes.length === 0) continue;
    for (const { value } of changes) removed.push([name, value]);
    const update = sql`
      update ${relation} stored set ${identifier(name)} = change.next::${raw(types.get(name) as string)}
      from unnest(${changes.map(({ value }) => value)}::text[], ${changes.map(({ about }) => about)}::boolean[],
                  ${changes.map(({ next }) => next ?? null)}::text[]) as change (value, about, next)
      where ${where} and ${textOf(name)} = change.value and ((${about}) is true) = change.about`;
    await changing(() => tx.query(update));
  }
  return [{ relation, changed: removed.length > 0, removed }];
}
