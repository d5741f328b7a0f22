import {
  type Database,
  type ErrorCode,
  migrate,
  RedError,
  type Table,
  type Transaction,
  transact,
} from '@red/core';
import { applyTable } from '@red/historisation';
import {
  definitionsLock,
  martSource,
  securedTable,
  storageOf,
  storedMarts,
  tableLock,
} from '@red/historisation/internal';
import { isMart, type Mart } from '../marts/define-mart.js';
import { securityFormat } from '../storage/postgres/security-format.js';
import { storeOf } from '../storage/store-of.js';
import type { Grantable } from './entitle.js';
import { splitTarget } from './grant-request.js';

/** Whoever changes grants or groups holds this lock. It comes after those of tables and definitions. */
export const grantsLock = 'security grants';

/** Every table and mart of the warehouse, by relation. */
export async function grantables(tx: Transaction): Promise<Map<string, Grantable>> {
  const tables = await storageOf(tx).catalog.definitions();
  const all: Grantable[] = tables.map((table) => ({
    ...securedTable(table, tables),
    timeZone: table.timeZone,
  }));
  if (tx.kind === 'postgres') {
    for (const mart of await storedMarts(tx)) all.push({ ...martSource(tx.db, mart), timeZone: 'UTC' });
  }
  return new Map(all.map((shape) => [shape.relation, shape]));
}

export function requireGrantable(all: ReadonlyMap<string, Grantable>, relation: string): Grantable {
  const shape = all.get(relation);
  if (shape) return shape;
  const { kind, name } = splitTarget(relation);
  const [code, remedy]: [ErrorCode, string] =
    kind === 'mart'
      ? ['MART_NOT_FOUND', 'Call applyMarts first']
      : ['TABLE_NOT_FOUND', 'Pass its definition'];
  throw new RedError(
    code,
    `The warehouse has no ${kind} ${JSON.stringify(name)}. Nothing was changed. ${remedy}.`,
  );
}

/** Rights may be set up before the first load. A table that exists keeps its stored definition. */
export async function createMissing(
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

/** Takes the locks for giving rights on these relations. Only a table that is not secured yet waits for its loads. */
export async function lockForGranting(tx: Transaction, relations: readonly string[]): Promise<void> {
  const secured = await storeOf(tx).secured();
  const waiting = relations.filter((relation) => !secured.has(relation));
  for (const lock of waiting.map((relation) => tableLock(splitTarget(relation).name)).sort())
    await tx.lock(lock);
  await tx.lock(definitionsLock);
  await tx.lock(grantsLock);
}
