import type { SqlDatabase } from '@red/core';
import { layers } from '@red/core/internal';
import type { QualifiedName } from './inspect-statement.js';

/**
 * The tables of `adm` that hold what a warehouse is declared to be, with the columns that loads and jobs leave alone.
 * A script runs only while these are as they were.
 */
export const settingsTables: Readonly<Record<string, readonly [what: string, columns: string]>> = {
  red_migration: ['its stored format', 'component, version'],
  warehouse_definition: ['the applied definition', 'version, digest'],
  table_definition: ['the definition of a table', 'table_name, version, definition'],
  mart: ['a mart', 'name, definition'],
  access_grant: ['a grant', 'id, role, target, terms, revoked_at is null'],
  table_group_member: ['a group', 'table_group, relation'],
  retention_rule: ['a retention setting', 'scope, name, live_days, history_days, hold_until'],
  erasure_rule: ['an erasure rule', 'table_name, rule'],
  job: ['the list of jobs', 'name, kind, schedule, time_zone'],
};

/** What a plan reads here follows from the settings, has a check of its own, or does not decide what it writes. */
const irrelevant =
  /^(?:layer|clock|entitlement|secured_\w+|table_group|code_change|key_domain|keys_\w+|run|run_group|run_dependency|dataset|dataset_table|mirror)$/;

/** These hold names and numbers, but nothing of a user's rows. */
const descriptive = /^(?:table_policy|tracked_table|tracked_column|subject_link)$/;

/**
 * What a script must do about a plan's read of a relation:
 * - `settled`: nothing.
 * - `descriptive`: check that the answer is still the same.
 * - `data`: the same, and the answer must be empty. Otherwise the statements that follow could hold users' rows.
 */
export function roleOf(db: SqlDatabase, { schema, name }: QualifiedName): 'settled' | 'descriptive' | 'data' {
  if (!layers.some((layer) => db.schema(layer) === schema)) return 'settled';
  if (schema !== db.schema('adm')) return 'data';
  if (Object.hasOwn(settingsTables, name) || irrelevant.test(name)) return 'settled';
  return descriptive.test(name) ? 'descriptive' : 'data';
}
