import { randomUUID } from 'node:crypto';
import { openTracked } from '@red/audit/lifecycle';
import {
  checkInput,
  type Database,
  migrate,
  RedError,
  type Table,
  type Transaction,
  transact,
} from '@red/core';
import type { StoredTable } from '@red/historisation';
import {
  checkTable,
  type Erasure,
  type ErasureRule,
  keyDomainOf,
  lockReach,
  type SweepOptions,
} from '@red/historisation/lifecycle';
import { withRunTransaction } from '@red/registry';
import { openKeyEraser } from '@red/surrogate-keys/erasure';
import { z } from 'zod';
import { checkRule, holdsToday, type PartialRule, type Rule, ruleSchema } from '../settings/erasure-rules.js';
import { gdprFormat, ledgerLock } from '../settings/gdpr-format.js';
import { checkLinkRule } from '../settings/link-table.js';
import { type StoredLink, settingsOf } from '../settings/settings-store.js';
import { encodeSubjects, type SubjectKeys, signalOption } from '../subjects.js';
import { enterSubjects, hasHolds } from './enter-subjects.js';
import { heldKeys } from './holds.js';
import type { Receipt } from './receipt.js';
import { sweep } from './sweep.js';

export interface EraseOptions extends Omit<SweepOptions, 'everything'> {
  /** Does the erasure and rolls it back. */
  readonly preview?: boolean | undefined;
  /** By table name, settings that replace the table's own for this erasure. */
  readonly tables?: Readonly<Record<string, Rule>> | undefined;
  /** For the run log, as is `request`, a ticket's number. Neither may name the person. */
  readonly user?: string | undefined;
  readonly request?: string | undefined;
}

const optionsSchema = z.strictObject({
  preview: z.boolean().default(false),
  tables: z.record(z.string(), ruleSchema).default({}),
  user: z.string().optional(),
  request: z.string().optional(),
  signal: signalOption,
  onProgress: z.function().optional(),
});

/**
 * Forgets one subject or many, everywhere and in one transaction, and keeps them out of later loads.
 *
 * @example const receipt = await erase(db, customer, { id: 'C7' });
 */
export async function erase<T extends Table>(
  db: Database,
  table: T,
  keys: SubjectKeys<T>,
  options: EraseOptions = {},
): Promise<Receipt> {
  checkTable(table);
  const { preview, tables, user, request, signal } = checkInput(
    optionsSchema,
    options,
    'The options of the erasure',
  );
  await migrate(db, gdprFormat);

  async function work(tx: Transaction, run: number | undefined): Promise<Receipt> {
    tx.lock(ledgerLock);
    const reach = await lockReach(tx, table.name);
    const root = reach.tables[0] as StoredTable;
    const encoded = encodeSubjects(table, root, keys);
    const links = (await settingsOf(tx).links()).filter(({ subject }) => subject === root.name);
    const rules = await rulesFor(tx, reach.tables, links, tables);
    const erasure: Erasure = { id: randomUUID(), table: root.name, at: new Date().toISOString(), rules };

    const eraser = await openKeyEraser(tx, keyDomainOf(root.name));
    const { subjects, unknown } = await enterSubjects(tx, root, eraser, erasure, encoded);
    const outcome = await sweep(tx, reach, links, subjects, {
      everything: false,
      signal,
      onProgress: options.onProgress,
    });
    if (hasHolds(erasure)) await heldKeys(tx, 'store');
    const holds = Object.entries(rules).flatMap(([name, { holdUntil }]) =>
      holdUntil ? [[name, holdUntil]] : [],
    );
    const { id, at } = erasure;
    return {
      id,
      run,
      preview,
      at,
      table: root.name,
      subjects: subjects.length,
      unknown,
      holds: Object.fromEntries(holds),
      ...outcome,
    };
  }

  if (preview) return rolledBack(db, signal, (tx) => work(tx, undefined));
  const labels = {
    kind: 'erasure',
    table: table.name,
    user,
    parameters: request ? { request } : undefined,
    signal,
  };
  const { value } = await withRunTransaction(db, labels, async (run, tx) => {
    const receipt = await work(tx, run.id);
    for (const [name, counts] of Object.entries({ ...receipt.tables, ...receipt.tracked }))
      run.count(name, { ...counts });
    return receipt;
  });
  return value as Receipt;
}

/** A preview that is the real thing cannot disagree with it. */
async function rolledBack<Result>(
  db: Database,
  signal: AbortSignal | undefined,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  const over = new Error('The preview is over.');
  let result: Result | undefined;
  const attempt = async (tx: Transaction): Promise<never> => {
    result = await work(tx);
    throw over;
  };
  await transact(db, attempt, { signal }).catch((error: unknown) => {
    if (error !== over) throw error;
  });
  return result as Result;
}

/** The ledger keeps the rules as they were, so that later loads treat a subject's rows as the erasure did. */
async function rulesFor(
  tx: Transaction,
  tables: readonly StoredTable[],
  links: readonly StoredLink[],
  given: Readonly<Record<string, Rule>>,
): Promise<Record<string, ErasureRule>> {
  const defined = await settingsOf(tx).rules();
  const overrides = new Map(Object.entries(given));
  const rules = new Map<string, PartialRule>();
  for (const table of tables) {
    const action = table === tables[0] ? 'delete' : 'anonymise';
    rules.set(table.name, {
      action,
      ...defined.get(table.name),
      ...checkRule(table, overrides.get(table.name) ?? {}),
    });
  }
  for (const link of links) {
    const rule = overrides.get(link.table);
    const checked =
      rule &&
      tx.kind === 'postgres' &&
      (await checkLinkRule(tx, await openTracked(tx, link.table), link, { ...link.rule, ...rule }));
    rules.set(link.table, checked || link.rule);
  }

  const strangers = [...overrides.keys()].filter((name) => !rules.has(name));
  if (strangers.length > 0 || rules.get(tables[0]?.name ?? '')?.action === 'detach') {
    const problem =
      strangers.length > 0
        ? `does not reach ${strangers.join(', ')}`
        : "cannot detach the subjects' own rows";
    throw new RedError('INVALID_OPTIONS', `The erasure ${problem}. Nothing was changed.`);
  }
  return Object.fromEntries(
    [...rules].map(([name, { holdUntil, ...rule }]) => [
      name,
      { ...rule, ...(holdsToday(holdUntil) && { holdUntil }) } as ErasureRule,
    ]),
  );
}
