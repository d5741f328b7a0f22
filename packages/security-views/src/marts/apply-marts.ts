import { isDeepStrictEqual } from 'node:util';
import type { Database, SqlTransaction } from '@red/core';
import { checkInput } from '@red/core/internal';
import type { ApplyTableOptions } from '@red/historisation';
import {
  applyOptionsSchema,
  changeMartDescriptions,
  definitionsLock,
  installMart,
  isDescribedAlike,
  lacksSubject,
  logWeakening,
  martLock,
  probeMart,
  rebuildMart,
  type StoredMart,
  securityStoreOf,
  setMartsAside,
  storageOf,
  storedMarts,
  uninstallMart,
  withDownstream,
  withoutDescriptions,
} from '@red/historisation/internal';
import { z } from 'zod';
import { isMart, type Mart } from './define-mart.js';
import { describeMart, invalidMart } from './describe-mart.js';
import { requireMart } from './find-marts.js';
import { keepMartProtection, martWeakenings } from './mart-protection.js';
import { withSql } from './with-sql.js';

/**
 * Creates or changes marts in one transaction, in any order given, and returns the names of those that changed. A
 * materialised mart with new SQL is empty until its next refresh.
 */
export async function applyMarts(
  database: Database,
  marts: readonly Mart[],
  options: ApplyTableOptions = {},
): Promise<string[]> {
  checkInput(applyOptionsSchema, options, 'The options');
  const schema = z
    .array(z.custom<Mart>(isMart, 'pass it as defineMart() returns it'))
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'two have the same name');
  const given = checkInput(schema, marts, 'The marts', 'INVALID_DEFINITION');
  return changeMarts(database, async (tx) => {
    let waiting = given;
    for (const lock of waiting.map(({ name }) => martLock(name)).sort()) await tx.lock(lock);
    const changed: string[] = [];
    const toRebuild = new Set<string>();
    // Only Postgres knows what the SQL reads, so each round takes the marts whose SQL has become valid.
    while (waiting.length > 0) {
      const refused = new Map<Mart, string>();
      for (const mart of waiting) {
        const outcome = await applyMart(tx, mart, toRebuild, options);
        if (outcome === true) changed.push(mart.name);
        else if (outcome !== false) refused.set(mart, outcome);
      }
      if (refused.size === waiting.length) {
        const problems = [...refused].map(([{ name }, reason], i) =>
          i ? `and of "${name}": ${reason}` : reason,
        );
        throw invalidMart((waiting[0] as Mart).name, problems);
      }
      waiting = [...refused.keys()];
    }
    for (const mart of await storedMarts(tx)) if (toRebuild.has(mart.name)) await rebuildMart(tx, mart);
    return changed;
  });
}

/**
 * Returns whether the mart changed, or Postgres's reason if its SQL is not valid. Marts that read it are emptied and
 * added to `toRebuild`. They are not rebuilt yet, because their own new definitions may still follow.
 */
async function applyMart(
  tx: SqlTransaction,
  mart: Mart,
  toRebuild: Set<string>,
  { user, keepProtection }: ApplyTableOptions,
): Promise<boolean | string> {
  const { db } = tx;
  const given =
    typeof mart.sql === 'string' ? mart.sql : mart.sql({ psb: db.schema('psb'), apb: db.schema('apb') });
  const checked = checkInput(z.string(), given, `The SQL of mart "${mart.name}"`, 'INVALID_DEFINITION');
  const text = checked.replace(/;\s*$/, '');
  const probe = await probeMart(tx, { ...mart, sql: text });
  if (typeof probe === 'string') return probe;
  const marts = await storedMarts(tx);
  const previous = marts.find(({ name }) => name === mart.name);
  const affected = withDownstream(marts, (each) => each === previous);
  if (affected.some(({ name }) => probe.reads.marts.includes(name)))
    throw invalidMart(mart.name, ['it would read itself, directly or through other marts']);
  const columnNames = probe.columns.map(({ name }) => name);
  const kept = previous ? keepMartProtection(previous, mart, columnNames, !keepProtection) : mart;
  const next = describeMart(kept, text, probe, await storageOf(tx).catalog.definitions());
  const effective = (each: StoredMart): unknown => ({
    ...withoutDescriptions(each),
    impersonal: lacksSubject(each),
  });
  if (previous && isDeepStrictEqual(effective(previous), effective(next))) {
    if (isDescribedAlike(previous, next)) return false;
    await changeMartDescriptions(tx, next, previous);
    return true;
  }

  await setMartsAside(tx, affected);
  for (const { name } of affected) toRebuild.add(name);
  await installMart(tx, next, previous);
  const lost = previous ? martWeakenings(previous, next).map(({ protection }) => protection) : [];
  await logWeakening(tx, `apb.${next.name}`, lost, user);
  toRebuild.delete(next.name);
  await securityStoreOf(tx).secure([`apv.${next.name}`]);
  return true;
}

/** Drops a mart and ends its grants. It fails while another mart or a view reads it. */
export async function dropMart(database: Database, mart: Mart | string): Promise<void> {
  await changeMarts(database, async (tx) => {
    const stored = requireMart(await storedMarts(tx), isMart(mart) ? mart.name : mart);
    await tx.lock(martLock(stored.name));
    await uninstallMart(tx, stored);
    await securityStoreOf(tx).forget(`apv.${stored.name}`);
  });
}

async function changeMarts<Result>(
  database: Database,
  work: (tx: SqlTransaction) => Promise<Result>,
): Promise<Result> {
  const db = await withSql(database, 'A mart');
  return db.transaction((tx) => tx.lock(definitionsLock).then(() => work(tx)), { restartable: true });
}
