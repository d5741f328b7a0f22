import type { TableName } from '@red/audit';
import { areUnique, foreignKeysTo, type OpenTable, openTracked } from '@red/audit/internal';
import { type Database, type RedError, type SqlTransaction, sql, type Table } from '@red/core';
import { checkInput } from '@red/core/internal';
import { checkTable, logWeakening, storedLinks } from '@red/historisation/internal';
import { z } from 'zod';
import { isHistorised, type SubjectTable, withTracking } from '../subjects/subject-table.js';
import { lockSubjects } from '../subjects/with-subjects.js';
import { invalid } from './link-rule.js';
import { changingLinks, type LinkSettings, saveLink, settingsSchema } from './save-link.js';

/** Says, for `linkTable`, which columns of a tracked table hold a subject's key, and which are personal. */
export interface TableLink extends Omit<LinkSettings, 'action'> {
  /** A proposal's `undecided` is refused: put your choice in its place. */
  readonly action?: LinkSettings['action'] | 'undecided';
  /** The table of the subjects, or one that leads to it: the definition of a historised table, or a tracked one's name. */
  readonly subject: Table | TableName;
  /** The columns that hold its key, in that key's order. */
  readonly columns: readonly string[];
  /** The unique columns of a tracked table that they refer to. Unset, those of their foreign key, or its primary key. */
  readonly subjectColumns?: readonly string[] | undefined;
}

const linkSchema = settingsSchema.extend({
  subject: z.custom<SubjectTable>(),
  columns: z.array(z.string()).min(1),
  subjectColumns: z.array(z.string()).min(1).optional(),
});

const sameNames = (left: readonly string[], right: readonly string[]): boolean =>
  left.length === right.length && left.every((name) => right.includes(name));

/**
 * Connects a tracked table to a table of subjects, so that export and erasure include its rows and their history. The
 * rows of subjects who were erased earlier are erased at once.
 *
 * @example
 * await linkTable(db, 'public.claim', { subject: 'public.users', columns: ['user_id'], personal: ['note'] });
 */
export async function linkTable(db: Database, table: TableName, link: TableLink): Promise<void> {
  if (link?.action === 'undecided') throw undecided(table, link);
  const { subject, columns, subjectColumns, ...settings } = checkInput(linkSchema, link, 'The link');
  if (isHistorised(subject)) checkTable(subject);
  const openTable = (tx: SqlTransaction): Promise<OpenTable> =>
    openTracked(tx, table, [...columns, ...settings.personal, ...settings.notPersonal]);

  await changingLinks(await withTracking(db), async (tx) => {
    if (isHistorised(subject)) {
      const [{ name, key }] = (await lockSubjects(tx, subject.name)).tables;
      const open = await openTable(tx);
      const { label } = open.relation;
      if (subjectColumns) throw invalid(label, `"${name}" is historised, so a link refers to its key`);
      if (columns.length !== key.length)
        throw invalid(label, `the key of "${name}" has ${key.length} columns`);
      const before = (await storedLinks(tx)).find(
        (each) => each.table === label && each.subject === name && !each.parent,
      );
      return saveLink(tx, { open, subject: name, columns, before, settings });
    }
    const [open, parent] = [await openTable(tx), await openTracked(tx, subject, subjectColumns)];
    const pairs = await pairColumns(tx, open, parent, columns, subjectColumns);
    const own = (await storedLinks(tx)).filter(
      (each) => each.table === open.relation.label && each.parent === parent.relation.label,
    );
    const isRenamed = (names: readonly string[]): boolean =>
      names.some((name) => !open.relation.columns.some((column) => column.name === name));
    const before =
      own.find((each) => sameNames(each.columns, columns)) ?? own.find((each) => isRenamed(each.columns));
    return saveLink(tx, { open, parent, subject: parent.relation.label, ...pairs, before, settings });
  });
}

function undecided(table: TableName, { columns }: TableLink): RedError {
  return invalid(
    typeof table === 'string' ? table : JSON.stringify(table),
    `several keys could say whose its rows are, so the action for ${JSON.stringify(columns)} is undecided. Set ` +
      "'anonymise' or 'delete' if the rows belong to whom this key refers to, and 'detach' if they are other people's",
  );
}

/** The link's columns with those that they refer to. A primary key's come in its order. */
async function pairColumns(
  tx: SqlTransaction,
  { relation: { label } }: OpenTable,
  { relation: parent }: OpenTable,
  columns: readonly string[],
  given: readonly string[] | undefined,
): Promise<{ columns: readonly string[]; subjectColumns: readonly string[] }> {
  const key = (await foreignKeysTo(tx, [parent.label])).find(
    (each) => each.table === label && each.parent === parent.label && sameNames(each.columns, columns),
  );
  const ofKey = key && columns.map((name) => key.parentColumns[key.columns.indexOf(name)] as string);
  const referenced = given ?? ofKey ?? parent.key;
  if (referenced.length !== columns.length)
    throw invalid(
      label,
      `it names ${columns.length} columns, and they refer to ${referenced.length} of ${parent.label}`,
    );
  if (!(await areUnique(tx, parent.oid, referenced)))
    throw invalid(
      label,
      `${referenced.join(', ')} of ${parent.label} is not unique, so it could be anybody's`,
    );
  const subjectColumns = sameNames(referenced, parent.key) ? parent.key : referenced;
  return {
    columns: subjectColumns.map((name) => columns[referenced.indexOf(name)] as string),
    subjectColumns,
  };
}

const unlinkSchema = z.strictObject({ columns: z.array(z.string()).min(1).optional() });

/**
 * Removes a table's links to `subject`, or only the one through `columns`. Export and erasure then leave those rows out.
 * Without `subject`, it ends what `defineSubject` declared.
 */
export async function unlinkTable(
  db: Database,
  table: TableName,
  subject?: Table | TableName,
  options: { readonly columns?: readonly string[] | undefined } = {},
): Promise<void> {
  const { columns } = checkInput(unlinkSchema, options, 'The options of unlinkTable');
  if (subject !== undefined && isHistorised(subject)) checkTable(subject);
  await changingLinks(await withTracking(db), async (tx) => {
    const { relation } = await openTracked(tx, table);
    const name = subject !== undefined && isHistorised(subject) ? subject.name : undefined;
    const parent =
      subject === undefined || isHistorised(subject) ? undefined : (await openTracked(tx, subject)).relation;
    const removed = await tx.query(sql`
      delete from ${tx.db.name('adm', 'subject_link')}
      where relation = ${relation.oid}::oid and parent::oid is not distinct from ${parent?.oid ?? null}::oid
        and ${name === undefined ? sql`(parent is not null or link -> 'isSubject' is not null)` : sql`subject = ${name}`}
        and link -> 'columns' @> ${JSON.stringify(columns ?? [])}::jsonb
      returning 1`);
    const lost =
      subject === undefined
        ? 'its definition as a table of people'
        : `its link to table "${name ?? parent?.label}"`;
    if (removed.length > 0) await logWeakening(tx, relation.label, [lost]);
  });
}
