import { replaceHistories } from '../../history/replace-histories.js';
import { groupBy } from '../../model/batches.js';
import { withInheritedValues } from '../../model/privacy/inherited-values.js';
import { ruleOf } from '../../model/privacy/ledger-entries.js';
import { namesOfFields } from '../../model/privacy/person-names.js';
import { rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import { isHeld, type Scrubbed } from '../../model/privacy/scrub-row.js';
import type { ErasedKey, RecordPlace } from '../../model/records/privacy-records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import type { Rewrite } from '../../model/timeline/changed-openings.js';
import type { StoredStatement } from '../../model/timeline/key-history.js';
import { absence, isBelieved, type KeyHistory } from '../../model/timeline/key-history.js';
import { mergeNeighbours } from '../../model/timeline/merge-neighbours.js';
import { storageOf } from '../../store/storage-of.js';
import type { MatchedKey } from '../matching/match-keys.js';
import { isWholeKey } from '../text/erase-names.js';
import { identifiersOfRow, subjectOf } from '../text/identifiers.js';
import type { TableErasure } from './table-erasure.js';

/** Rewrites the versions and stored statements of these keys. For each key, gives what became of its erased rows. */
export async function eraseRows(
  work: TableErasure,
  keys: readonly MatchedKey[],
): Promise<Map<string, Scrubbed>[]> {
  const { name: table, matcher } = work;
  const rewrites: (Rewrite & { readonly domain: string })[] = [];
  const keptPlaces: RecordPlace[] = [];
  const results = keys.map(({ bsk, histories, rowMatches }) => {
    const scrubbed = new Map<string, Scrubbed>();
    for (const [row, matches] of rowMatches) {
      const fields = row.split('\t');
      const result = matcher.scrub(fields, matches);
      if (!result) continue;
      scrubbed.set(row, result);
      // A row that is only detached is another person's.
      if (result.action === 'detach') continue;
      const left = result.action === 'delete' ? undefined : result.fields;
      notePersonalTexts(work, fields, left, result.erased);
    }
    for (const [domain, history] of histories) {
      const held = history.versions.filter(
        ({ row }) => !scrubbed.has(row) && rowMatches.get(row)?.some((match) => isHeld(table, match)),
      );
      if (held.length > 0) work.count(domain, 'held', held.length);
      for (const place of rowsWithPlaces(history)) if (!scrubbed.has(place.row)) keptPlaces.push(place);
      const next = scrubHistory(work, domain, history, scrubbed);
      if (!next) continue;
      rewrites.push({ domain, bsk, before: history, after: next });
      work.rewritten.add(bsk);
    }
    return scrubbed;
  });
  if (rewrites.length === 0) return results;
  // Copies of the table now have rows that must go, so their tokens are refused.
  storageOf(matcher.tx).ledger.markRewritten(table);

  // Staging rebuilds some records from these rows. Remove those first, since `replaceHistories` would store their text.
  const shown = { keys: rewrites.map(({ bsk }) => bsk), except: keptPlaces, shown: true };
  const removed = await matcher.stores.staging.removeAndCount(shown);
  work.counts.staged += removed;
  for (const [domain, ofDomain] of groupBy(rewrites, ({ domain }) => domain))
    await replaceHistories(matcher.stores, domain, [ofDomain]);
  return results;
}

function notePersonalTexts(
  work: TableErasure,
  fields: readonly string[],
  left: readonly string[] | undefined,
  erased: ErasedKey,
): void {
  const { table } = work.matcher.layout;
  const subject = subjectOf(erased);
  work.identifiers.push(
    ...identifiersOfRow(table, fields, left, subject.table === table.name ? subject : undefined),
  );
  for (const name of namesOfFields(ruleOf(erased.erasure, table.name), table, fields))
    work.personNames.push({ ...name, subject, source: isWholeKey(table, name.columns) ? undefined : table });
}

/** Undefined if nothing changes. The statement of a deleted row becomes an absence, to agree with the versions. */
function scrubHistory(
  work: TableErasure,
  domain: string,
  history: KeyHistory,
  scrubbed: ReadonlyMap<string, Scrubbed>,
): KeyHistory | undefined {
  const { matcher, removedRows } = work;
  const before = removedRows.length;
  function next(row: string): string | undefined {
    const result = scrubbed.get(row);
    const left = result ? (result.action === 'delete' ? undefined : result.fields.join('\t')) : row;
    if (left !== row) removedRows.push(row);
    return left;
  }
  const versions = history.versions.flatMap((version) => {
    const row = next(version.row);
    if (row !== version.row) work.count(domain, row === undefined ? 'deleted' : 'anonymised');
    return row === undefined ? [] : [{ ...version, row }];
  });
  const { layout } = matcher;
  const kept = history.storedStatements.flatMap((item): StoredStatement[] => {
    const left = item.row === undefined ? undefined : next(item.row);
    if (left === item.row) return [item];
    work.count(domain, 'statements');
    if (left !== undefined) return [{ ...item, row: left }];
    // A partial statement that names no owner must not end the row that the key has for a later one.
    return item.columns && !namesParent(layout, item)
      ? []
      : [{ ...item, ...absence(item, item.date), sequence: item.sequence }];
  });
  if (removedRows.length === before) return undefined;
  const merged = versions.length > 1 ? mergeNeighbours(versions, matcher.layout.mergeable) : versions;
  const others = history.versions.filter(({ row }) => !scrubbed.has(row));
  const removed = removedRows.slice(before).flatMap((row) => {
    const { action, fields } = scrubbed.get(row) as Scrubbed;
    return action === 'detach'
      ? []
      : { row: row.split('\t'), left: action === 'delete' ? undefined : fields };
  });
  const rowIsGone = history.versions.some(({ row }) => scrubbed.get(row)?.action === 'delete');
  const handsOver = (item: StoredStatement): boolean =>
    removed.length > 0 &&
    !!item.columns &&
    isBelieved(item) &&
    namesParent(layout, item) &&
    history.storedStatements.includes(item);
  return {
    versions: merged,
    storedStatements: kept.flatMap((item) =>
      handsOver(item) ? withInheritedValues(layout, item, others, rowIsGone ? 'row' : removed) : item,
    ),
  };
}

function namesParent({ table }: RowLayout, { columns = [] }: StoredStatement): boolean {
  const named = table.columns.filter(({ id }) => columns.includes(id));
  return named.some(({ name }) => table.references.some((reference) => reference.columns.includes(name)));
}
