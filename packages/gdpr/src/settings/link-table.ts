import { type TableName, trackedTables } from '@red/audit';
import { type OpenTable, openTracked } from '@red/audit/lifecycle';
import {
  checkInput,
  type Database,
  migrate,
  RedError,
  raw,
  type SqlDatabase,
  type SqlTransaction,
  sql,
  sqlStateOf,
  type Table,
} from '@red/core';
import { adoptRules, checkTable, storageOf, tablesReached } from '@red/historisation/lifecycle';
import { z } from 'zod';
import { withSubjects } from '../erasure/erasure-run.js';
import { sweep } from '../erasure/sweep.js';
import { type PartialRule, type Rule, ruleSchema } from './erasure-rules.js';
import { gdprFormat } from './gdpr-format.js';
import { linkName, storedLinks } from './stored-links.js';

export interface TableLink extends Rule {
  /** The historised table of the subjects, or one below it. */
  readonly subject: Table;
  /** The columns that hold a subject's key, in its order. */
  readonly columns: readonly string[];
  readonly personal?: readonly string[] | undefined;
}

const linkSchema = ruleSchema.extend({
  subject: z.custom<Table>(),
  columns: z.array(z.string()).min(1),
  personal: z.array(z.string()).default([]),
});

async function withTracking(db: Database): Promise<SqlDatabase> {
  // It refuses a database that has no triggers.
  await trackedTables(db);
  await migrate(db, gdprFormat);
  return db as SqlDatabase;
}

function invalid(label: string, problem: string): RedError {
  return new RedError('INVALID_OPTIONS', `${label} cannot be linked: ${problem}. Nothing was changed.`);
}

/** Checks that a table can take a rule, and gives its replacements as text. */
export async function checkLinkRule(
  tx: SqlTransaction,
  { relation }: OpenTable,
  { columns, personal }: { readonly columns: readonly string[]; readonly personal: readonly string[] },
  { action = 'anonymise', replace = {}, holdUntil }: Rule,
): Promise<PartialRule> {
  const texts: [string, string][] = [];
  for (const [name, value] of Object.entries(replace)) {
    const type = relation.columns.find((column) => column.name === name)?.type;
    if (!type || columns.includes(name))
      throw invalid(relation.label, `column "${name}" takes no replacement`);
    if (value === null) continue;
    const text =
      typeof value === 'object'
        ? value instanceof Date
          ? value.toISOString()
          : JSON.stringify(value)
        : String(value);
    await tx.query(sql`select ${text}::text::${raw(type)}`).catch((error: unknown) => {
      if (!/^2[23]/.test(sqlStateOf(error) ?? '')) throw error;
      throw new RedError(
        'INVALID_VALUE',
        `The replacement for column "${name}" is no ${type}. Nothing was changed.`,
      );
    });
    texts.push([name, text]);
  }
  for (const name of action === 'anonymise' ? [...personal, ...Object.keys(replace)] : []) {
    if (columns.includes(name)) continue;
    if (relation.key.includes(name))
      throw invalid(relation.label, `"${name}" is in its key, so its rows must be deleted`);
    if (relation.notNull.includes(name) && !texts.some(([replaced]) => replaced === name))
      throw invalid(relation.label, `"${name}" cannot be NULL, and needs a replacement`);
  }
  const blanked = Object.keys(replace).map((name) => [
    name,
    texts.find(([each]) => each === name)?.[1] ?? null,
  ]);
  return { action, replace: Object.fromEntries(blanked), ...(holdUntil && { holdUntil }) };
}

/**
 * Says whose the rows of a tracked table are, so that access and erasure reach them and their history. Those of
 * subjects who are erased already go at once.
 *
 * @example await linkTable(db, 'public.orders', { subject: customer, columns: ['customer_id'], personal: ['address'] });
 */
export async function linkTable(db: Database, table: TableName, link: TableLink): Promise<void> {
  const { subject, columns, personal, ...given } = checkInput(linkSchema, link, 'The link');
  checkTable(subject);
  await withSubjects(await withTracking(db), { table: subject.name }, async (transaction, reach) => {
    const tx = transaction as SqlTransaction;
    const { key } = reach.tables[0] as Table;
    const open = await openTracked(tx, table, [...columns, ...personal]);
    if (columns.length !== key.length)
      throw invalid(open.relation.label, `the key of "${subject.name}" has ${key.length} columns`);
    const rule = await checkLinkRule(tx, open, { columns, personal }, given);
    tx.query(sql`
      insert into ${tx.db.name('adm', 'subject_link')}
      values (${open.relation.oid}::oid, ${subject.name}, ${JSON.stringify({ columns, personal, rule })})
      on conflict (relation, subject) do update set link = excluded.link`);
    const roots = [
      ...new Set((await storageOf(tx).ledger.erasures()).map((erasure) => erasure.table)),
    ].filter((root) => tablesReached(root, reach.definitions).some(({ name }) => name === subject.name));
    if (roots.length === 0) return;
    const links = await storedLinks(tx, subject.name);
    await adoptRules(
      tx,
      roots.flatMap((root) => links.map((each) => ({ ...each, table: linkName(each, root), subject: root }))),
    );
    await sweep(tx, reach, {});
  });
}

export async function unlinkTable(db: Database, table: TableName, subject: Table): Promise<void> {
  checkTable(subject);
  await (await withTracking(db)).transaction(
    async (tx) => {
      const { relation } = await openTracked(tx, table);
      tx.query(sql`
      delete from ${tx.db.name('adm', 'subject_link')}
      where relation = ${relation.oid}::oid and subject = ${subject.name}`);
    },
    { restartable: true },
  );
}
