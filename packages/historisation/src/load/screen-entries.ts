import type { Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { erasedKeysIn } from '@red/surrogate-keys/erasure';
import type { RowLayout } from '../definition/row-layout.js';
import { keyDomainOf } from '../definition/stored-table.js';
import type { Problem, RecordReader } from '../delivery/record-reader.js';
import { makesDependant } from '../erasure/dependant-lines.js';
import { detachReject } from '../erasure/detach-reject.js';
import { enterArrivals } from '../erasure/enter-arrivals.js';
import { ErasureScreen } from '../erasure/erasure-screen.js';
import { timeOfRecord } from '../erasure/judge-rejects.js';
import { type Hit, isSubject, type Scrubbed } from '../erasure/scrub-row.js';
import { fieldsOfKey, mentionOf } from '../erasure/subject-links.js';
import { unmatchable } from '../fingerprints/fingerprint.js';
import { noteRun } from '../lifecycle/follow-up.js';
import type { Horizon, TableState } from '../storage/lifecycle-stores.js';
import { absence } from '../timeline/key-history.js';
import type { LoadPlan } from './load-plan.js';
import type { Entry } from './record-writer.js';

/** For each entry, what may be loaded of it: nothing where it is suppressed. */
export type EntryScreen = (entries: readonly Entry[]) => Promise<(Entry | undefined)[]>;

const behindHorizon: Problem = { code: 'BEHIND_HORIZON', reason: 'is dated before what retention keeps' };

/** There is none unless the table has a horizon, or can hold erased keys. `discard` hears what must leave no trace. */
export async function openEntryScreen(
  tx: Transaction,
  layout: RowLayout,
  state: TableState,
  reader: RecordReader,
  plan: LoadPlan,
  discard: (entry: Entry) => void,
  isRereading: boolean = false,
): Promise<EntryScreen | undefined> {
  const { erasedTables } = state;
  // A source that is read again still has rows that are older than the history here, and they are no mistake.
  const horizon = isRereading && !layout.ownValidity ? undefined : state.horizon;
  noteRun(tx, layout.table, state);
  const screen = await ErasureScreen.open(tx, layout, erasedTables);
  if (!screen && !horizon) return undefined;

  return async (entries) => {
    const timely = horizon ? entries.map((entry) => withinHorizon(entry, horizon, layout)) : entries;
    if (!screen) return [...timely];
    const readings = timely.map((entry) => (entry ? readingsOf(entry, reader, layout) : []));
    const dated = readings.flatMap((rows, index) =>
      rows.map((fields) => ({ fields, when: timely[index]?.claim?.from ?? timeOfRecord(layout, plan) })),
    );
    const findHits = async (): Promise<Hit[][][]> => {
      const found = (await screen.hits(dated)).values();
      return readings.map((rows) => rows.map(() => found.next().value ?? []));
    };
    const enter = (all: readonly Hit[][][]): Promise<boolean> => {
      const arrivals = timely.flatMap((entry, index) => {
        const [fields = [], hits = []] = [readings[index]?.[0], all[index]?.[0]];
        if (
          entry?.key === undefined ||
          !entry.claim ||
          !hits.some((hit) => makesDependant(layout.table.name, hit))
        )
          return [];
        return { key: entry.key, fields, hits, start: { domain: plan.domain, from: entry.claim.from } };
      });
      return enterArrivals(screen, arrivals);
    };
    // Records of one batch may refer to each other.
    let hits = await findHits();
    while (await enter(hits)) hits = await findHits();

    const keyless = timely.filter((entry) => entry?.problem && entry.key === undefined);
    const erasedKeys = await erasedKeysIn(
      tx,
      keyless.map((entry) => entry?.text),
    );
    const naming = new Set(keyless.filter((entry) => erasedKeys.names(entry?.text ?? '', 'any')));

    const screened = timely.map((entry, index) => {
      const [rows, found] = [readings[index] as string[][], hits[index] as Hit[][]];
      const results = rows.map((row, reading) => screen.scrub(row, found[reading] ?? []));
      if (!entry || !(results.some(Boolean) || naming.has(entry))) return entry;
      discard(entry);
      if (!results.some(Boolean)) return found.flat().length > 0 ? entry : { ...entry, withheld: true };
      const left = scrubbedEntry(entry, results[0], layout, plan.mode === 'full');
      const isAnothers = results.every((result) => !result || result.action === 'detach');
      if (!isAnothers || (left && left.key !== entry.key)) return left;
      const forbidden = mentionsOf(layout, rows, found);
      const detach: Entry['detach'] = (reject) => detachReject(layout.table, reject, forbidden);
      return { ...(left ?? { ...entry, withheld: true }), detach };
    });

    // A withheld reject still protects its key, but must not bring a new one: that may be any of its fields.
    const protecting = screened.filter(
      (entry) => entry?.withheld && entry.problem && !entry.detach && entry.key !== undefined,
    ) as Entry[];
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

/** What a ragged record seems to refer to may be any of its fields, so its key is also taken by itself. */
function readingsOf(
  { claim, problem, key, text }: Entry,
  reader: RecordReader,
  layout: RowLayout,
): string[][] {
  if (claim?.row !== undefined) return [claim.row.split('\t')];
  const rows = reader.keysIn(text, key);
  return problem?.code === 'FIELD_COUNT' && key !== undefined ? [fieldsOfKey(layout, key), ...rows] : rows;
}

function mentionsOf(layout: RowLayout, rows: readonly string[][], hits: readonly Hit[][]): Map<string, Hit> {
  const mentions = rows.flatMap((row, index) =>
    (hits[index] ?? []).map((hit) => {
      const key = layout.keyOf(row, layout.positionsOf(hit.link?.columns ?? layout.table.key));
      return [mentionOf(hit.erased.table, key), hit] as const;
    }),
  );
  return new Map(mentions);
}

/** Sources of rows with their own validity keep delivering those that have expired here. */
function withinHorizon(entry: Entry, { business }: Horizon, { ownValidity }: RowLayout): Entry | undefined {
  const { claim } = entry;
  if (ownValidity) return claim && claim.to <= business ? undefined : entry;
  return claim && claim.from < business ? { ...entry, claim: undefined, problem: behindHorizon } : entry;
}

/** Its fingerprint would be a hash of personal data, and would let later loads stage its text unseen. */
function scrubbedEntry(
  entry: Entry,
  result: Scrubbed | undefined,
  layout: RowLayout,
  isFull: boolean,
): Entry | undefined {
  const { key, claim } = entry;
  if (key === undefined) return undefined;
  const withheld = { ...entry, withheld: true, fingerprint: unmatchable };
  if (!result) return withheld;
  if (result.action === 'delete') {
    // The key may have been somebody else's until now. A full delivery ends that row by leaving it out.
    if (isFull || !claim || (isSubject(result.erased) && result.erased.table === layout.table.name))
      return undefined;
    const ending = { ...absence(claim, claim.date), sequence: claim.sequence };
    return { ...withheld, suppressed: true, key: layout.keyOf(result.fields), claim: ending };
  }
  const scrubbed = claim?.row === undefined ? claim : { ...claim, row: result.fields.join('\t') };
  return { ...withheld, key: layout.keyOf(result.fields), claim: scrubbed };
}
