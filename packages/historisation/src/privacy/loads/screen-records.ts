import type { Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import type { NewReject, ParsedRecord, Problem, ReadKeys } from '../../delivery/parsed-record.js';
import { isSubject } from '../../model/privacy/ledger-entries.js';
import { mentionOf } from '../../model/privacy/mentions.js';
import { timeOfRecord, unknownTime } from '../../model/privacy/ownership-periods.js';
import { type LedgerMatch, type Scrubbed, showsOwnership } from '../../model/privacy/scrub-row.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import type { Horizon, TableState } from '../../model/records/privacy-records.js';
import type { ControlRecord, Reading } from '../../model/records/records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { absence } from '../../model/timeline/key-history.js';
import { detachReject } from '../erasure/detach-reject.js';
import { LedgerMatcher } from '../matching/ledger-matcher.js';
import { addIncomingKeys } from '../recheck/add-incoming-keys.js';

/** For each record, what may be loaded of it: the record, a scrubbed copy, or nothing where it is suppressed. */
type Screened = (ParsedRecord | undefined)[];
export type RecordScreen = (records: readonly ParsedRecord[]) => Promise<Screened>;

export interface ScreenOptions {
  readonly delivery: Pick<ControlRecord, 'mode' | 'domain' | 'date'> &
    Pick<Reading, 'dateColumn' | 'deleted'>;
  /** An incremental source is read again from its beginning. */
  readonly isRereading: boolean;
  readonly readKeys: ReadKeys;
  /** Hears of each record that holds an erased person's data, and so must leave no trace. */
  onErased(record: ParsedRecord): void;
}

const behindHorizon: Problem = { code: 'BEHIND_HORIZON', reason: 'is dated before what retention keeps' };

/** Gives nothing unless retention has removed part of the table's past, or its rows can hold an erased key. */
export async function openRecordScreen(
  tx: Transaction,
  layout: RowLayout,
  state: TableState,
  options: ScreenOptions,
): Promise<RecordScreen | undefined> {
  // A source that is read again still has rows that are older than the history here, and they are no mistake.
  const horizon = options.isRereading && !layout.ownValidity ? undefined : state.horizon;
  const erasure = await LedgerMatcher.open(tx, layout, state.erasedTables);
  if (!erasure && !horizon) return undefined;
  return async (records) => {
    const kept = records.map((record) => (horizon ? withinHorizon(record, horizon, layout) : record));
    return erasure ? withoutUnknownKeys(erasure, await withoutErased(erasure, kept, options)) : kept;
  };
}

/** A source of rows with their own validity keeps delivering the rows that have expired here, so those are no rejects. */
function withinHorizon(
  record: ParsedRecord,
  { business }: Horizon,
  { ownValidity }: RowLayout,
): ParsedRecord | undefined {
  const { incoming } = record;
  if (ownValidity) return incoming && incoming.to <= business ? undefined : record;
  return incoming && incoming.from < business
    ? { ...record, incoming: undefined, problem: behindHorizon }
    : record;
}

async function withoutErased(
  erasure: LedgerMatcher,
  records: Screened,
  { delivery, readKeys, onErased }: ScreenOptions,
): Promise<Screened> {
  const { tx, layout } = erasure;
  const rowsOfRecords = records.map((record) => (record ? possibleRows(record, readKeys, layout) : []));
  const matchesOfRecords = await findMatches(erasure, records, rowsOfRecords, delivery);
  // A reject without a readable key can still have an erased key somewhere in its text.
  const keyless = records.filter((record) => record?.problem && record.key === undefined);
  const texts = keyless.map((record) => record?.text);
  const erasedKeys = await erasedKeysIn(tx, texts);
  const namingErased = new Set(keyless.filter((record) => erasedKeys.names(record?.text ?? '', 'any')));

  return records.map((record, index) => {
    const [rows, matches] = [rowsOfRecords[index] as string[][], matchesOfRecords[index] as LedgerMatch[][]];
    const results = rows.map((row, place) => erasure.scrub(row, matches[place] ?? []));
    if (!record || !(results.some(Boolean) || namingErased.has(record))) return record;
    onErased(record);
    if (!results.some(Boolean)) return matches.flat().length > 0 ? record : { ...record, withheld: true };
    const scrubbed = scrubbedRecord(record, results[0], layout, delivery.mode === 'full');
    const isOtherPersons = results.every((result) => !result || result.action === 'detach');
    if (!isOtherPersons || (scrubbed && scrubbed.key !== record.key)) return scrubbed;
    const forbidden = matchesByMention(layout, rows, matches);
    const detach: ParsedRecord['detach'] = (reject) => detachReject(layout.table, reject, forbidden);
    return { ...(scrubbed ?? { ...record, withheld: true }), detach };
  });
}

/** Finds the erased keys in each row of each record. A new child of an erased person enters the ledger on the way. */
async function findMatches(
  erasure: LedgerMatcher,
  records: Screened,
  rowsOfRecords: readonly string[][][],
  delivery: ScreenOptions['delivery'],
): Promise<LedgerMatch[][][]> {
  const { layout } = erasure;
  const dated = rowsOfRecords.flatMap((rows, index) => {
    const when = records[index]?.incoming?.from ?? timeOfRecord(layout, delivery);
    return rows.map((fields) => ({ fields, when }));
  });
  // Records of one batch may refer to each other, so it looks again until the ledger stays as it is.
  for (;;) {
    const found = (await erasure.matchRows(dated)).values();
    const matchesOfRecords = rowsOfRecords.map((rows) => rows.map(() => found.next().value ?? []));
    const incomingRows = records.flatMap((record, index) => {
      const [fields = [], matches = []] = [rowsOfRecords[index]?.[0], matchesOfRecords[index]?.[0]];
      const isOwned = matches.some((match) => showsOwnership(layout.table.name, match));
      if (!isOwned || record?.key === undefined || !record.incoming) return [];
      const start = { domain: delivery.domain, from: record.incoming.from };
      return { key: record.key, fields, matches, start };
    });
    if (!(await addIncomingKeys(erasure, incomingRows))) return matchesOfRecords;
  }
}

/** A withheld reject still keeps its key from being ended. But it must not bring a new key, which may be any of its fields. */
async function withoutUnknownKeys({ tx, layout }: LedgerMatcher, records: Screened): Promise<Screened> {
  const withheld = records.filter(
    (record) => record?.withheld && record.problem && !record.detach && record.key !== undefined,
  );
  if (withheld.length === 0) return records;
  const keys = withheld.map((record) => record?.key as string);
  const bsks = await lookupEncodedKeys(tx, keyDomainOf(layout.table.name), keys);
  const unknown = new Set(withheld.filter((_, index) => bsks[index] === undefined));
  return records.map((record) => (unknown.has(record) ? undefined : record));
}

/** In a record with the wrong number of fields, what looks like a reference may be any field. So its key is also tried alone. */
function possibleRows(record: ParsedRecord, readKeys: ReadKeys, layout: RowLayout): string[][] {
  const { incoming, problem, key } = record;
  // A flagged record is kept as it came, so it may name a key that its row lacks.
  if (incoming?.row !== undefined)
    return [incoming.row.split('\t'), ...(record.flags ? readKeys(record) : [])];
  const rows = readKeys(record);
  return problem?.code === 'FIELD_COUNT' && key !== undefined ? [fieldsOfKey(layout, key), ...rows] : rows;
}

function matchesByMention(
  layout: RowLayout,
  rows: readonly string[][],
  matches: readonly LedgerMatch[][],
): Map<string, LedgerMatch> {
  const mentions = rows.flatMap((row, index) =>
    (matches[index] ?? []).map((match) => {
      const key = layout.keyOf(row, layout.positionsOf(match.link?.columns ?? layout.table.key));
      return [mentionOf(match.erased.table, key), match] as const;
    }),
  );
  return new Map(mentions);
}

function scrubbedRecord(
  record: ParsedRecord,
  result: Scrubbed | undefined,
  layout: RowLayout,
  isFull: boolean,
): ParsedRecord | undefined {
  const { key, incoming } = record;
  if (key === undefined) return undefined;
  const withheld = { ...record, withheld: true };
  if (!result) return withheld;
  if (result.action === 'delete') {
    // Until now the key may have been another person's, whose row must end. A full delivery ends it by leaving it out.
    if (isFull || !incoming || (isSubject(result.erased) && result.erased.table === layout.table.name))
      return undefined;
    const ending = { ...absence(incoming, incoming.date), sequence: incoming.sequence };
    return { ...withheld, suppressed: true, key: layout.keyOf(result.fields), incoming: ending };
  }
  const scrubbed = incoming?.row === undefined ? incoming : { ...incoming, row: result.fields.join('\t') };
  return { ...withheld, key: layout.keyOf(result.fields), incoming: scrubbed };
}

/** A held load's rejects are stored after its rollback. This leaves out those of people who were erased in between. */
export async function screenRejects(
  tx: Transaction,
  layout: RowLayout,
  { erasedTables }: TableState,
  rejects: readonly NewReject[],
): Promise<readonly NewReject[]> {
  const screen = await LedgerMatcher.open(tx, layout, erasedTables);
  if (!screen) return rejects;
  const dated = rejects.map(({ key, mentions }) => ({
    fields: fieldsOfKey(layout, key ?? '\\N'),
    mentions,
    when: unknownTime,
  }));
  const [matches, mentioned] = [await screen.matchRows(dated), await screen.matchMentions(dated)];
  return rejects.filter(
    (_, index) => !screen.scrub(dated[index]?.fields ?? [], matches[index] ?? []) && !mentioned[index]?.size,
  );
}
