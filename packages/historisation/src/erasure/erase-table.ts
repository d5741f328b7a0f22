import { parseJson, type Transaction } from '@red/core';
import { forgetUnmatched } from '@red/registry';
import { isErasedName, type KeyEraser, keyNames } from '@red/surrogate-keys/erasure';
import { groupBy } from '../batches.js';
import type { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf } from '../definition/stored-table.js';
import { readHistories, storedDomains } from '../repair/rewrite-histories.js';
import type { RejectRecord } from '../storage/records.js';
import type { TableStores } from '../storage/stores.js';
import { absence, type KeyHistory } from '../timeline/key-history.js';
import { mergeNeighbours } from '../timeline/merge-neighbours.js';
import { detachReject } from './detach-reject.js';
import { enterStoredDependants } from './enter-dependants.js';
import type { ErasureScreen } from './erasure-screen.js';
import { blankPersonal, type Hit, isHeld, isSubject, type Scrubbed } from './scrub-row.js';
import { fieldsOfKey, mentionOf } from './subject-links.js';

export interface ErasureCounts {
  /** Versions. */
  deleted: number;
  anonymised: number;
  held: number;
  /** Rows of evidence. */
  statements: number;
  rejects: number;
  staged: number;
}

/** A key whose rows belong to a subject, with the names that it had. */
export interface ExposedKey {
  readonly bsk: number;
  readonly names: readonly string[];
  readonly renamed: boolean;
}

/** One table's part in an erasure, and what it has gathered so far. */
export interface TableErasure {
  readonly tx: Transaction;
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly screen: ErasureScreen;
  readonly eraser: () => Promise<KeyEraser>;
  readonly counts: ErasureCounts;
  readonly rewritten: Set<number>;
  readonly removedRows: string[];
}

const rowsOf = ({ versions, evidence }: KeyHistory): string[] =>
  [...versions, ...evidence].flatMap(({ row }) => row ?? []);

/** Brings all that is stored under these keys in line with the ledger. `rejects` are theirs, and any without a key. */
export async function eraseKeys(
  work: TableErasure,
  keys: readonly number[],
  rejects: readonly RejectRecord[],
): Promise<ExposedKey[]> {
  const { tx, layout, stores, screen, counts } = work;
  const table = layout.table.name;
  const names = await keyNames(tx, keyDomainOf(table)).of(keys);
  const linked = await enterStoredDependants(work, names);
  for (const bsk of linked) work.rewritten.add(bsk);
  const stored = new Map<string, Map<number, KeyHistory>>();
  for (const domain of storedDomains(layout))
    stored.set(domain, await readHistories(layout, stores, domain, keys));

  const rowsOfKey = (bsk: number): string[] =>
    [...stored.values()].flatMap((histories) => rowsOf(histories.get(bsk) as KeyHistory));
  const keyRow = (bsk: number): string[] =>
    (names.get(bsk) ?? [])
      .slice(0, 1)
      .filter((name) => !isErasedName(name))
      .map((name) => fieldsOfKey(layout, name).join('\t'));
  const rows = [...new Set(keys.flatMap((bsk) => [...rowsOfKey(bsk), ...keyRow(bsk)]))];
  const split = rows.map((row) => row.split('\t'));
  const scrubbed = new Map<string, Scrubbed>();
  const held = new Set<string>();
  const holdingSubject = new Set<string>();
  for (const [index, hits] of (await screen.hits(split)).entries()) {
    const result = screen.scrub(split[index] as string[], hits);
    if (hits.some(({ link, erased }) => link || isSubject(erased))) holdingSubject.add(rows[index] as string);
    if (result) scrubbed.set(rows[index] as string, result);
    else if (hits.some((hit) => isHeld(table, hit))) held.add(rows[index] as string);
  }

  for (const [domain, histories] of stored) {
    const rewritten = new Map<number, KeyHistory>();
    for (const [bsk, history] of histories) {
      counts.held += history.versions.filter(({ row }) => held.has(row)).length;
      const next = scrubHistory(work, history, scrubbed);
      if (next) rewritten.set(bsk, next);
      if (next) work.rewritten.add(bsk);
    }
    if (rewritten.size > 0) stores.history.replace(domain, rewritten);
  }

  const mentioned = await screen.forbidden(rejects.flatMap(({ mentions }) => mentions));
  const hitOf = ({ mentions }: RejectRecord): Hit[] => mentions.flatMap((name) => mentioned.get(name) ?? []);
  const rejectsOfKey = groupBy(rejects, ({ bsk }) => bsk);
  const removed: RejectRecord[] = [];
  const exposed: ExposedKey[] = [];
  const detached: RejectRecord[] = [];
  const renames = new Map<number, string[]>();

  /** Takes the subject's key from those that are other people's, and gives the rest. */
  const detach = (found: readonly RejectRecord[]): RejectRecord[] =>
    found.filter((reject) => {
      const left = detachReject(layout.table, reject, mentioned);
      if (left) detached.push(left);
      return !left;
    });
  for (const reject of detach(rejectsOfKey.get(undefined) ?? []))
    if (hitOf(reject).length > 0) removed.push(reject);

  for (const bsk of keys) {
    const [own, present = []] = [rowsOfKey(bsk), names.get(bsk)];
    const byKey = keyRow(bsk).flatMap((row) => scrubbed.get(row) ?? [])[0];
    const byRow = own.flatMap((row) => scrubbed.get(row) ?? [])[0] ?? byKey;
    const inKey = byKey && keyRow(bsk).some((row) => holdingSubject.has(row));
    const ownRejects = rejectsOfKey.get(bsk) ?? [];
    // A reject that names another parent is that one's. What a ragged one seems to name may be any of its fields.
    const isTheirs = ({ code, mentions }: RejectRecord): boolean =>
      byRow !== undefined &&
      byRow.action !== 'detach' &&
      ((byKey && code === 'FIELD_COUNT') ||
        !screen
          .owningReferences(byRow.erased)
          .some((parent) => mentions.some((mention) => mention.startsWith(mentionOf(parent.table, '')))));
    const going = inKey
      ? ownRejects
      : detach(ownRejects).filter((reject) => hitOf(reject).length > 0 || isTheirs(reject));
    for (const reject of going) removed.push(reject);
    if (!byRow && going.length === 0) continue;

    const [hit] = going.flatMap(hitOf);
    const name = byRow
      ? layout.keyOf(byRow.fields)
      : own.length > 0
        ? present[0]
        : await rejectedName(work, present, going, hit as Hit);
    const kept = own.flatMap((row) =>
      scrubbed.get(row)?.action === 'delete' ? [] : [scrubbed.get(row)?.fields ?? row.split('\t')],
    );
    const wanted = [...new Set([name as string, ...kept.map((fields) => layout.keyOf(fields))])];
    const erased = byRow?.erased ?? (hit as Hit).erased;
    const isOwn = isSubject(erased) && erased.table === table && erased.bsk === bsk;
    const renamed = !isOwn && (name !== present[0] || wanted.some((each) => !present.includes(each)));
    if (renamed) renames.set(bsk, wanted);
    exposed.push({ bsk, names: present, renamed });
  }

  if (renames.size > 0) await (await work.eraser()).rename(renames);
  const unstaged = [...new Set([...exposed.map(({ bsk }) => bsk), ...linked])];
  if (unstaged.length > 0) counts.staged += await stores.disposal.unstageKeys(unstaged);
  if (detached.length > 0) {
    counts.rejects += detached.length;
    stores.disposal.removeRejects(detached, 'to be replaced');
    stores.staging.reject(detached);
  }
  await removeRejects(work, removed);
  return exposed;
}

