import { type Database, migrate, type Table, transact } from '@red/core';
import { checkInput, invalidOptions } from '@red/core/internal';
import type { ApplyTableOptions, StoredTable } from '@red/historisation';
import {
  adoptRules,
  applyOptionsSchema,
  checkTable,
  type ErasureRule,
  hideRestricted,
  holdsToday,
  logWeakening,
  namingColumns,
  RowShape,
  readSubjectTables,
  storageOf,
} from '@red/historisation/internal';
import { ensureActorDomain, isUsersDomain } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { gdprFormat } from '../format/gdpr-format.js';
import { ledgerLock } from '../subjects/with-subjects.js';

/** What an erasure does to one table's rows. */
export interface Rule {
  /** `anonymise` takes the personal columns and the subject's key, and `detach` only that key. */
  readonly action?: 'delete' | 'anonymise' | 'detach' | undefined;
  /** Values for columns in place of NULL. A column that is named here is anonymised, personal or not. */
  readonly replace?: Readonly<Record<string, unknown>> | undefined;
  /** A legal hold: the rows stay as they are until this day, and get the action then. */
  readonly holdUntil?: string | undefined;
  /** How a row gives the `user` under which its person acts: columns, or templates such as `'user:{id}'`. */
  readonly actor?: readonly string[] | undefined;
  /** By key domain of your own, the columns that make a row's key there: `{ login: ['email'] }`. */
  readonly keyDomains?: Readonly<Record<string, readonly string[]>> | undefined;
}

export const ruleSchema = z.strictObject({
  action: z.enum(['delete', 'anonymise', 'detach']).optional(),
  replace: z.record(z.string(), z.unknown()).optional(),
  holdUntil: z.iso.date().optional(),
  actor: z.array(z.string().min(1)).optional(),
  keyDomains: z
    .record(z.string(), z.array(z.string()).min(1))
    .refine(
      (domains) => Object.keys(domains).every(isUsersDomain),
      "expected key domains of your own, not RED's",
    )
    .optional(),
});

/** A rule as a declaration gives it. */
export interface DeclaredRule extends Omit<Rule, 'holdUntil'> {
  /** A legal hold until this day. A later call that leaves it out keeps it, and `null` ends it. */
  readonly holdUntil?: string | null | undefined;
}

export const declaredRuleSchema = ruleSchema.extend({ holdUntil: z.iso.date().nullish() });

/** The hold that a table has after a declaration. */
export function nextHold(
  before: Pick<PartialRule, 'holdUntil'> | undefined,
  { holdUntil = before?.holdUntil }: Pick<DeclaredRule, 'holdUntil'>,
): string | undefined {
  return holdUntil ?? undefined;
}

/** A rule as it is stored. Without an action, the erasure chooses one: `delete` for the subjects, else `anonymise`. */
export type PartialRule = Partial<ErasureRule>;

/** Checks a rule against its table, and converts its replacements to stored text. */
export function checkRule(
  stored: StoredTable,
  { action, replace, holdUntil, actor, keyDomains }: Rule,
): PartialRule {
  for (const name of namingColumns({ actor, keyDomains }).flat()) {
    if (
      !stored.key.includes(name) &&
      !stored.columns.some((column) => column.name === name && column.personal)
    )
      throw invalidOptions(
        `Table "${stored.name}" has no key column or personal column "${name}" that could name an actor or a key`,
      );
  }
  const shape = new RowShape(stored, stored);
  const replacements = Object.entries(replace ?? {}).flatMap(([name, value]) => {
    const text = shape.stored(name, value);
    if (stored.key.includes(name) || stored.references.some(({ columns }) => columns.includes(name)))
      throw invalidOptions(
        `Column "${name}" of table "${stored.name}" holds a key, and takes no replacement`,
      );
    return [[name, text]];
  });
  const implied = action ?? (replace ? 'anonymise' : undefined);
  return {
    ...(implied && { action: implied }),
    ...(replace && { replace: Object.fromEntries(replacements) }),
    ...(holdUntil && { holdUntil }),
    ...(actor && { actor }),
    ...(keyDomains && { keyDomains }),
  };
}

/** No action means `delete` in a subject's own table, and `anonymise` below it. */
const byStrictness = ['detach', 'anonymise', undefined, 'delete'];

/** Describes, for the log, what the rule `before` erased or held, and `after` no longer does. */
export function ruleWeakenings(before: PartialRule, after: PartialRule): string[] {
  const { holdUntil = '' } = before;
  const isCutShort = holdsToday(before.holdUntil) && (after.holdUntil ?? '') < holdUntil;
  const names = [
    ...(isCutShort ? [`the legal hold until ${holdUntil}`] : []),
    ...(before.actor ?? []).flatMap((each) =>
      after.actor?.includes(each) ? [] : `the erasure of the actor "${each}"`,
    ),
    ...Object.keys(before.keyDomains ?? {}).flatMap((domain) =>
      Object.hasOwn(after.keyDomains ?? {}, domain) ? [] : `the erasure from key domain "${domain}"`,
    ),
  ];
  if (after.action === 'delete') return names;
  const replaced = Object.keys(before.replace ?? {}).filter(
    (name) => !Object.hasOwn(after.replace ?? {}, name),
  );
  const isLaxer = byStrictness.indexOf(after.action) < byStrictness.indexOf(before.action);
  return [
    ...(isLaxer ? [`the erasure action "${before.action ?? 'default'}"`] : []),
    ...replaced.map((name) => `the erasure of column "${name}"`),
    ...names,
  ];
}

/**
 * Sets what later erasures do to a table's rows. With `{}` it has the default again, but keeps a legal hold.
 *
 * @example await defineErasure(db, invoice, { action: 'delete', holdUntil: '2036-01-01' });
 */
export async function defineErasure(
  db: Database,
  table: Table,
  rule: DeclaredRule,
  options: ApplyTableOptions = {},
): Promise<void> {
  checkTable(table);
  const { user, keepProtection } = checkInput(applyOptionsSchema, options, 'The options');
  const given = checkInput(declaredRuleSchema, rule, 'The rule');
  await migrate(db, gdprFormat);
  await transact(
    db,
    async (tx) => {
      tx.lock(ledgerLock);
      const [stored] = await readSubjectTables(tx, table.name);
      const { ledger } = storageOf(tx);
      const before = (await ledger.rules()).get(table.name);
      const next = checkRule(stored, { ...given, holdUntil: nextHold(before, given) });
      const lost = before ? ruleWeakenings({ ...before, action: before.action ?? next.action }, next) : [];
      if (keepProtection && lost.length > 0) {
        const { holdUntil = '' } = next;
        ledger.setRule(table.name, {
          ...before,
          ...(holdUntil > (before?.holdUntil ?? '') && { holdUntil }),
        });
      } else {
        ledger.setRule(table.name, next);
        await logWeakening(tx, table.name, lost, user);
      }
      if (next.actor?.length) await ensureActorDomain(tx);
      await adoptRules(tx);
      await hideRestricted(tx);
    },
    { restartable: true },
  );
}
