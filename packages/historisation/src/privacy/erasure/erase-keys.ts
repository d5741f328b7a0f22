import { isErasedName } from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { isSubject } from '../../model/privacy/ledger-entries.js';
import { rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import { applies, blankPersonal, type Scrubbed } from '../../model/privacy/scrub-row.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import type { PlacedStaged, RecordPlace } from '../../model/records/privacy-records.js';
import type { RejectRecord } from '../../model/records/records.js';
import { type MatchedKey, matchKeys } from '../matching/match-keys.js';
import { eraseRejects, type RemovedRecord } from './erase-rejects.js';
import { eraseRows } from './erase-rows.js';
import type { TableErasure } from './table-erasure.js';

/** A key that a subject has owned, with the names that it had in the key map. */
export interface AffectedKey {
  readonly bsk: number;
  readonly names: readonly string[];
  readonly renamed: boolean;
  /** Its ledger entries have changed, so the rows that refer to it must be checked again. */
  readonly entriesChanged?: boolean;
}

/**
 * Applies the ledger to all that is stored under these keys: versions, statements, rejects, staged records and their
 * names in the key map. `rejects` may include some without a key. `staged` are the records that mention an erased
 * key.
 */
export async function eraseKeys(
  work: TableErasure,
  bsks: readonly number[],
  rejects: readonly RejectRecord[],
  staged: readonly PlacedStaged[],
): Promise<AffectedKey[]> {
  const { name: table, matcher, counts } = work;
  const { layout, stores } = matcher;
  const keys = await matchKeys(matcher, bsks);
  const scrubbedRows = await eraseRows(work, keys);
  const records = [...(await eraseStaged(work, staged)), ...(await eraseRejects(work, keys, rejects))];
  const removed = groupBy(records, ({ bsk }) => bsk);

  const affected: AffectedKey[] = [];
  const renames = new Map<number, string[]>();
  const keptPlaces: RecordPlace[] = [];
  for (const [index, key] of keys.entries()) {
    const { bsk, names, entriesChanged } = key;
    const scrubbed = scrubbedRows[index] as Map<string, Scrubbed>;
    const isLinked = key.linkMatches.some((match) => applies(table, match));
    if (isLinked) work.rewritten.add(bsk);
    const rows = [...key.histories.values()].flatMap(rowsWithPlaces);
    const name = await nextName(work, key, scrubbed, rows.length > 0, removed.get(bsk) ?? []);
    if (name === undefined && !isLinked && !key.entries.some((erased) => applies(table, { erased })))
      continue;

    // The key map must keep every name under which a remaining row, or a child row, has this key.
    const left = rows.filter(({ row }) => scrubbed.get(row)?.action !== 'delete');
    const kept = left.map(({ row }) => layout.keyOf(scrubbed.get(row)?.fields ?? row.split('\t')));
    const pseudonyms = key.entries.flatMap(({ pseudonym }) => pseudonym ?? []);
    const wanted = [...new Set([name ?? (names[0] as string), ...pseudonyms, ...kept])];
    const renamed =
      !key.entries.some(isSubject) &&
      (wanted[0] !== names[0] || wanted.some((each) => !names.includes(each)));
    if (renamed) renames.set(bsk, wanted);
    const former = [...scrubbed.keys()].map((row) => layout.keyOf(row.split('\t')));
    affected.push({ bsk, names: [...new Set([...names, ...former])], renamed, entriesChanged });
    for (const place of rows) if (!scrubbed.has(place.row)) keptPlaces.push(place);
  }

  if (renames.size > 0) await (await work.eraser()).rename(renames);
  // Of an affected key's staged records, only those stay that brought a row which erasure has not changed.
  const filter = { keys: affected.map(({ bsk }) => bsk), except: keptPlaces };
  if (affected.length > 0) counts.staged += await stores.staging.removeAndCount(filter);
  return affected;
}

/** Removes the staged records that mention a key which a subject has ever owned. Their own time is not known. */
async function eraseStaged(
  { matcher, counts }: TableErasure,
  staged: readonly PlacedStaged[],
): Promise<RemovedRecord[]> {
  const mentioned = await matcher.matchMentions(staged);
  const removed = staged.flatMap((record, index) => {
    const [match] = mentioned[index]?.values() ?? [];
    return match ? { ...record, match } : [];
  });
  if (removed.length > 0) matcher.stores.staging.remove({ places: removed, shown: false });
  counts.staged += removed.length;
  return removed;
}

/** The natural key that erasure leaves in the key map. Undefined if nothing that is stored under the key was erased. */
async function nextName(
  work: TableErasure,
  { key, names: [name = ''] }: MatchedKey,
  scrubbed: ReadonlyMap<string, Scrubbed>,
  hasRows: boolean,
  removed: readonly RemovedRecord[],
): Promise<string | undefined> {
  const { matcher } = work;
  const { layout } = matcher;
  const result = [...scrubbed.values()][0] ?? (key && matcher.scrub(key.fields, key.matches));
  if (result) return layout.keyOf(result.fields);
  if (!removed[0]) return undefined;
  if (hasRows) return name;
  // Only the removed records brought this key. If one had the wrong number of fields, its "key" may be any value.
  if (isErasedName(name) || removed.some(({ code }) => code === 'FIELD_COUNT'))
    return (await work.eraser()).erasedName(name);
  const fields = fieldsOfKey(layout, name);
  blankPersonal(layout, fields, removed[0].match, matcher.digestOf);
  return layout.keyOf(fields);
}
