import { type TableName, trackedTables } from '@red/audit';
import { columnRules, type OpenTable, openTracked } from '@red/audit/internal';
import {
  type Database,
  migrate,
  RedError,
  type SqlDatabase,
  type SqlTransaction,
  sql,
  type Table,
} from '@red/core';
import { checkInput, invalidOptions, isDate, raw, sqlStateOf } from '@red/core/internal';
import {
  adoptRules,
  checkTable,
  eraseEverywhere,
  type LinkRecord,
  linkName,
  linksTo,
  logWeakening,
  type StoredLink,
  storageOf,
  tableAndDescendants,
} from '@red/historisation/internal';
import { z } from 'zod';
import { withSubjects } from '../subjects/with-subjects.js';
import { type Rule, ruleSchema, ruleWeakenings } from './erasure-rules.js';
import { gdprFormat } from './gdpr-format.js';

/** Says, for `linkTable`, which columns of a tracked table hold a subject's key, and which are personal. */
export interface TableLink extends Rule {
  /** The historised table of the subjects, or one that refers to it. */
  readonly subject: Table;
  /** The columns that hold a subject's key, in its order. */
  readonly columns: readonly string[];
  readonly personal?: readonly string[] | undefined;
  /** Columns that erasure must leave, although they were personal or were added after the first `linkTable`. */
  readonly notPersonal?: readonly string[] | undefined;
}

const linkSchema = ruleSchema.extend({
  subject: z.custom<Table>(),
  columns: z.array(z.string()).min(1),
  personal: z.array(z.string()).default([]),
  notPersonal: z.array(z.string()).default([]),
});

async function withTracking(db: Database): Promise<SqlDatabase> {
  // This call refuses an in-memory database, which cannot track tables.
  await trackedTables(db);
  await migrate(db, gdprFormat);
  return db as SqlDatabase;
}

function invalid(label: string, problem: string): RedError {
  return invalidOptions(`${label} cannot be linked: ${problem}`);
}

/** Checks that a table can take a rule, and gives its replacements as text. */
export async function checkLinkRule(
  tx: SqlTransaction,
  { relation }: OpenTable,
  { columns, personal }: { readonly columns: readonly string[]; readonly personal: readonly string[] },
  { action = 'anonymise', replace = {}, holdUntil }: Rule,
): Promise<LinkRecord['rule']> {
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
  const rules = await columnRules(tx, relation.oid);
  const unique = rules.flatMap((column) => (column.unique ? column.name : []));
  for (const name of action === 'anonymise' ? [...personal, ...Object.keys(replace)] : []) {
    if (columns.includes(name)) continue;
    if (relation.key.includes(name))
      throw invalid(relation.label, `"${name}" is in its key, so its rows must be deleted`);
    if (relation.notNull.includes(name) && !unique.includes(name) && (texts.get(name) ?? null) === null)
      throw invalid(relation.label, `"${name}" cannot be NULL, and needs a replacement`);
  }
  return { action, replace: Object.fromEntries(texts), ...(holdUntil && { holdUntil }) };
}

function replacementText(value: unknown): string | null {
  if (value === null) return null;
  if (isDate(value)) return value.toISOString();
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

/** Merges a call with the stored link, if any: settings that the call leaves out stay. `lost` lists lost protection. */
async function nextLink(
  tx: SqlTransaction,
  open: OpenTable,
  before: StoredLink | undefined,
  { subject: _, columns, personal: named, notPersonal: released, ...given }: z.infer<typeof linkSchema>,
): Promise<{ record: LinkRecord; lost: string[] }> {
  const { label, columns: live } = open.relation;
  const [both] = named.filter((name) => released.includes(name));
  if (both !== undefined) throw invalid(label, `"${both}" is in both personal and notPersonal`);
  const exists = (name: string): boolean => live.some((column) => column.name === name);
  const stays = (name: string): boolean => !released.includes(name) && exists(name);
  const personal = [...new Set([...(before?.personal.filter(stays) ?? []), ...named])];
  const erased = [...personal, ...(before?.undeclared.filter(stays) ?? [])];
  const replaced = Object.entries(before?.rule.replace ?? {}).filter(([name]) => stays(name));
  const action = given.action ?? before?.rule.action;
  const replace = { ...Object.fromEntries(replaced), ...given.replace };
  const rule = await checkLinkRule(tx, open, { columns, personal }, { ...given, action, replace });
  const notPersonal = live
    .filter(({ name }) => !erased.includes(name))
    .map(({ name, place }) => ({ name, place }));
  const record = { columns, personal, notPersonal, rule };
  if (!before) return { record, lost: [] };

  const isMoved = before.columns.some((name) => !columns.includes(name) && exists(name));
  const lost = [
    ...[...before.personal, ...before.undeclared]
      .filter((name) => !stays(name))
      .map((name) => `"personal" on column "${name}"`),
    ...ruleWeakenings({ action: before.rule.action }, rule),
    ...(isMoved ? [`its link through ${before.columns.join(', ')}`] : []),
  ];
  return { record, lost };
}

/**
 * Connects a tracked table to a table of subjects, so that export and erasure include its rows and their history. The
 * rows of subjects who were erased earlier are erased at once.
 *
 * @example
 * await linkTable(db, 'public.orders', { subject: customer, columns: ['customer_id'], personal: ['address'] });
 */
export async function linkTable(db: Database, table: TableName, link: TableLink): Promise<void> {
  const given = checkInput(linkSchema, link, 'The link');
  const { subject, columns, personal, notPersonal } = given;
  checkTable(subject);
  await withSubjects(await withTracking(db), { table: subject.name }, async (transaction, scope) => {
    const tx = transaction as SqlTransaction;
    const { key } = scope.tables[0];
    const open = await openTracked(tx, table, [...columns, ...personal, ...notPersonal]);
    if (columns.length !== key.length)
      throw invalid(open.relation.label, `the key of "${subject.name}" has ${key.length} columns`);
    const { label } = open.relation;
    const before = (await linksTo(tx, [subject])).find((each) => each.table === label);
    const { record, lost } = await nextLink(tx, open, before, given);
    await logWeakening(tx, label, lost);
    tx.query(sql`
      insert into ${tx.db.name('adm', 'subject_link')}
      values (${open.relation.oid}::oid, ${subject.name}, ${JSON.stringify(record)})
      on conflict (relation, subject) do update set link = excluded.link`);
    const erased = new Set((await storageOf(tx).ledger.erasures()).map((erasure) => erasure.table));
    const roots = [...erased].filter((root) =>
      tableAndDescendants(root, scope.definitions).some(({ name }) => name === subject.name),
    );
    if (roots.length === 0) return;
    const links = await linksTo(tx, [subject]);
    await adoptRules(
      tx,
      roots.flatMap((root) => links.map((each) => ({ ...each, table: linkName(each, root), subject: root }))),
    );
    await eraseEverywhere(tx, scope, {});
  });
}

/** Removes a link that `linkTable` made. Export and erasure then leave the tracked table out. */
export async function unlinkTable(db: Database, table: TableName, subject: Table): Promise<void> {
  checkTable(subject);
  await (await withTracking(db)).transaction(
    async (tx) => {
      const { relation } = await openTracked(tx, table);
      const removed = await tx.query(sql`
        delete from ${tx.db.name('adm', 'subject_link')}
        where relation = ${relation.oid}::oid and subject = ${subject.name} returning 1`);
      if (removed.length > 0) await logWeakening(tx, relation.label, [`its link to table "${subject.name}"`]);
    },
    { restartable: true },
  );
}
