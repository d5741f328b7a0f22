import type { TableName } from '@red/audit';
import { indexKeyChanges, type OpenTable, openTracked } from '@red/audit/internal';
import type { Database } from '@red/core';
import { checkInput, invalidOptions } from '@red/core/internal';
import { keyDomainOf, type StoredLink, storedLinks } from '@red/historisation/internal';
import { ensureKeyDomain } from '@red/surrogate-keys';
import { z } from 'zod';
import { withTracking } from '../subjects/subject-table.js';
import { changingLinks, type LinkSettings, saveLink, settingsSchema } from './save-link.js';

/** The settings of `defineSubject`. The action is `delete` unless set, and the `actor` is the primary key. */
export interface SubjectSettings extends LinkSettings {
  readonly personal: readonly string[];
}

const subjectSchema = settingsSchema.extend({ personal: z.array(z.string()) });

/**
 * Declares that each row of a tracked table is a person. `erase`, `exportSubject` and `restrict` then take the table's
 * name and a primary key.
 *
 * @example await defineSubject(db, 'public.users', { personal: ['email', 'name'] });
 */
export async function defineSubject(
  db: Database,
  table: TableName,
  settings: SubjectSettings,
): Promise<void> {
  const given = checkInput(subjectSchema, settings, 'The settings of the subjects');
  await changingLinks(await withTracking(db), async (tx) => {
    const open = await openTracked(tx, table, [...given.personal, ...given.notPersonal]);
    const { label, key } = open.relation;
    if (key.length === 0) throw invalidOptions(`${label} needs a primary key to be a table of people`);
    const all = (await storedLinks(tx)).filter(({ isSubject }) => isSubject);
    const before = all.find((link) => link.table === label);
    const namesake = all.find((link) => link !== before && link.subject === label);
    if (namesake && !before)
      throw invalidOptions(
        `The ledger knows ${namesake.table} by the name ${label}, so this table needs another`,
      );
    const subject = before?.subject ?? label;
    await ensureKeyDomain(tx, { name: keyDomainOf(subject), bytes: 8 });
    const {
      action = before?.rule.action ?? 'delete',
      actor = before?.rule.actor ?? defaultActor(open, all),
    } = given;
    await indexKeyChanges(tx, open);
    await saveLink(tx, {
      open,
      subject,
      columns: key,
      isSubject: true,
      before,
      settings: { ...given, action, actor: [...actor] },
    });
  });
}

/** The user `7` cannot be both customer 7 and employee 7, and a composite key can be written in many ways. */
function defaultActor({ relation }: OpenTable, others: readonly StoredLink[]): string[] {
  const { label, key, columns } = relation;
  const isUuid = columns.some(({ name, historyType }) => name === key[0] && historyType === 'uuid');
  const rival = isUuid
    ? undefined
    : others.find((link) => link.rule.actor?.includes(link.columns[0] as string));
  if (key.length === 1 && !rival) return [...key];
  const problem = rival
    ? `the people of ${rival.table} act under their keys already`
    : 'its key has several columns';
  throw invalidOptions(
    `${label} needs \`actor\`, because ${problem}. Say how its people are named as users, as in ['email'] or ` +
      "['{tenant}/{id}'], or give [] if they never are",
  );
}
