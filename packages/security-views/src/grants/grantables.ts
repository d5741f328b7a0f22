import { type Database, migrate, RedError, type Table, type Transaction, transact } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { applyTable } from '@red/historisation';
import {
  definitionsLock,
  martSource,
  securedTable,
  securityStoreOf,
  storageOf,
  storedMarts,
  tableLock,
} from '@red/historisation/internal';
import { securityFormat } from '../format/security-format.js';
import { isMart, type Mart } from '../marts/define-mart.js';
import type { Grantable } from './entitle.js';
import { splitTarget } from './grant-request.js';

/** Held while grants or groups change. Take it after the locks of tables and of definitions. */
export const grantsLock = 'security grants';

/** Every table and mart of the warehouse, by names such as `psv.customer`. */
export async function grantables(tx: Transaction): Promise<Map<string, Grantable>> {
  const tables = await storageOf(tx).catalog.definitions();
  const all: Grantable[] = tables.map((each) => ({ ...securedTable(each, tables), timeZone: each.timeZone }));
  if (tx.kind === 'postgres') {
    for (const mart of await storedMarts(tx)) all.push({ ...martSource(tx.db, mart), timeZone: 'UTC' });
  }
  return new Map(all.map((shape) => [shape.relation, shape]));
}

/** The tables and marts with these names. It fails if one does not exist. */
export async function requireGrantables(tx: Transaction, relations: readonly string[]): Promise<Grantable[]> {
  const all = await grantables(tx);
  return relations.map((relation) => {
    const shape = all.get(relation);
    if (shape) return shape;
    const { kind, name } = splitTarget(relation);
    const advice =
      kind === 'mart'
        ? advise`Call ${remedy.phrased('applyMarts', remedy.call('applyMarts'))} first`
        : remedy.phrased('Pass its definition', remedy.setting('tables'));
    throw new RedError(
      kind === 'mart' ? 'MART_NOT_FOUND' : 'TABLE_NOT_FOUND',
      advise`The warehouse has no ${kind} ${JSON.stringify(name)}. Nothing was changed. ${advice}.`,
    );
  });
}

/** Creates the given tables if they do not exist, so that grants can come before the first load. */
export async function createMissingTables(
  db: Database,
  given: readonly (Table | Mart | string | undefined)[],
): Promise<void> {
  await migrate(db, securityFormat);
  for (const table of given) {
    if (typeof table !== 'object' || isMart(table)) continue;
    if (!(await transact(db, (tx) => storageOf(tx).catalog.definition(table.name))))
      await applyTable(db, table, { keepProtection: true });
  }
}

/** Takes the locks for granting on these relations. It waits for a table's loads only if it is not secured yet. */
export async function lockForGranting(tx: Transaction, relations: readonly string[]): Promise<void> {
  const secured = await securityStoreOf(tx).secured();
  const waiting = relations.filter((relation) => !secured.has(relation));
  for (const lock of waiting.map((relation) => tableLock(splitTarget(relation).name)).sort())
    await tx.lock(lock);
  await tx.lock(definitionsLock);
  await tx.lock(grantsLock);
}
