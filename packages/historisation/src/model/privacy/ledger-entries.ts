import { compareText } from '@red/core/internal';
import type { ErasedKey, Erasure, ErasureRule } from '../records/privacy-records.js';
import { isTrackedName } from './tracked-parents.js';

/** True for the entry of an erased person, false for that of a child key which the person has owned. */
export function isSubject({ table, erasure }: ErasedKey): boolean {
  return table === erasure.table;
}

export function isSameSubject(left: ErasedKey, right: ErasedKey): boolean {
  return bySubject(left, right) === 0;
}

/** Sorts the entries of one key. The pseudonym of the last one is used, so the order must never vary. */
export function bySubject(left: ErasedKey, right: ErasedKey): number {
  return left.subjectBsk - right.subjectBsk || compareText(left.erasure.table, right.erasure.table);
}

/**
 * The rule that an erasure has for a table. By default the subject's own rows are deleted, and all others anonymised.
 */
export function ruleOf({ table: subjects, rules }: Erasure, table: string): ErasureRule {
  return Object.hasOwn(rules, table)
    ? (rules[table] as ErasureRule)
    : { action: table === subjects ? 'delete' : 'anonymise' };
}

/** The subjects' table, and the tracked tables on the way, which no reference connects to it. */
export function rootsOf({ table, rules }: Erasure): string[] {
  return [table, ...Object.keys(rules).filter((name) => name !== table && isTrackedName(name))];
}

/** The rule for the history of a dropped table. Any other table may be its successor, so it stays until all holds end. */
export function withLastHold(rule: ErasureRule, rules: Erasure['rules']): ErasureRule {
  const holdUntil = [rule, ...Object.values(rules)]
    .flatMap((each) => each.holdUntil ?? [])
    .sort()
    .at(-1);
  return holdUntil ? { ...rule, holdUntil } : rule;
}

export function hasHolds({ rules }: Erasure): boolean {
  return Object.values(rules).some(({ holdUntil }) => holdUntil !== undefined);
}
