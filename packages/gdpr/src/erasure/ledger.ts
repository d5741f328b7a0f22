import { type Database, migrate, RedError, type Transaction, transact } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import {
  addSubjects,
  type Erasure,
  eraseEverywhere,
  inBatches,
  keyDomainOf,
  readSubjectTables,
  saveHeldKeys,
  storageOf,
} from '@red/historisation/internal';
import {
  isErasedName,
  type KeyEraser,
  keyNames,
  openKeyEraser,
  type StoredSecret,
  storedErasureSecret,
} from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { gdprFormat } from '../format/gdpr-format.js';
import { refuseUnclearColumns } from '../settings/added-columns.js';
import { ruleSchema } from '../settings/erasure-rules.js';
import { keysInTracked } from '../subjects/subject-table.js';
import { erasureRun } from '../subjects/with-subjects.js';
import { type Outcome, outcomeOf } from './receipt.js';

/** All erasures as plain JSON, from `exportLedger`. It has the secret, unless that is supplied from outside. */
export interface Ledger {
  readonly secret: StoredSecret | undefined;
  /** Each subject is the digests of its key and aliases. */
  readonly erasures: readonly (Erasure & { readonly subjects: readonly (readonly string[])[] })[];
}

const optionsSchema = z.strictObject({ signal: signalOption });
const storedTexts = z.record(z.string(), z.string().nullable()).optional();
const ledgerSchema = z.strictObject({
  secret: z.strictObject({ secret: z.string().optional(), check: z.string() }).optional(),
  erasures: z.array(
    z.strictObject({
      id: z.uuid(),
      table: z.string(),
      at: z.iso.datetime(),
      rules: z.record(z.string(), ruleSchema.required({ action: true }).extend({ replace: storedTexts })),
      subjects: z.array(z.array(z.string().regex(/^\\![0-9a-f]{64}$/)).min(1)),
    }),
  ),
});

/**
 * Gives all erasures, for `applyLedger`. Keep the result apart from the backups, which do not know of later erasures.
 */
export async function exportLedger(db: Database): Promise<Ledger> {
  await migrate(db, gdprFormat);
  const work = async (tx: Transaction): Promise<Ledger> => {
    const { ledger } = storageOf(tx);
    const erasures: Ledger['erasures'][number][] = [];
    for (const erasure of await ledger.erasures()) {
      const names = await keyNames(tx, keyDomainOf(erasure.table)).of(await ledger.subjectsOf(erasure));
      const subjects = [...names.values()].map((all) => all.filter(isErasedName).sort());
      erasures.push({ ...erasure, subjects: subjects.sort() });
    }
    return { secret: await storedErasureSecret(tx), erasures };
  };
  return transact(db, work, { snapshot: true });
}

/** Does a ledger's erasures again, after a restore: one transaction for each table of subjects. Safe to repeat. */
export async function applyLedger(
  db: Database,
  given: Ledger,
  options: { readonly signal?: AbortSignal | undefined } = {},
): Promise<Record<string, Outcome>> {
  const { secret, erasures } = checkInput(ledgerSchema, given, 'The ledger') as Ledger;
  const { signal } = checkInput(optionsSchema, options, 'The options of applyLedger');
  await migrate(db, gdprFormat);

  const outcomes = new Map<string, Outcome>();
  const tables = new Set(erasures.filter(({ subjects }) => subjects.length > 0).map(({ table }) => table));
  // A missing table or an unclear column must fail the call before anything is erased.
  for (const table of tables) {
    const check = async (tx: Transaction): Promise<void> => {
      await readSubjectTables(tx, table);
      await refuseUnclearColumns(tx, table);
    };
    await transact(db, check, { signal });
  }
  for (const table of tables) {
    await erasureRun(db, { kind: 'erasure', table, signal }, async (tx, scope) => {
      const present = await storedErasureSecret(tx);
      if (!secret || (present && present.check !== secret.check)) throw otherSecret();
      const eraser = await openKeyEraser(tx, keyDomainOf(table), secret);
      const own = erasures.filter((erasure) => erasure.table === table);
      const digests = new Set(own.flatMap(({ subjects }) => subjects.flat()));
      const plain = await keysWithDigests(tx, table, eraser, digests);
      const known = new Map((await storageOf(tx).ledger.erasures()).map((erasure) => [erasure.id, erasure]));

      const added = [];
      for (const { subjects, ...exported } of own) {
        const keys = subjects.flat().map((digest) => plain.get(digest) ?? digest);
        const erasure = merged(exported, known.get(exported.id));
        added.push(await addSubjects(tx, scope.tables[0], eraser, erasure, keys));
      }
      const subjects = added.flatMap((each) => each.subjects);
      const result = await eraseEverywhere(tx, scope, { subjects, everything: true, signal });
      await saveHeldKeys(tx);
      outcomes.set(table, await outcomeOf(tx, scope, result));
    });
  }
  return Object.fromEntries(outcomes);
}

/** Joins the exported and the stored rules. Either may be newer, so a hold that one of them has ended stays ended. */
function merged(exported: Erasure, stored: Erasure | undefined): Erasure {
  const ended = Object.entries(stored?.rules ?? {}).filter(([, { holdUntil }]) => !holdUntil);
  return { ...exported, rules: { ...stored?.rules, ...exported.rules, ...Object.fromEntries(ended) } };
}

/** By digest, the plain keys in the key map and in tracked tables that have one of these digests. */
async function keysWithDigests(
  tx: Transaction,
  table: string,
  eraser: KeyEraser,
  digests: ReadonlySet<string>,
): Promise<Map<string, string>> {
  const names = keyNames(tx, keyDomainOf(table));
  const found = new Map<string, string>();
  const note = (name: string): void => {
    const digest = eraser.erasedName(name);
    if (digests.has(digest)) found.set(digest, name);
  };
  for (const name of await keysInTracked(tx, table)) note(name);
  for (const batch of inBatches(await names.all())) {
    for (const name of [...(await names.of(batch)).values()].flat()) note(name);
  }
  return found;
}

function otherSecret(): RedError {
  return new RedError(
    'LEDGER_MISMATCH',
    'The warehouse has erased keys under another secret than that of this ledger. Nothing was changed. Restore it ' +
      'again, and apply the ledger before any new erasure.',
  );
}
