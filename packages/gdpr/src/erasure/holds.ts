import { type Database, migrate, RedError, type Transaction, transact } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { type Erasure, heldBelow, storageOf, tableAndDescendants } from '@red/historisation/internal';
import { z } from 'zod';
import { gdprFormat } from '../settings/gdpr-format.js';
import { hasHolds } from './enter-subjects.js';
import { erasureRun } from './erasure-run.js';
import type { Outcome } from './receipt.js';
import { sweep } from './sweep.js';

/** By table, the keys that a legal hold keeps from retention, with those that refer to them. `store` tells DEL. */
export async function heldKeys(tx: Transaction, mode: 'store' | 'read'): Promise<Map<string, Set<number>>> {
  const { ledger, catalog, retention } = storageOf(tx);
  const definitions = await catalog.definitions();
  const held = new Map(definitions.map(({ name }) => [name, new Set<number>()]));
  for (const erasure of (await ledger.erasures()).filter(hasHolds)) {
    const subjects = await ledger.find(erasure.table, await ledger.subjectsOf(erasure));
    for (const [table, keys] of await heldBelow(
      tx,
      tableAndDescendants(erasure.table, definitions),
      subjects,
    ))
      for (const bsk of keys) held.get(table)?.add(bsk);
  }
  if (mode === 'store') for (const [name, keys] of held) retention.setHeld(name, [...keys]);
  return held;
}

/** The erasure without the holds that have ended, or nothing where none has. */
export function withoutHolds(
  erasure: Erasure,
  hasEnded: (holdUntil: string) => boolean,
): Erasure | undefined {
  const rules = Object.entries(erasure.rules);
  if (!rules.some(([, { holdUntil }]) => holdUntil && hasEnded(holdUntil))) return undefined;
  const left = rules.map(([name, { holdUntil, ...rule }]) => [
    name,
    holdUntil && !hasEnded(holdUntil) ? { ...rule, holdUntil } : rule,
  ]);
  return { ...erasure, rules: Object.fromEntries(left) };
}

/** Finishes the erasures of one table's subjects. Their keys are no longer known, so it reads all the tables. */
export function endHolds(
  db: Database,
  table: string,
  release: (erasure: Erasure) => Erasure | undefined,
  signal: AbortSignal | undefined,
): Promise<Outcome> {
  return erasureRun(db, { kind: 'erasure', table, signal }, async (tx, scope) => {
    const { ledger } = storageOf(tx);
    for (const erasure of await ledger.erasures()) {
      const released = erasure.table === table && release(erasure);
      if (released) ledger.save(released);
    }
    const outcome = await sweep(tx, scope, { everything: true, signal });
    await heldKeys(tx, 'store');
    return outcome;
  });
}

/** Ends the legal holds of an erasure before their day, and erases what they kept. */
export async function releaseHolds(
  db: Database,
  id: string,
  options: { readonly signal?: AbortSignal | undefined } = {},
): Promise<Outcome> {
  const { signal } = checkInput(
    z.strictObject({ signal: signalOption }),
    options,
    'The options of releaseHolds',
  );
  await migrate(db, gdprFormat);
  const erasure = (await transact(db, (tx) => storageOf(tx).ledger.erasures())).find(
    (each) => each.id === id,
  );
  if (!erasure)
    throw new RedError('ERASURE_NOT_FOUND', 'The ledger has no such erasure. Pass the id of its receipt.');
  return endHolds(
    db,
    erasure.table,
    (each) => (each.id === id ? withoutHolds(each, () => true) : undefined),
    signal,
  );
}
