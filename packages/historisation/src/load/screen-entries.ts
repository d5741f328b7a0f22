import type { Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import type { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf } from '../definition/stored-table.js';
import type { Problem, RecordReader } from '../delivery/record-reader.js';
import { ErasureScreen } from '../erasure/erasure-screen.js';
import type { Scrubbed } from '../erasure/scrub-row.js';
import { fieldsOfKey } from '../erasure/subject-links.js';
import { unmatchable } from '../fingerprints/fingerprint.js';
import type { Horizon, TableState } from '../storage/lifecycle-stores.js';
import type { Entry, KeptReject } from './record-writer.js';

/** For each entry, what may be loaded of it: nothing where it is suppressed. */
export type EntryScreen = (entries: readonly Entry[]) => Promise<(Entry | undefined)[]>;

const behindHorizon: Problem = { code: 'BEHIND_HORIZON', reason: 'is dated before what retention keeps' };

/** There is none unless the table has a horizon, or can hold erased keys. `discard` hears what must leave no trace. */
export async function openEntryScreen(
  tx: Transaction,
  layout: RowLayout,
  { horizon, erasedTables }: TableState,
  reader: RecordReader,
  discard: (entry: Entry) => void,
): Promise<EntryScreen | undefined> {
  const screen = await ErasureScreen.open(tx, layout, erasedTables);
  if (!screen && !horizon) return undefined;

  return async (entries) => {
    const timely = horizon ? entries.map((entry) => withinHorizon(entry, horizon, layout)) : entries;
    if (!screen) return [...timely];
    const readings = timely.map((entry) => {
      if (!entry) return [];
      return entry.claim?.row === undefined
        ? reader.keysIn(entry.text, entry.key)
        : [entry.claim.row.split('\t')];
    });
    const hits = (await screen.hits(readings.flat())).values();
    const screened = timely.map((entry, index) => {
      const results = (readings[index] as string[][]).map((row) =>
        screen.scrub(row, hits.next().value ?? []),
      );
      if (!entry || !results.some(Boolean)) return entry;
      discard(entry);
      return scrubbedEntry(entry, results[0], layout);
    });

    // A withheld reject still protects its key, but must not bring a new one: that may be any of its fields.
    const protecting = screened.filter((entry) => entry?.withheld && entry.problem) as Entry[];
    if (protecting.length === 0) return screened;
    const bsks = await lookupEncodedKeys(
      tx,
      keyDomainOf(layout.table.name),
      protecting.map(({ key }) => key as string),
    );
    const unknown = new Set<unknown>(protecting.filter((_, index) => bsks[index] === undefined));
    return screened.map((entry) => (unknown.has(entry) ? undefined : entry));
  };
}

/** Sources of rows with their own validity keep delivering those that have expired here. */
function withinHorizon(entry: Entry, { business }: Horizon, { ownValidity }: RowLayout): Entry | undefined {
  const { claim } = entry;
  if (ownValidity) return claim && claim.to <= business ? undefined : entry;
  return claim && claim.from < business ? { ...entry, claim: undefined, problem: behindHorizon } : entry;
}

/** Its fingerprint would be a hash of personal data, and would let later loads stage its text unseen. */
function scrubbedEntry(entry: Entry, result: Scrubbed | undefined, layout: RowLayout): Entry | undefined {
  const { key, claim } = entry;
  if (key === undefined || result?.action === 'delete') return undefined;
  const withheld = { ...entry, withheld: true, fingerprint: unmatchable };
  if (!result) return withheld;
  const scrubbed = claim?.row === undefined ? claim : { ...claim, row: result.fields.join('\t') };
  return { ...withheld, key: layout.keyOf(result.fields), claim: scrubbed };
}

/** The rejects of a held load that an erasure since its rollback has not forbidden. */
export async function screenRejects(
  tx: Transaction,
  layout: RowLayout,
  { erasedTables }: TableState,
  rejects: readonly KeptReject[],
): Promise<readonly KeptReject[]> {
  const screen = await ErasureScreen.open(tx, layout, erasedTables);
  if (!screen) return rejects;
  const rows = rejects.map(({ key }) => fieldsOfKey(layout, key ?? '\\N'));
  const hits = await screen.hits(rows);
  const forbidden = await screen.forbidden(rejects.flatMap(({ mentions }) => mentions));
  return rejects.filter(
    ({ mentions }, index) =>
      !screen.scrub(rows[index] ?? [], hits[index] ?? []) &&
      !mentions.some((mention) => forbidden.has(mention)),
  );
}
