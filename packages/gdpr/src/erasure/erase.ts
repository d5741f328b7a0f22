import { randomUUID } from 'node:crypto';
import { type Database, migrate, type Table, type Transaction } from '@red/core';
import { checkInput, signalOption, withRollback } from '@red/core/internal';
import type { StoredTable } from '@red/historisation';
import {
  checkTable,
  type Erasure,
  type ErasureScope,
  type ErasureTargets,
  keyDomainOf,
} from '@red/historisation/internal';
import { openKeyEraser } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { type Rule, ruleSchema } from '../settings/erasure-rules.js';
import { gdprFormat } from '../settings/gdpr-format.js';
import { encodeSubjects, type SubjectKeys } from '../subjects.js';
import { enterSubjects, hasHolds } from './enter-subjects.js';
import { erasureRun, withSubjects } from './erasure-run.js';
import { heldKeys } from './holds.js';
import type { Receipt } from './receipt.js';
import { rulesFor } from './rules-of-erasure.js';
import { sweep } from './sweep.js';

export interface EraseOptions extends Pick<ErasureTargets, 'signal' | 'onProgress'> {
  /** Does the erasure and rolls it back. */
  readonly preview?: boolean | undefined;
  /** By table name, settings that replace the table's own for this erasure. */
  readonly tables?: Readonly<Record<string, Rule>> | undefined;
  /** For the run log, as is `request`, a ticket's number. */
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

  async function work(tx: Transaction, scope: ErasureScope, run: number | undefined): Promise<Receipt> {
    const root = scope.tables[0] as StoredTable;
    const encoded = encodeSubjects(table, root, keys);
    const rules = await rulesFor(tx, scope.tables, tables);
    const erasure: Erasure = { id: randomUUID(), table: root.name, at: new Date().toISOString(), rules };

    const eraser = await openKeyEraser(tx, keyDomainOf(root.name));
    const { subjects, unknown } = await enterSubjects(tx, root, eraser, erasure, encoded);
    const outcome = await sweep(tx, scope, { subjects, signal, onProgress: options.onProgress });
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

  // A preview does the real work and rolls it back, so it cannot disagree with the erasure.
  if (preview) {
    return withRollback((rollBack) =>
      withSubjects(db, { table: table.name, signal }, async (tx, scope) =>
        rollBack(await work(tx, scope, undefined)),
      ),
    );
  }
  const labels = {
    kind: 'erasure',
    table: table.name,
    user,
    parameters: request ? { request } : undefined,
    signal,
  };
  return erasureRun(db, labels, async (tx, scope, run) => {
    const receipt = await work(tx, scope, run.id);
    for (const [name, counts] of Object.entries({ ...receipt.tables, ...receipt.tracked }))
      run.count(name, { ...counts });
    return receipt;
  });
}
