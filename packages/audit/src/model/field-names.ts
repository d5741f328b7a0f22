import { isSameColumn, type LiveColumn } from './match-columns.js';

export const fields = [
  'create_batch_id',
  'created_by',
  'created_at',
  'update_batch_id',
  'update_by',
  'update_at',
] as const;

/** An audit field, by its default name. */
export type AuditField = (typeof fields)[number];

/** Other names for audit fields. `false` leaves a field out. */
export type FieldOptions = { readonly [Field in AuditField]?: string | false | undefined };

/** The column of each audit field that a table has. */
export type FieldNames = { readonly [Field in AuditField]?: string };

export const defaultFieldNames: FieldNames = Object.fromEntries(fields.map((field) => [field, field]));

export function fieldEntries(names: FieldNames): [field: AuditField, column: string][] {
  return fields.flatMap((field) => (names[field] === undefined ? [] : [[field, names[field]]]));
}

/** The names after an ALTER TABLE may have renamed columns. `before` has the columns that `names` refers to. */
export function followRenames(
  names: FieldNames,
  before: readonly LiveColumn[],
  now: readonly LiveColumn[],
): FieldNames {
  function present(name: string): string {
    const column = before.find((each) => each.name === name);
    return (column && now.find((each) => isSameColumn(each, column)))?.name ?? name;
  }
  return Object.fromEntries(fieldEntries(names).map(([field, name]) => [field, present(name)]));
}

/** A field that the options do not mention stays as it is. */
export function withFieldOptions(names: FieldNames, options: FieldOptions = {}): FieldNames {
  const chosen = fields.map((field) => [field, options[field] ?? names[field]]);
  return Object.fromEntries(chosen.filter(([, name]) => name));
}
