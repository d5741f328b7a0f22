import type { Database, SqlTransaction } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { martLock, refreshKind, refreshMart, storageOf, storedMarts } from '@red/historisation/internal';
import { withRestartableRun } from '@red/registry/internal';
import { z } from 'zod';
import { securityLimits } from '../limits.js';
import { isMart, type Mart } from './define-mart.js';
import { requireMart, withUpstream } from './find-marts.js';
import { martStates } from './mart-status.js';
import { withSql } from './with-sql.js';

/** The options of `refreshMarts`. */
export interface RefreshOptions {
  /** Refreshes only these, after the marts that they read. All unless set. */
  readonly marts?: readonly (Mart | string)[] | undefined;
  /** Also refreshes marts that are not stale. */
  readonly force?: boolean | undefined;
  readonly user?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Called after each mart. */
  readonly onProgress?: ((refreshed: RefreshResult) => void) | undefined;
}

/** One mart that `refreshMarts` filled, with its number of rows. */
export interface RefreshResult {
  readonly mart: string;
  /** The run, and its group. */
  readonly id: number;
  readonly group: number;
  readonly rows: number;
}

const optionsSchema = z.strictObject({
  marts: z.array(z.union([z.string(), z.custom<Mart>(isMart).transform(({ name }) => name)])).optional(),
  force: z.boolean().optional(),
  user: z.string().optional(),
  signal: signalOption,
  onProgress: z.function().optional(),
});

/**
 * Fills the materialised marts that are stale, or that read a table which RED does not load, in dependency order. Each
 * is a run and a transaction of its own, during which readers see the earlier rows.
 */
export function refreshMarts(database: Database, options: RefreshOptions = {}): Promise<RefreshResult[]> {
  return refreshMartsWith(database, options, (_tx, _mart, fill) => fill());
}

/** Calls `fill` in the transaction of a mart's refresh, and may throw to roll that back. */
export type AroundFill = <T>(tx: SqlTransaction, mart: string, fill: () => Promise<T>) => Promise<T>;

export async function refreshMartsWith(
  database: Database,
  options: RefreshOptions,
  aroundFill: AroundFill,
): Promise<RefreshResult[]> {
  const { marts, force, user, signal } = checkInput(optionsSchema, options, 'The options of the refresh');
  const db = await withSql(database, 'A mart');
  const all = await db.transaction(storedMarts, { signal });
  const wanted = new Set(marts?.flatMap((name) => withUpstream(all, requireMart(all, name))) ?? all);

  const results: RefreshResult[] = [];
  for (const { name } of all.filter((mart) => mart.materialised && wanted.has(mart))) {
    // The basis is taken before the rows, so a load that comes between the two leaves the mart stale.
    const plan = await db.transaction((tx) => planRefresh(tx, name, force), { snapshot: true, signal });
    if (!plan) continue;

    const { basis, dependsOn } = plan;
    const table = `apb.${name}`;
    const labels = { kind: refreshKind, table, parameters: { mart: name }, dependsOn, user, signal };
    const { id, group, value } = await withRestartableRun(db, labels, async (run, tx) => {
      await tx.lock(martLock(name));
      const mart = requireMart(await storedMarts(tx), name);
      const { removed, added } = await aroundFill(tx, name, () =>
        refreshMart(tx, mart, { run: run.id, basis }),
      );
      run.count(table, { deleted: removed, added });
      return added;
    });
    const result = { mart: name, id, group, rows: value as number };
    results.push(result);
    options.onProgress?.(result);
  }
  return results;
}

/** The state of what a mart reads, and the groups of runs behind that. Nothing if the mart needs no refresh. */
async function planRefresh(
  tx: SqlTransaction,
  mart: string,
  force: boolean | undefined,
): Promise<{ basis: object; dependsOn: number[] } | undefined> {
  const state = (await martStates(tx)).find(({ name }) => name === mart);
  if (!state || !(force || state.stale || state.unwatched.length > 0)) return undefined;
  const { tables, upstream } = state;
  const basis = { ...state.basis };
  const storage = storageOf(tx);
  const groups = upstream.flatMap(({ refresh }) => refresh?.group ?? []);
  const definitions = await storage.catalog.definitions();
  for (const table of definitions.filter(({ name }) => tables.includes(name))) {
    const { control } = storage.table(table);
    const modes = ['full', 'delta', 'correction', 'edit', 'fusion'] as const;
    const active = await control.list({
      modes,
      notReversed: true,
      last: securityLimits.dependenciesPerTable,
    });
    groups.push(...active.map(({ group }) => group));
  }
  for (const table of definitions.filter(({ name }) => `table ${name}` in basis)) {
    // An edit that is still open may commit with an earlier stamp than the last, which the basis would not show.
    const { lastStamp = '', lastExclusiveStamp = '' } = await storage.table(table).control.state();
    if (
      lastStamp > lastExclusiveStamp &&
      lastStamp > (await storage.clock.settled(table.name, lastStamp)).settled
    )
      basis[`table ${table.name}`] += ' unsettled';
  }
  return { basis, dependsOn: [...new Set(groups)] };
}
