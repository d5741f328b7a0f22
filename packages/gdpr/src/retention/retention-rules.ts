import { trackedTables } from '@red/audit';
import { type Database, migrate, RedError, type Table, transact } from '@red/core';
import { checkInput } from '@red/core/internal';
import { forever, type RetentionRule, storageOf } from '@red/historisation/internal';
import { type Dataset, listDatasets } from '@red/registry';
import { z } from 'zod';
import { gdprFormat } from '../format/gdpr-format.js';
import { nextHold } from '../settings/erasure-rules.js';

interface Days {
  /** For events, by business date, and for a tracked table's rows, by last change. */
  readonly liveDays?: number | 'forever' | undefined;
  /** For versions that have ended, and for a tracked table's history. */
  readonly historyDays?: number | 'forever' | undefined;
  /** Nothing expires before this day. A later call that leaves it out keeps it, and `null` ends it. */
  readonly holdUntil?: string | null | undefined;
}

/** How long a data set, a table or the run log is kept, for `setRetention`. */
export type Retention =
  | (Days & { readonly dataset: string })
  /** A tracked table is named as `trackedTables` gives it. */
  | (Days & { readonly table: Table | string })
  | { readonly runLogDays: number | 'forever' };

const days = z.union([z.int().min(0).max(100_000), z.literal('forever').transform(() => forever)]);
const daysShape = {
  liveDays: days.optional(),
  historyDays: days.optional(),
  holdUntil: z.iso.date().nullish(),
};
const tableName = z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)]);

function ruleOf(given: Retention): Omit<RetentionRule, 'holdUntil'> & Pick<Days, 'holdUntil'> {
  const check = <Shape extends z.ZodRawShape>(shape: Shape) =>
    checkInput(z.strictObject(shape), given, 'The retention');
  const has = (setting: string): boolean => setting in Object(given);
  if (has('runLogDays'))
    return { scope: 'run log', name: '', historyDays: check({ runLogDays: days }).runLogDays };
  if (has('dataset')) {
    const { dataset, ...rest } = check({ dataset: z.string(), ...daysShape });
    return { scope: 'dataset', name: dataset, ...rest };
  }
  const { table, ...rest } = check({ table: tableName, ...daysShape });
  return { scope: 'table', name: table, ...rest };
}

/**
 * Sets, or replaces, how long a data set, a table or the run log is kept. It removes nothing: `applyRetention` does.
 *
 * @example await setRetention(db, { dataset: 'sales', historyDays: 730 });
 */
export async function setRetention(db: Database, retention: Retention): Promise<void> {
  const rule = ruleOf(retention);
  await migrate(db, gdprFormat);
  const { scope, name } = rule;
  const tracked = scope === 'table' && db.kind === 'postgres' ? await trackedTables(db) : [];
  const datasets = scope === 'dataset' ? await listDatasets(db) : [];
  await transact(db, async (tx) => {
    const { catalog, retention } = storageOf(tx);
    const tables = await catalog.definitions();
    const missing = (what: string): string =>
      `There is no ${what} ${JSON.stringify(name)}. Nothing was changed.`;
    const tableNames = [...tracked.map(({ table }) => table), ...tables.map((each) => each.name)];
    const datasetNames = [...datasets.map((each) => each.name), ...tables.map(({ dataset }) => dataset)];
    if (scope === 'table' && !tableNames.includes(name))
      throw new RedError('TABLE_NOT_FOUND', missing('historised or tracked table'));
    if (scope === 'dataset' && !datasetNames.includes(name))
      throw new RedError('DATASET_NOT_FOUND', missing('data set'));
    const before = (await retention.rules()).find((each) => each.scope === scope && each.name === name);
    retention.set({ ...rule, holdUntil: nextHold(before, rule) });
  });
}

/** Unset days mean that it is kept. */
export type TableRetention = Pick<RetentionRule, 'liveDays' | 'historyDays' | 'holdUntil'>;

/**
 * A table's own days if it has any, else the longest days of its data sets. A data set without days keeps everything.
 * The latest hold of the table or any of its data sets counts.
 */
export function retentionOf(
  table: string,
  rules: readonly RetentionRule[],
  datasets: readonly Dataset[],
): TableRetention {
  const find = (scope: RetentionRule['scope'], name: string): TableRetention =>
    rules.find((rule) => rule.scope === scope && rule.name === name) ?? {};
  const own = find('table', table);
  const shared = datasets
    .filter(({ tables }) => tables.includes(table))
    .map(({ name }) => find('dataset', name));
  function daysOf(kind: 'liveDays' | 'historyDays'): number | undefined {
    const longest = own[kind] ?? Math.max(...shared.map((rule) => rule[kind] ?? forever));
    return longest >= 0 && longest < forever ? longest : undefined;
  }
  const holds = [own, ...shared].flatMap((rule) => rule.holdUntil ?? []);
  return { liveDays: daysOf('liveDays'), historyDays: daysOf('historyDays'), holdUntil: holds.sort().at(-1) };
}