/** Nothing where it stays as it is. A deleted row's statement becomes one of absence, as its versions now show. */
function scrubHistory(
  { layout, counts, removedRows }: TableErasure,
  history: KeyHistory,
  scrubbed: ReadonlyMap<string, Scrubbed>,
): KeyHistory | undefined {
  const before = removedRows.length;
  function next(row: string): string | undefined {
    const result = scrubbed.get(row);
    const left = result ? (result.action === 'delete' ? undefined : result.fields.join('\t')) : row;
    if (left !== row) removedRows.push(row);
    return left;
  }
  const versions = history.versions.flatMap((version) => {
    const row = next(version.row);
    if (row !== version.row) counts[row === undefined ? 'deleted' : 'anonymised']++;
    return row === undefined ? [] : [{ ...version, row }];
  });
  const evidence = history.evidence.map((item) => {
    const row = item.row === undefined ? undefined : next(item.row);
    if (row === item.row) return item;
    counts.statements++;
    return row === undefined
      ? { ...item, ...absence(item, item.date), sequence: item.sequence }
      : { ...item, row };
  });
  if (removedRows.length === before) return undefined;
  return { versions: versions.length > 1 ? mergeNeighbours(versions, layout.mergeable) : versions, evidence };
}

/** The name for a key that only rejects brought. In a ragged record, any field may have been taken for the key. */
async function rejectedName(
  { layout, screen, eraser }: TableErasure,
  [name = '']: readonly string[],
  rejects: readonly RejectRecord[],
  hit: Hit,
): Promise<string> {
  if (isErasedName(name) || rejects.some(({ code }) => code === 'FIELD_COUNT'))
    return (await eraser()).erasedName(name);
  const fields = fieldsOfKey(layout, name);
  blankPersonal(layout, fields, hit, screen.digestOf);
  return layout.keyOf(fields);
}

/** Their values may be on the work list of unmatched codes too. */
async function removeRejects(
  { tx, layout, stores, counts }: TableErasure,
  rejects: readonly RejectRecord[],
): Promise<void> {
  if (rejects.length === 0) return;
  counts.rejects += rejects.length;
  stores.disposal.removeRejects(rejects);
  const values = rejects.flatMap(({ fields }) => Object.values(parseJson(fields) as object).map(String));
  const storable = [...new Set(values)].filter((value) => !value.includes('\0') && value.isWellFormed());
  for (const category of new Set(layout.table.columns.flatMap(({ codes }) => codes ?? [])))
    await forgetUnmatched(tx, category, storable);
}
