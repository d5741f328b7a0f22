import { type Database, RedError, type Transaction, transact } from '@red/core';
import {
  applyNeeded,
  checkInput,
  joinTransaction,
  makesAutomaticChanges,
  retryOnDeadlock,
  signalOption,
  withRollback,
} from '@red/core/internal';
import { z } from 'zod';
import { definitionDigest } from '../definition/definition-digest.js';
import { checkWarehouse, type Warehouse } from '../definition/warehouse.js';
import { startScript } from '../script/script-writer.js';
import type { AppliedDefinition } from '../storage/automation-store.js';
import { migrateIfInstalled } from '../storage/postgres/automation-format.js';
import { withStore } from '../storage/store-of.js';
import type { Plan, ScriptedPlan } from './planned-change.js';
import { type ApplyOptions, reconcile } from './reconcile.js';

/** The options of `plan`. */
export interface PlanOptions extends ApplyOptions {
  /** Also gives a script that psql runs as it is. */
  readonly script?: boolean | undefined;
}

const applyLock = 'automation apply';

const optionsSchema = z.strictObject({
  user: z.string().optional(),
  signal: signalOption,
  onProgress: z.function().optional(),
});

const planOptionsSchema = optionsSchema.extend({ script: z.boolean().optional() });

/** Lets one process at a time apply a definition. Rolls back unless `commits` is set and `work` changed something. */
async function withApplyLock(
  db: Database,
  commits: boolean,
  signal: AbortSignal | undefined,
  work: (tx: Transaction) => Promise<Plan>,
): Promise<Plan> {
  return withRollback((rollBack) => {
    async function whole(tx: Transaction): Promise<Plan> {
      await tx.lock(applyLock);
      const result = await work(tx);
      return commits && result.changes.length > 0 ? result : rollBack(result);
    }
    return retryOnDeadlock(() => transact(db, whole, { signal, restartable: true }));
  });
}

/** Lists what `apply` would change, with its SQL. It does the work and rolls it back, so it finds the same errors. */
export function plan(
  db: Database,
  warehouse: Warehouse,
  options: PlanOptions & { readonly script: true },
): Promise<ScriptedPlan>;
export function plan(db: Database, warehouse: Warehouse, options?: PlanOptions): Promise<Plan>;
export async function plan(db: Database, warehouse: Warehouse, options: PlanOptions = {}): Promise<Plan> {
  checkWarehouse(warehouse);
  const { signal, script } = checkInput(planOptionsSchema, options, 'The options');
  return withApplyLock(db, false, signal, (tx) =>
    (script ? planWithScript : reconcile)(tx, warehouse, options),
  );
}

async function planWithScript(
  tx: Transaction,
  warehouse: Warehouse,
  options: ApplyOptions,
): Promise<ScriptedPlan> {
  if (tx.kind === 'memory')
    throw new RedError(
      'NEEDS_DATABASE',
      'A script is planned on the database that it is for, which inMemory() is not. Nothing was changed. Use connect().',
    );
  const writer = await startScript(tx, warehouse, applyLock);
  const planned = await reconcile(tx, warehouse, options, writer);
  return { ...planned, script: await writer.finish() };
}

/** Makes the warehouse match its definition, in one transaction. It never drops a table or a mart. */
export async function apply(db: Database, warehouse: Warehouse, options: ApplyOptions = {}): Promise<Plan> {
  checkWarehouse(warehouse);
  const { signal } = checkInput(optionsSchema, options, 'The options');
  return withApplyLock(db, true, signal, (tx) => reconcile(tx, warehouse, options));
}

export function definitionOutdated(): RedError {
  return new RedError(
    'DEFINITION_OUTDATED',
    'A newer definition of the warehouse has been applied than this process holds, so it starts no jobs. ' +
      'Start it with the newer one or, to go back on purpose, apply this one.',
  );
}

/** Throws if a later definition has replaced this one. Otherwise an old worker would bring revoked grants back. */
async function findApplied(
  db: Database,
  warehouse: Warehouse,
  digest: string,
): Promise<AppliedDefinition | undefined> {
  if (!(await migrateIfInstalled(db, warehouse.automaticChanges))) return undefined;
  return withStore(db, async (store) => {
    const [ours, last] = [await store.applied(digest), await store.applied()];
    if (ours && last?.digest !== digest) throw definitionOutdated();
    return ours;
  });
}

/** Called before jobs run. Applies a definition that the warehouse has never had, unless automatic changes are off. */
export async function ensureApplied(
  db: Database,
  warehouse: Warehouse,
  signal: AbortSignal | undefined,
): Promise<AppliedDefinition> {
  const digest = definitionDigest(warehouse);
  for (;;) {
    const applied = await findApplied(db, warehouse, digest);
    if (applied) return applied;
    if (!warehouse.automaticChanges || !makesAutomaticChanges(db))
      throw applyNeeded('This definition of the warehouse has not been applied');
    await withApplyLock(db, true, signal, async (tx) =>
      (await findApplied(joinTransaction(tx), warehouse, digest))
        ? { changes: [], notes: [] }
        : reconcile(tx, warehouse, { keepProtection: true }),
    );
  }
}
