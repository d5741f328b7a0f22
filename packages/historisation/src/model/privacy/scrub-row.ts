import { encodeField, nullField } from '@red/core/internal';
import type { ErasedKey, ErasureRule } from '../records/privacy-records.js';
import { isPersonal } from '../table/personal-columns.js';
import type { RowLayout } from '../table/row-layout.js';
import { isSubject, ruleOf } from './ledger-entries.js';
import { isPseudonym, pseudonymOf } from './pseudonyms.js';
import type { SubjectLink } from './subject-links.js';

/** A row contains a key that is in the ledger: in the columns of `link` or, if that is unset, as its own key. */
export interface LedgerMatch {
  readonly erased: ErasedKey;
  readonly link?: SubjectLink | undefined;
}

/** What erasure makes of one row. */
export interface Scrubbed {
  /** The strictest action that its matches ask for. `erased` is the ledger entry of that match. */
  readonly action: ErasureRule['action'];
  readonly erased: ErasedKey;
  /** Set also for a row that is deleted, because its key may need a pseudonym. */
  readonly fields: readonly string[];
}

/** True if a legal hold covers the row's table, or a table between it and the subject. */
export function isHeld(table: string, { erased, link }: LedgerMatch): boolean {
  return [table, ...(link?.through ?? [])].some(
    (name) => ruleOf(erased.erasure, name).holdUntil !== undefined,
  );
}

/** The action that a match asks for, whether or not there is a legal hold. */
export function actionOf(table: string, { erased, link }: LedgerMatch): ErasureRule['action'] | undefined {
  const { action } = ruleOf(erased.erasure, table);
  if (!link && isSubject(erased)) return action;
  // Any other row of the subjects' table is another person, and loses only the reference.
  const onlyKey = table === erased.erasure.table || action === 'detach';
  return onlyKey ? (erased.pseudonym === undefined ? undefined : 'detach') : action;
}

/** True if the match changes the row now. */
export function applies(table: string, match: LedgerMatch): boolean {
  return !isHeld(table, match) && actionOf(table, match) !== undefined;
}

/** True if the match deletes or anonymises the row now. A row that is only detached is another person's. */
export function takesRow(table: string, match: LedgerMatch): boolean {
  return applies(table, match) && actionOf(table, match) !== 'detach';
}

/** True if a match shows that the subject owns the row. False for another person's row that only refers to them. */
export function showsOwnership(table: string, match: LedgerMatch): boolean {
  return !!match.link && table !== match.erased.erasure.table && takesRow(table, match);
}

const strictness = ['detach', 'anonymise', 'delete'];

/** Erases one row. Undefined if no match applies. Applying it to its own result changes nothing more. */
export function scrubRow(
  layout: RowLayout,
  original: readonly string[],
  matches: readonly LedgerMatch[],
  digestOf: (text: string) => string,
): Scrubbed | undefined {
  const { name } = layout.table;
  const fields = [...original];
  let strictest: Scrubbed | undefined;
  const applying = matches.filter((match) => applies(name, match));
  for (const match of applying) replaceKey(layout, fields, match);
  for (const match of applying) {
    const action = actionOf(name, match) as ErasureRule['action'];
    if (action !== 'detach') blankPersonal(layout, fields, match, digestOf);
    if (strictness.indexOf(action) > strictness.indexOf(strictest?.action ?? ''))
      strictest = { action, erased: match.erased, fields };
  }
  return strictest;
}

/** Replaces the erased key in a row by NULL where that is possible, and by its pseudonym otherwise. */
function replaceKey(layout: RowLayout, fields: string[], { erased, link }: LedgerMatch): void {
  const { key, references } = layout.table;
  const parts = erased.pseudonym?.split('\t');
  if (!parts) return;
  const columns = link?.columns ?? key;
  const outside = columns.filter((column) => !key.includes(column));
  // NULL is not possible in the row's own key, or in a reference to a parent row that stays.
  if (outside.length === 0 || link?.through.length || !isSubject(erased)) {
    for (const [index, position] of layout.positionsOf(columns).entries())
      fields[position] = parts[index] as string;
    return;
  }
  // A column that another reference uses too, such as a tenant, stays if there is another one to clear.
  const unshared = outside.filter((column) =>
    references.every(({ name, columns }) => name === link?.reference || !columns.includes(column)),
  );
  for (const position of layout.positionsOf(unshared.length > 0 ? unshared : outside))
    fields[position] = nullField;
}

/** Sets personal columns to NULL or their replacement. A personal part of a child's own key gets a pseudonym. */
export function blankPersonal(
  { table }: RowLayout,
  fields: string[],
  { erased, link }: LedgerMatch,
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
