import { columnRules, type OpenTable } from '@red/audit/internal';
import { RedError, type SqlTransaction, sql } from '@red/core';
import { invalidOptions, isDate, raw, sqlStateOf } from '@red/core/internal';
import { type LinkRecord, namingColumns } from '@red/historisation/internal';
import type { Rule } from './erasure-rules.js';

export function invalid(label: string, problem: string): RedError {
  return invalidOptions(`${label} cannot be linked: ${problem}`);
}

/** Checks that a table can take a rule, and gives its replacements as text. */
export async function checkLinkRule(
  tx: SqlTransaction,
  { relation }: OpenTable,
  { columns, personal, subjectColumns, isSubject }: Omit<LinkRecord, 'rule'>,
  { action = 'anonymise', replace = {}, holdUntil, actor, keyDomains }: Rule,
): Promise<LinkRecord['rule']> {
  const erased = [...columns, ...personal, ...relation.key];
  const spared = namingColumns({ actor, keyDomains })
    .flat()
    .find((name) => !erased.includes(name));
  if (spared !== undefined)
    throw invalid(relation.label, `"${spared}" names an actor or a key, so it must be personal`);
  if (isSubject && action === 'detach')
    throw invalid(relation.label, "the subjects' own rows cannot be detached");
  const texts = new Map<string, string | null>();
  for (const [name, value] of Object.entries(replace)) {
    const type = relation.columns.find((column) => column.name === name)?.type;
    if (!type || columns.includes(name))
      throw invalid(relation.label, `column "${name}" takes no replacement`);
    const text = replacementText(value);
    texts.set(name, text);
    if (text === null) continue;
    await tx.query(sql`select ${text}::text::${raw(type)}`).catch((error: unknown) => {
      if (!/^2[23]/.test(sqlStateOf(error) ?? '')) throw error;
      throw new RedError(
        'INVALID_VALUE',
        `The replacement for column "${name}" is no ${type}. Nothing was changed.`,
      );
    });
  }
  const rules = await columnRules(tx, relation.label);
  const unique = rules.flatMap((column) => (column.unique ? column.name : []));
  for (const name of action === 'anonymise' ? [...personal, ...Object.keys(replace)] : []) {
    if (columns.includes(name)) continue;
    if (relation.key.includes(name))
      throw invalid(relation.label, `"${name}" is in its key, so its rows must be deleted`);
    // Below a tracked table, such a column gets its default or a pseudonym.
    if (subjectColumns || isSubject) continue;
    if (relation.notNull.includes(name) && !unique.includes(name) && (texts.get(name) ?? null) === null)
      throw invalid(relation.label, `"${name}" cannot be NULL, and needs a replacement`);
  }
  const optional = {
    ...(holdUntil && { holdUntil }),
    ...(actor && { actor }),
    ...(keyDomains && { keyDomains }),
  };
  return { action, replace: Object.fromEntries(texts), ...optional };
}

function replacementText(value: unknown): string | null {
  if (value === null) return null;
  if (isDate(value)) return value.toISOString();
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}
