import { isDeepStrictEqual } from 'node:util';
import { indexHistory, type OpenTable } from '@red/audit/internal';
import { type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { retryOnDeadlock } from '@red/core/internal';
import {
  adoptRules,
  eraseEverywhere,
  type LinkRecord,
  linkName,
  logWeakening,
  namingColumns,
  readLinksBelow,
  type StoredLink,
  storageOf,
} from '@red/historisation/internal';
import { ensureActorDomain } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { ledgerLock, lockSubjects } from '../subjects/with-subjects.js';
import { unclearColumns, unclearProblem } from './added-columns.js';
import { type DeclaredRule, declaredRuleSchema, nextHold, ruleWeakenings } from './erasure-rules.js';
import { checkLinkRule, invalid } from './link-rule.js';

/** What erasure does to a tracked table's rows, and which of its columns are personal. */
export interface LinkSettings extends DeclaredRule {
  readonly personal?: readonly string[] | undefined;
  /** Columns that erasure must leave, although they were personal or were added after the first call. */
  readonly notPersonal?: readonly string[] | undefined;
}

export const settingsSchema = declaredRuleSchema.extend({
  personal: z.array(z.string()).default([]),
  notPersonal: z.array(z.string()).default([]),
});

/** A link as a call gives it. */
interface NewLink extends Pick<LinkRecord, 'columns' | 'subjectColumns' | 'isSubject'> {
  readonly open: OpenTable;
  readonly subject: string;
  /** The subjects' table, if that is another tracked one. */
  readonly parent?: OpenTable | undefined;
  readonly before: StoredLink | undefined;
  readonly settings: z.infer<typeof settingsSchema>;
}

export function changingLinks(db: SqlDatabase, work: (tx: SqlTransaction) => Promise<void>): Promise<void> {
  const locked = (tx: SqlTransaction): Promise<void> => {
    tx.lock(ledgerLock);
    return work(tx);
  };
  return retryOnDeadlock(() => db.transaction(locked, { restartable: true }));
}

/** Merges a call with the stored link, if any: settings that the call leaves out stay. `lost` lists lost protection. */
async function nextLink(tx: SqlTransaction, link: NewLink): Promise<{ record: LinkRecord; lost: string[] }> {
  const { open, before, columns, subjectColumns, isSubject } = link;
  const { personal: named, notPersonal: released, ...given } = link.settings;
  const { label, columns: live, key } = open.relation;
  const [both] = named.filter((name) => released.includes(name));
  if (both !== undefined) throw invalid(label, `"${both}" is in both personal and notPersonal`);
  const exists = (name: string): boolean => live.some((column) => column.name === name);
  const stays = (name: string): boolean => !released.includes(name) && exists(name);
  const {
    action = before?.rule.action,
    actor = before?.rule.actor,
    keyDomains = before?.rule.keyDomains,
  } = given;
  const naming = namingColumns({ actor, keyDomains }).flat();
  const unknown = naming.find((name) => !exists(name));
  if (unknown !== undefined) throw invalid(label, `it has no column "${unknown}" to name an actor or a key`);
  const implied = naming.filter((name) => stays(name) && !key.includes(name) && !columns.includes(name));
  const personal = [...new Set([...(before?.personal.filter(stays) ?? []), ...named, ...implied])];
  const erased = [...personal, ...(before?.undeclared.filter(stays) ?? [])];
  const replaced = Object.entries(before?.rule.replace ?? {}).filter(([name]) => stays(name));
  const replace = { ...Object.fromEntries(replaced), ...given.replace };
  const kept = [...new Set([...(before?.kept ?? []), ...released])].filter(
    (name) => !personal.includes(name),
  );
  const notPersonal = live
    .filter(({ name }) => !erased.includes(name))
    .map(({ name, place }) => ({ name, place }));
  const shape = {
    ...{ columns, personal, notPersonal },
    ...(kept.length > 0 && { kept }),
    ...(subjectColumns && { subjectColumns }),
    ...(isSubject && { isSubject }),
  };
  const holdUntil = nextHold(before?.rule, given);
  const rule = await checkLinkRule(tx, open, shape, { action, replace, holdUntil, actor, keyDomains });
  if (!before) return { record: { ...shape, rule }, lost: [] };

  const undeclared = erased.filter((name) => !personal.includes(name) && !columns.includes(name));
  const unclear = await unclearColumns(tx, { ...before, undeclared, rule });
  if (unclear.length > 0)
    throw invalid(label, `${unclearProblem(unclear)}. Name each in \`personal\` or in \`notPersonal\``);

  // Entries from before a column was replaced have the old one. It counts if it led to the same keys in the same role.
  const isSameLink =
    isDeepStrictEqual(before.subjectColumns, subjectColumns) &&
    (before.rule.action === 'detach') === (rule.action === 'detach');
  const { formerColumns } = before;
  const isMoved = before.columns.some((name) => !columns.includes(name) && exists(name));
  const lost = [
    ...[...before.personal, ...before.undeclared]
      .filter((name) => !stays(name))
      .map((name) => `"personal" on column "${name}"`),
    ...ruleWeakenings({ ...before.rule, replace: {} }, rule),
    ...(isMoved ? [`its link through ${before.columns.join(', ')}`] : []),
  ];
  return { record: { ...shape, rule, ...(isSameLink && formerColumns && { formerColumns }) }, lost };
}

/** Stores a link, and erases its rows for the subjects who are in the ledger. Call it within `changingLinks`. */
export async function saveLink(tx: SqlTransaction, link: NewLink): Promise<void> {
  const { open, parent, before, subject } = link;
  const { record, lost } = await nextLink(tx, link);
  const { label, oid } = open.relation;
  await logWeakening(tx, label, lost);
  const links = tx.db.name('adm', 'subject_link');
  const [parentOid, via] = parent ? [parent.relation.oid, JSON.stringify(record.columns)] : [null, ''];
  const [replaced] = await tx.query<{ link: string }>(sql`
    delete from ${links}
    where relation = ${oid}::oid and via = ${before?.via ?? via}
      and (parent = ${parentOid}::oid or (subject = ${subject} and parent is null))
    returning link`);
  // A link to a dropped table of the same name stays on record, so that receipts name what only it could have reached.
  tx.query(sql`
    update ${links} set via = via || ' ' || parent::oid
    where relation = ${oid}::oid and subject = ${subject} and via = ${via} and parent is not null
      and not exists (select from pg_class where oid = parent)`);
  tx.query(sql`
    insert into ${links} (relation, subject, parent, via, link)
    values (${oid}::oid, ${subject}, ${parentOid}::oid, ${via}, ${JSON.stringify(record)})
    on conflict (relation, subject, via) do update set (parent, link) = (excluded.parent, excluded.link)`);
  if (record.rule.actor?.length) await ensureActorDomain(tx);

  // An application repeats its calls at every start. Those for tracked subjects then read and lock nothing.
  const isRepeated =
    replaced && (parent || record.isSubject) && isDeepStrictEqual(JSON.parse(replaced.link), record);
  if (!isRepeated) await eraseEarlierSubjects(tx, label);
  for (const columns of [record.columns, ...namingColumns(record.rule)])
    await indexHistory(tx, open, columns);
  if (parent) await indexHistory(tx, parent, record.subjectColumns ?? []);
}

async function eraseEarlierSubjects(tx: SqlTransaction, table: string): Promise<void> {
  for (const root of new Set((await storageOf(tx).ledger.erasures()).map((erasure) => erasure.table))) {
    const links = await readLinksBelow(tx, root);
    if (!links.some((link) => link.table === table)) continue;
    const scope = await lockSubjects(tx, root);
    await adoptRules(
      tx,
      links.map(({ stored }) => ({ table: linkName(stored, root), subject: root, rule: stored.rule })),
    );
    await eraseEverywhere(tx, scope, {});
  }
}
