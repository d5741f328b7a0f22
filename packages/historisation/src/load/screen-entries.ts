import type { Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import { type Hit, isSubject, type Scrubbed } from '../model/privacy/scrub-row.js';
import { fieldsOfKey, mentionOf } from '../model/privacy/subject-links.js';
import type { Horizon, TableState } from '../model/records/privacy-records.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { keyDomainOf } from '../model/table/stored-table.js';
import { absence } from '../model/timeline/key-history.js';
import { makesDependant } from '../privacy/erasure/dependant-lines.js';
import { detachReject } from '../privacy/erasure/detach-reject.js';
import { enterArrivals } from '../privacy/erasure/enter-arrivals.js';
import { ErasureScreen } from '../privacy/erasure/erasure-screen.js';
import { noteRun } from '../privacy/erasure/follow-up.js';
import { timeOfRecord } from '../privacy/erasure/judge-rejects.js';
import { unmatchable } from './fingerprints/fingerprint.js';
import type { Problem, RecordReader } from './parse/record-reader.js';
import type { LoadPlan } from './plan/load-plan.js';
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
      rows.map((fields) => ({ fields, when: timely[index]?.incoming?.from ?? timeOfRecord(layout, plan) })),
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
          !entry.incoming ||
          !hits.some((hit) => makesDependant(layout.table.name, hit))
        )
          return [];
        return { key: entry.key, fields, hits, start: { domain: plan.domain, from: entry.incoming.from } };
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
  { incoming, problem, key, text }: Entry,
  reader: RecordReader,
  layout: RowLayout,
): string[][] {
  if (incoming?.row !== undefined) return [incoming.row.split('\t')];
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
  const { incoming } = entry;
  if (ownValidity) return incoming && incoming.to <= business ? undefined : entry;
  return incoming && incoming.from < business
    ? { ...entry, incoming: undefined, problem: behindHorizon }
    : entry;
}

/** Its fingerprint would be a hash of personal data, and would let later loads stage its text unseen. */
function scrubbedEntry(
  entry: Entry,
  result: Scrubbed | undefined,
  layout: RowLayout,
  isFull: boolean,
): Entry | undefined {
  const { key, incoming } = entry;
  if (key === undefined) return undefined;
  const withheld = { ...entry, withheld: true, fingerprint: unmatchable };
  if (!result) return withheld;
  if (result.action === 'delete') {
    // The key may have been somebody else's until now. A full delivery ends that row by leaving it out.
    if (isFull || !incoming || (isSubject(result.erased) && result.erased.table === layout.table.name))
      return undefined;
    const ending = { ...absence(incoming, incoming.date), sequence: incoming.sequence };
    return { ...withheld, suppressed: true, key: layout.keyOf(result.fields), incoming: ending };
  }
  const scrubbed = incoming?.row === undefined ? incoming : { ...incoming, row: result.fields.join('\t') };
  return { ...withheld, key: layout.keyOf(result.fields), incoming: scrubbed };
}
