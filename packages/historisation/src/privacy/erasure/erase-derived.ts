import type { Transaction } from '@red/core';
import { setActors } from '@red/surrogate-keys/internal';
import { isSubject, ruleOf } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import { purgeStatistics } from '../../store/postgres/purge-statistics.js';
import { storageOf } from '../../store/storage-of.js';
import { eraseFromMarts, eraseFromMartsReading, type MartErasure } from '../derived/erase-from-marts.js';
import type { LinkedErasure } from '../linked/erase-linked.js';
import {
  actorPseudonyms,
  actorsAmong,
  eraseDomainKeys,
  type FoundName,
  namesOfKey,
  withoutSharedNames,
} from '../text/erase-names.js';
import { eraseText, type TextErasure } from '../text/erase-text.js';
import { identifiersOfKeys, type PersonalIdentifier } from '../text/identifiers.js';
import type { AffectedKey } from './erase-keys.js';
import type { ErasureScope } from './lock-scope.js';
import type { TableErasure } from './table-erasure.js';

export interface DerivedErasure {
  readonly marts: readonly MartErasure[];
  readonly text: TextErasure;
  readonly keyDomains: Readonly<Record<string, number>>;
}

/** An erasure that somebody has asked for, as opposed to a recheck. */
interface ErasureRequest {
  /** The subjects of a historised table that it has met, and that no legal hold keeps. */
  readonly subjects: readonly ErasedKey[];
  /** The subjects that were just added to the ledger. */
  readonly added: readonly AffectedKey[];
}

/**
 * After rows were erased, erases the same data from materialised marts, key domains and text. For a `request` it also
 * searches the columns that say who changed a tracked table.
 */
export async function eraseDerived(
  tx: Transaction,
  scope: ErasureScope,
  history: readonly TableErasure[],
  linked: LinkedErasure,
  request?: ErasureRequest,
): Promise<DerivedErasure> {
  const { subjects = [], added = [] } = request ?? {};
  const { identifiers, names } = await personalTexts(tx, scope, [...history, linked], added);
  unfuseDeleted(tx, scope, subjects);
  const domains = await eraseDomainKeys(tx, names);
  if (tx.kind === 'postgres') for (const { relation } of domains.changed) await purgeStatistics(tx, relation);

  const changed = history.flatMap(({ name, changed }) => (changed ? name : []));
  // The marts go first, because a grant keeps a value that a mart's row still has.
  const marts = await eraseFromMarts(tx, [...changed, ...linked.changed.keys()], subjects);
  const ofText = await eraseText(tx, scope.tables, identifiers, request && Object.keys(linked.tracked));
  const text = {
    ...ofText,
    relations: [...ofText.relations, ...domains.changed.map(({ relation }) => relation)],
  };
  // A mart may also read a table whose text was just redacted, such as the run log.
  const readingText = tx.kind === 'memory' ? [] : await eraseFromMartsReading(tx, text.relations, subjects);
  const more = readingText.filter(({ mart }) => !marts.some((done) => done.mart === mart));
  return { marts: [...marts, ...more], text, keyDomains: domains.counts };
}

/** All that names the erased people. The user names that follow from their keys are kept out from now on. */
async function personalTexts(
  tx: Transaction,
  { tables: [root], definitions }: ErasureScope,
  erased: readonly Pick<LinkedErasure, 'identifiers' | 'personNames'>[],
  added: readonly AffectedKey[],
): Promise<{ identifiers: PersonalIdentifier[]; names: FoundName[] }> {
  const entries = (
    await storageOf(tx).ledger.find(
      root.name,
      added.map(({ bsk }) => bsk),
    )
  ).filter(isSubject);
  const byBsk = new Map(entries.map((entry) => [entry.bsk, entry]));
  const ofKeys = added.flatMap(({ bsk, names }) =>
    names.flatMap((key) => namesOfKey(root, byBsk.get(bsk) as ErasedKey, key)),
  );
  const names = await withoutSharedNames(tx, [
    ...ofKeys,
    ...erased.flatMap(({ personNames }) => personNames),
  ]);
  const found: PersonalIdentifier[] = [
    ...added.flatMap(({ bsk, names: keys }) =>
      identifiersOfKeys(root, keys).map((identifier) => ({
        ...identifier,
        subject: { table: root.name, bsk },
      })),
    ),
    ...erased.flatMap(({ identifiers }) => identifiers),
    ...names.flatMap(({ keyDomain, text, subject }) =>
      keyDomain === undefined ? { text, nouns: [], asUser: 'only' as const, subject } : [],
    ),
  ];
  const subjects = found.flatMap(({ subject }) => subject ?? []);
  const pseudonymOf = await actorPseudonyms(tx, definitions, subjects);
  await setActors(tx, actorsAmong(ofKeys, pseudonymOf), 'erased');
  // A first name is too weak a sign that a user is this person.
  const identifiers = found.map((each) => ({
    ...each,
    pseudonym: each.subject && !each.isAmbiguous ? pseudonymOf(each.subject) : undefined,
  }));
  return { identifiers, names };
}

/** Ends the fusions of the subjects whose rows were deleted. */
function unfuseDeleted(
  tx: Transaction,
  { tables: [root] }: ErasureScope,
  subjects: readonly ErasedKey[],
): void {
  const deleted = subjects.filter(({ erasure }) => ruleOf(erasure, root.name).action === 'delete');
  if (deleted.length > 0)
    storageOf(tx)
      .table(root)
      .fusions.remove({ keys: deleted.map(({ bsk }) => bsk) });
}
