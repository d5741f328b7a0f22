import { isErasedName } from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { isSubject } from '../../model/privacy/ledger-entries.js';
import { unknownTime } from '../../model/privacy/ownership-periods.js';
import { rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import { applies, blankPersonal, type Scrubbed } from '../../model/privacy/scrub-row.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import type { PlacedStaged, RecordPlace } from '../../model/records/privacy-records.js';
import type { RejectRecord } from '../../model/records/records.js';
import { type MatchedKey, matchKeys } from '../matching/match-keys.js';
import { eraseRejects, type RemovedRecord } from './erase-rejects.js';
import { eraseRows } from './erase-rows.js';
import type { TableErasure } from './table-erasure.js';

/** A key that has been a subject's, with the names that it had. */
export interface AffectedKey {
  readonly bsk: number;
  readonly names: readonly string[];
  readonly renamed: boolean;
  /** The ledger has learnt something new of it, so the rows that refer to it must be judged again. */
  readonly entered?: boolean;
}

/**
 * Brings all that is stored under these keys in line with the ledger. `rejects` are theirs, and any without a key;
 * `staged` are those of their staged records that mention a key of the ledger.
 */
export async function eraseKeys(
  work: TableErasure,
  bsks: readonly number[],
  rejects: readonly RejectRecord[],
  staged: readonly PlacedStaged[],
): Promise<AffectedKey[]> {
  const { matcher, stores, counts } = work;
  const { layout } = matcher;
  const table = layout.table.name;
  const keys = await matchKeys(matcher, bsks);
  const scrubbedRows = eraseRows(work, keys);
  const removed = groupBy(
    [...(await eraseStaged(work, staged)), ...(await eraseRejects(work, keys, rejects))],
    ({ bsk }) => bsk,
  );

  const affected: AffectedKey[] = [];
  const renames = new Map<number, string[]>();
  const spared: RecordPlace[] = [];
  for (const [index, key] of keys.entries()) {
    const { bsk, names, entered } = key;
    const scrubbed = scrubbedRows[index] as Map<string, Scrubbed>;
    const isLinked = key.linkMatches.some((match) => applies(table, match));
    if (isLinked) work.rewritten.add(bsk);
    const rows = [...key.histories.values()].flatMap(rowsWithPlaces);
    const name = await nextName(work, key, scrubbed, rows.length > 0, removed.get(bsk) ?? []);
    if (name === undefined && !isLinked && !key.entries.some((erased) => applies(table, { erased })))
      continue;

    // Rows that stay, and those that refer to the key, must still find it.
    const kept = rows.flatMap(({ row }) =>
      scrubbed.get(row)?.action === 'delete'
        ? []
        : layout.keyOf(scrubbed.get(row)?.fields ?? row.split('\t')),
    );
    const pseudonyms = key.entries.flatMap(({ pseudonym }) => pseudonym ?? []);
    const wanted = [...new Set([name ?? (names[0] as string), ...pseudonyms, ...kept])];
    const renamed =
      !key.entries.some(isSubject) &&
      (wanted[0] !== names[0] || wanted.some((each) => !names.includes(each)));
    if (renamed) renames.set(bsk, wanted);
    const former = [...scrubbed.keys()].map((row) => layout.keyOf(row.split('\t')));
    affected.push({ bsk, names: [...new Set([...names, ...former])], renamed, entered });
    for (const place of rows) if (!scrubbed.has(place.row)) spared.push(place);
  }

  if (renames.size > 0) await (await work.eraser()).rename(renames);
  if (affected.length > 0) {
    const keptPlaces = new Set(spared.map(({ run, line }) => `${run} ${line}`));
    const staged = await stores.staging.find({ keys: affected.map(({ bsk }) => bsk) });
    const places = staged.filter(({ run, line }) => !keptPlaces.has(`${run} ${line}`));
    if (places.length > 0) stores.staging.remove({ places });
    counts.staged += places.length;
  }
  return affected;
}

/** A staged record has no business time that could be read. */
async function eraseStaged(
  { matcher, stores, counts }: TableErasure,
  staged: readonly PlacedStaged[],
): Promise<RemovedRecord[]> {
  const mentioned = await matcher.matchMentions(
    staged.map(({ mentions }) => ({ mentions, when: unknownTime })),
  );
  const removed = staged.flatMap((record, index) =>
    [...(mentioned[index]?.values() ?? [])]
      .slice(0, 1)
      .map((match) => ({ ...record, match, hasWrongFieldCount: false })),
  );
  if (removed.length > 0) stores.staging.remove({ places: removed });
  counts.staged += removed.length;
  return removed;
}

/** The natural key that erasure leaves in the key map. Nothing where it has taken nothing from the key. */
async function nextName(
  { matcher, eraser }: TableErasure,
  { key, names: [name = ''] }: MatchedKey,
  scrubbed: ReadonlyMap<string, Scrubbed>,
  hasRows: boolean,
  removed: readonly RemovedRecord[],
): Promise<string | undefined> {
  const { layout } = matcher;
  const result = [...scrubbed.values()][0] ?? (key && matcher.scrub(key.fields, key.matches));
  if (result) return layout.keyOf(result.fields);
  if (!removed[0]) return undefined;
  if (hasRows) return name;
  // Only these records brought the key. In a ragged one, any field may have been taken for it.
  if (isErasedName(name) || removed.some(({ hasWrongFieldCount }) => hasWrongFieldCount))
    return (await eraser()).erasedName(name);
  const fields = fieldsOfKey(layout, name);
  blankPersonal(layout, fields, removed[0].match, matcher.digestOf);
  return layout.keyOf(fields);
}
