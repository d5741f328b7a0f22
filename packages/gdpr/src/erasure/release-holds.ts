import { type Database, migrate, RedError, transact } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { type Erasure, eraseEverywhere, saveHeldKeys, storageOf } from '@red/historisation/internal';
import { z } from 'zod';
import { gdprFormat } from '../format/gdpr-format.js';
import { refuseUnclearColumns } from '../settings/added-columns.js';
import { erasureRun } from '../subjects/with-subjects.js';
import { type Outcome, outcomeOf } from './receipt.js';

const signalOnly = z.strictObject({ signal: signalOption });

/** The erasure without the holds that have ended. Undefined if none has. */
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

/**
 * Stores what `release` makes of each erasure on a table, and erases what their holds kept. Only the digests of the
 * subjects' keys are still known, so it reads all rows of the tables.
 */
export function endHolds(
  db: Database,
  table: string,
  release: (erasure: Erasure) => Erasure | false | undefined,
  signal: AbortSignal | undefined,
): Promise<Outcome> {
  return erasureRun(db, { kind: 'erasure', table, signal }, async (tx, scope) => {
    await refuseUnclearColumns(tx, table);
    const { ledger } = storageOf(tx);
    for (const erasure of await ledger.erasures()) {
      const released = erasure.table === table && release(erasure);
      if (released) ledger.save(released);
    }
    const result = await eraseEverywhere(tx, scope, { everything: true, signal });
    await saveHeldKeys(tx);
    return outcomeOf(tx, scope, result);
  });
}

/** Ends the legal holds of an erasure before their day, and erases what they kept. */
export async function releaseHolds(
  db: Database,
  id: string,
  options: { readonly signal?: AbortSignal | undefined } = {},
): Promise<Outcome> {
  const { signal } = checkInput(signalOnly, options, 'The options of releaseHolds');
  await migrate(db, gdprFormat);
  const erasures = await transact(db, (tx) => storageOf(tx).ledger.erasures());
  const erasure = erasures.find((each) => each.id === id);
  if (!erasure)
    throw new RedError('ERASURE_NOT_FOUND', 'The ledger has no such erasure. Pass the id of its receipt.');
  return endHolds(db, erasure.table, (each) => each.id === id && withoutHolds(each, () => true), signal);
}
