import { randomUUID } from 'node:crypto';
import type { Database, Transaction } from '@red/core';
import { checkInput, signalOption, withRollback } from '@red/core/internal';
import {
  addSubjects,
  type Erasure,
  type ErasureScope,
  type ErasureTargets,
  eraseEverywhere,
  inEveryCase,
  keyDomainOf,
  linkName,
  readLinksBelow,
  saveHeldKeys,
  withFormerKeys,
} from '@red/historisation/internal';
import { setActingUser } from '@red/registry/internal';
import { openKeyEraser } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { type Rule, ruleSchema } from '../settings/erasure-rules.js';
import { encodeSubjects, type SubjectKeys } from '../subjects/subject-keys.js';
import { countOnlyTracked, openSubjects, type SubjectTable } from '../subjects/subject-table.js';
import { erasureRun, withSubjects } from '../subjects/with-subjects.js';
import { chooseRules } from './choose-rules.js';
import { outcomeOf, type Receipt } from './receipt.js';

/** The options of `erase`. */
export interface EraseOptions extends Pick<ErasureTargets, 'signal' | 'onProgress'> {
  /** Does the erasure and rolls it back. */
  readonly preview?: boolean | undefined;
  /** By table name, settings that replace the table's own for this erasure. */
  readonly tables?: Readonly<Record<string, Rule>> | undefined;
  /** Who erases, for the run log. */
  readonly user?: string | undefined;
  /** The number of the request or ticket, for the run log. */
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
 * @example await erase(db, 'public.users', { id: 7 });
 */
export async function erase<T extends SubjectTable>(
  db: Database,
  table: T,
  keys: SubjectKeys<T>,
  options: EraseOptions = {},
): Promise<Receipt> {
  const checked = checkInput(optionsSchema, options, 'The options of the erasure');
  const { preview, tables, user, request, signal } = checked;
  const name = await openSubjects(db, table);
  let stamp: string | undefined;

  async function work(tx: Transaction, scope: ErasureScope, run: number | undefined): Promise<Receipt> {
    const [root] = scope.tables;
    const given = await withFormerKeys(tx, root.name, encodeSubjects(table, root, keys));
    const encoded = await inEveryCase(tx, root, given);
    const rules = await chooseRules(tx, scope.tables, tables);
    const erasure: Erasure = { id: randomUUID(), table: root.name, at: new Date().toISOString(), rules };

    const eraser = await openKeyEraser(tx, keyDomainOf(root.name));
    const onlyTracked = await countOnlyTracked(tx, root.name, encoded);
    const { subjects, unknown } = await addSubjects(tx, root, eraser, erasure, encoded);
    const result = await eraseEverywhere(tx, scope, { subjects, signal, onProgress: options.onProgress });
    stamp = result.stamp;
    const links = (await readLinksBelow(tx, root.name)).filter(({ parent }) => parent);
    const tableOf = new Map(links.map(({ stored }) => [linkName(stored, root.name), stored.table]));
    const holds = Object.entries(rules).flatMap(([name, { holdUntil }]) =>
      holdUntil ? [[tableOf.get(name) ?? name, holdUntil]] : [],
    );
    if (holds.length > 0) await saveHeldKeys(tx);
    return {
      id: erasure.id,
      run,
      preview,
      at: erasure.at,
      table: root.name,
      subjects: subjects.length,
      unknown: unknown - onlyTracked,
      holds: Object.fromEntries(holds),
      ...(await outcomeOf(tx, scope, result)),
    };
  }

  // A preview does the real work and rolls it back, so it cannot disagree with the erasure.
  if (preview) {
    return withRollback((rollBack) =>
      withSubjects(db, { table: name, signal }, async (tx, scope) =>
        rollBack(await work(tx, scope, undefined)),
      ),
    );
  }
  const parameters = request ? { request } : undefined;
  const labels = { kind: 'erasure', table: name, user, parameters, signal };
  const done = await erasureRun(db, labels, async (tx, scope, run) => {
    const receipt = await work(tx, scope, run.id);
    for (const [name, counts] of Object.entries({ ...receipt.tables, ...receipt.tracked }))
      run.count(name, { ...counts });
    return receipt;
  });
  // People may erase themselves. Later writes of their transaction must not bring the name back.
  if (stamp !== undefined) await setActingUser(db, stamp);
  return done;
}
