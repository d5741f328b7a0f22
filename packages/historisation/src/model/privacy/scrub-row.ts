import { compareText, encodeField, nullField } from '@red/core/internal';
import type { ErasedKey, Erasure, ErasureRule } from '../records/privacy-records.js';
import { isPersonal } from '../table/personal-columns.js';
import type { RowLayout } from '../table/row-layout.js';
import { isPseudonym, pseudonymOf } from './pseudonyms.js';
import type { SubjectLink } from './subject-links.js';

/** A row holds an erased key: as its own, or in a link. */
export interface Hit {
  readonly erased: ErasedKey;
  readonly link?: SubjectLink | undefined;
}

export interface Scrubbed {
  /** The strictest of its hits. */
  readonly action: ErasureRule['action'];
  readonly erased: ErasedKey;
  /** Also for a row that is deleted, whose key may need its new name. */
  readonly fields: readonly string[];
}

export function isSubject({ table, erasure }: ErasedKey): boolean {
  return table === erasure.table;
}

/** Where a key has several lines, the last pseudonym wins, so their order must never vary. */
export function bySubject(left: ErasedKey, right: ErasedKey): number {
  return left.subjectBsk - right.subjectBsk || compareText(left.erasure.table, right.erasure.table);
}

export function isSameSubject(left: ErasedKey, right: ErasedKey): boolean {
  return bySubject(left, right) === 0;
}

export function ruleOf({ table: subjects, rules }: Erasure, table: string): ErasureRule {
  return Object.hasOwn(rules, table)
    ? (rules[table] as ErasureRule)
    : { action: table === subjects ? 'delete' : 'anonymise' };
}

export function isHeld(table: string, { erased, link }: Hit): boolean {
  return [table, ...(link?.through ?? [])].some(
    (name) => ruleOf(erased.erasure, name).holdUntil !== undefined,
  );
}

/** What a hit asks of a row, holds aside. */
export function actionOf(table: string, { erased, link }: Hit): ErasureRule['action'] | undefined {
  const { action } = ruleOf(erased.erasure, table);
  if (!link && isSubject(erased)) return action;
  // Another row of the subjects' table is another person.
  const onlyKey = table === erased.erasure.table || action === 'detach';
  return onlyKey ? (erased.pseudonym === undefined ? undefined : 'detach') : action;
}

export function applies(table: string, hit: Hit): boolean {
  return !isHeld(table, hit) && actionOf(table, hit) !== undefined;
}

const strictness = ['detach', 'anonymise', 'delete'];

/** The rule of erasure for one row. Applying it to its own result changes nothing more. */
export function scrubRow(
  layout: RowLayout,
  original: readonly string[],
  hits: readonly Hit[],
  digestOf: (text: string) => string,
): Scrubbed | undefined {
  const { name } = layout.table;
  const fields = [...original];
  let strictest: Scrubbed | undefined;
  const applying = hits.filter((hit) => applies(name, hit));
  for (const hit of applying) replaceKey(layout, fields, hit);
  for (const hit of applying) {
    const action = actionOf(name, hit) as ErasureRule['action'];
    if (action !== 'detach') blankPersonal(layout, fields, hit, digestOf);
    if (strictness.indexOf(action) > strictness.indexOf(strictest?.action ?? ''))
      strictest = { action, erased: hit.erased, fields };
  }
  return strictest;
}

function replaceKey(layout: RowLayout, fields: string[], { erased, link }: Hit): void {
  const { key, references } = layout.table;
  const parts = erased.pseudonym?.split('\t');
  if (!parts) return;
  const columns = link?.columns ?? key;
  const outside = columns.filter((column) => !key.includes(column));
  // Where it is part of a key, the row's own or its parent's, NULL would not do.
  if (outside.length === 0 || link?.through.length || !isSubject(erased)) {
    for (const [index, position] of layout.positionsOf(columns).entries())
      fields[position] = parts[index] as string;
    return;
  }
  const unshared = outside.filter((column) =>
    references.every(({ name, columns }) => name === link?.reference || !columns.includes(column)),
  );
  for (const position of layout.positionsOf(unshared.length > 0 ? unshared : outside))
    fields[position] = nullField;
}

export function blankPersonal(
  { table }: RowLayout,
  fields: string[],
  { erased, link }: Hit,
  digestOf: (text: string) => string,
): void {
  const replacements = new Map(Object.entries(ruleOf(erased.erasure, table.name).replace ?? {}));
  for (const [position, column] of table.columns.entries()) {
    const field = fields[position] as string;
    if (!table.key.includes(column.name)) {
      const named = [column.name, ...column.formerNames].find((name) => replacements.has(name));
      const replacement = named === undefined ? undefined : replacements.get(named);
      if (replacement !== undefined || isPersonal(column))
        fields[position] = encodeField(replacement ?? null);
    } else if (link && column.personal && !isPseudonym(column.type, field)) {
      const namesAnother = table.references.some(
        ({ name, columns }) => name !== link.reference && columns.includes(column.name),
      );
      const digest = digestOf(`${table.name}\n${erased.subjectBsk}\n${field}`);
      if (!namesAnother) fields[position] = pseudonymOf(column.type, field, digest);
    }
  }
}
