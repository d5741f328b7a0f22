import {
  followLinks,
  hasChangedHands,
  type OwnedKey,
  type OwnedStates,
  type Owner,
  ownedStates,
  owning,
  type RowLink,
  writtenAsOwn,
} from '@red/audit/internal';
import { encodeFields, type SqlTransaction, type Transaction } from '@red/core';
import { decodeFields } from '@red/core/internal';
import { plainKeysAmong } from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { namesOfFields, namesOfRow, type PersonName } from '../../model/privacy/person-names.js';
import { storageOf } from '../../store/storage-of.js';
import type { SubjectTables } from '../ledger/subjects.js';
import { holdsKnownKeys, type LinkedRows, openLinked } from '../linked/find-linked.js';
import { followKeyChanges, withFormerKeys } from '../linked/former-keys.js';
import { readLinksBelow, type ScopedLink } from '../linked/links-below.js';
import { ownedRowKeys } from '../linked/owned-keys.js';
import { readSubject, type SubjectRows } from './read-subject.js';

/** All that is stored about a person. */
interface SubjectData {
  /** The subject's encoded key, its aliases and the keys fused with it. */
  readonly keys: readonly string[];
  readonly tables: ReadonlyMap<string, SubjectRows>;
  readonly tracked: ReadonlyMap<string, OwnedStates>;
  /** By key domain that a rule names, the person's encoded keys with their UIDs. */
  readonly keyDomains: ReadonlyMap<string, ReadonlyMap<string, number>>;
}

const owner: Owner = { ruleOf: (link) => (link as ScopedLink).stored.rule };

/** Reads a subject's historised and tracked rows. Each kind can lead to more of the other, so it reads them in turns. */
export async function readEverywhere(
  tx: Transaction,
  scope: SubjectTables,
  asked: readonly string[],
): Promise<SubjectData> {
  const [root, ...children] = scope;
  const given = await withFormerKeys(tx, root.name, asked);
  const links = await readLinksBelow(tx, root.name);
  const none = { tables: new Map(), links, given: new Map(), rows: [] };
  const opened = tx.kind === 'memory' ? none : { ...none, tables: await openLinked(tx, links) };
  for (let ofTracked = new Map<string, string[]>(); ; ) {
    const tables = await readSubject(tx, scope, given, ofTracked);
    const keys = tables.get(root.name)?.keys ?? given;
    // A tracked row has no business time, so only keys count that no other person has ever owned.
    const keysOf = (table: string): readonly string[] =>
      table === root.name ? keys : (tables.get(table)?.keys ?? []);
    const linked = tx.kind === 'memory' ? none : await findRows(tx, opened, keysOf);
    const parents = children.filter(({ isTracked }) => isTracked);
    // Nothing says in whose time a historised row was written, if its tracked parent has changed hands.
    const alwaysOwn = { ...linked, rows: linked.rows.filter((row) => !hasChangedHands(row)) };
    const next = new Map(
      parents.map((table) => [
        table.name,
        ownedRowKeys(alwaysOwn, table).map(({ key }) => encodeFields(key)),
      ]),
    );
    if ([...next.values()].flat().length <= [...ofTracked.values()].flat().length)
      return { keys, tables, tracked: statesOf(linked), keyDomains: await domainKeys(tx, tables, linked) };
    ofTracked = next;
  }
}

async function findRows(
  tx: SqlTransaction,
  { tables, links }: Pick<LinkedRows<Owner>, 'tables' | 'links'>,
  keysOf: (table: string) => readonly string[],
): Promise<LinkedRows<Owner>> {
  const owned = (key: string): OwnedKey<Owner> => ({
    key: decodeFields(key),
    owner,
    pseudonym: [],
    isSubject: false,
  });
  const starts = links.filter((link) => holdsKnownKeys(link, links));
  const given = new Map<RowLink, OwnedKey<Owner>[]>(
    starts.map((link) => [link, keysOf(link.stored.subject).map(owned)]),
  );
  await followKeyChanges(tx, tables, links, given);
  return { tables, links, given, rows: await followLinks(tx, { tables, links, given }, { whole: true }) };
}

function statesOf({ links, rows }: LinkedRows<Owner>): Map<string, OwnedStates> {
  const byTable = groupBy(rows, ({ row }) => row.table);
  const statesIn = (table: string): OwnedStates =>
    ownedStates((byTable.get(table) ?? []).flatMap(writtenAsOwn));
  const tables = new Set(
    links.flatMap(({ table, stored }) => (stored.rule.action === 'detach' ? [] : table)),
  );
  return new Map([...tables].map((table) => [table, statesIn(table)]));
}

async function domainKeys(
  tx: Transaction,
  tables: SubjectData['tables'],
  { rows }: LinkedRows<Owner>,
): Promise<SubjectData['keyDomains']> {
  const rules = await storageOf(tx).ledger.rules();
  const ofHistory = [...tables].flatMap(([name, { layout, versions }]) =>
    versions.flatMap(({ row }) => namesOfFields(rules.get(name) ?? {}, layout.table, row.split('\t'))),
  );
  const ofTracked = rows.flatMap(({ matches }) =>
    [...matches].flatMap(([state, ofState]): PersonName[] =>
      owning(ofState).flatMap(({ link }) =>
        namesOfRow((link as ScopedLink).stored.rule, (column) => state.values.get(column)),
      ),
    ),
  );
  const found = new Map<string, Map<string, number>>();
  for (const [domain, names] of groupBy([...ofHistory, ...ofTracked], ({ keyDomain }) => keyDomain))
    if (domain !== undefined)
      found.set(domain, await plainKeysAmong(tx, domain, [...new Set(names.map(({ text }) => text))]));
  return found;
}
