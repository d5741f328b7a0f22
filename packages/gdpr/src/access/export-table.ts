import { compareText, timestampToIso } from '@red/core/internal';
import type { Reject } from '@red/historisation';
import {
  allTime,
  type MatchedKey,
  matchKeys,
  matchRejects,
  mentionOf,
  type RowLayout,
  RowShape,
  rowsWithPlaces,
  showReject,
  storageOf,
  unknownTime,
} from '@red/historisation/internal';
import type { SubjectTable } from './find-subject-tables.js';

export type Row = Record<string, unknown>;

interface Dated {
  readonly row: Row;
  readonly domain: string;
  readonly from: string;
  readonly to: string;
  readonly knownFrom: string;
  readonly knownTo: string;
  readonly run: number;
}

export interface TableExport {
  /** On both time axes. */
  readonly versions: Dated[];
  /** Delivered rows that are kept beside the versions, and that those may never have shown. */
  readonly statements: Dated[];
  readonly rejects: Reject[];
  readonly staged: { run: number; line: number; record: string }[];
}

const placeOf = ({ run, line }: { run: number; line: number }): string => `${run} ${line}`;

/** `names` has, by table, those of the keys that may be the subject's. Another person's rows must not be given out. */
export async function exportTable(
  { matcher, keys: bsks }: SubjectTable,
  root: string,
  names: ReadonlyMap<string, readonly string[]>,
): Promise<TableExport> {
  const { layout, ownership, links } = matcher;
  const stores = storageOf(ownership.tx).table(layout.table);
  const keys = await matchKeys(matcher, bsks);
  const whole = new Set<unknown>(
    keys.filter((key) => key.entriesAt(allTime).length > 0).map(({ bsk }) => bsk),
  );
  const mentions = links.flatMap(({ table }) =>
    (names.get(table) ?? []).map((name) => mentionOf(table, name)),
  );

  // The subject may have no number yet, if only such records have named it.
  const namesSubject = (record: { mentions?: readonly string[] | undefined }): boolean =>
    !!record.mentions?.some(
      (mention) => mention.startsWith(mentionOf(root, '')) && mentions.includes(mention),
    );

  // A ragged record may be a piece of another person's, or two people's run together.
  const matched = await matchRejects(
    matcher,
    keys,
    await stores.rejects.find({ about: { keys: bsks, mentions } }),
  );
  const rejects = matched
    .filter(
      ({ reject, mentioned, byKey }) =>
        reject.code !== 'FIELD_COUNT' && (byKey || mentioned.size > 0 || namesSubject(reject)),
    )
    .map(({ reject }) => reject);

  // A staged record is whose its row or reject is, else whom it names, else its key's.
  const isOwn = new Map<string, boolean>();
  for (const { histories, rowMatches } of keys)
    for (const place of [...histories.values()].flatMap(rowsWithPlaces))
      isOwn.set(placeOf(place), rowMatches.has(place.row));
  for (const { reject } of matched) isOwn.set(placeOf(reject), rejects.includes(reject));
  const found = [
    ...(await stores.staging.find({ keys: bsks })),
    ...(await stores.staging.find({ mentions })),
  ];
  const staged = [...new Map(found.map((record) => [placeOf(record), record])).values()];
  const mentioned = await matcher.matchMentions(staged.map((record) => ({ ...record, when: unknownTime })));
  const namesOwner = (mention: string): boolean =>
    links.some(({ table }) => mention.startsWith(mentionOf(table, '')));
  const ownStaged = staged.filter((record, index) =>
    record.mentions?.some(namesOwner)
      ? mentioned[index]?.size || namesSubject(record)
      : (isOwn.get(placeOf(record)) ?? whole.has(record.bsk)),
  );

  return {
    versions: datedRows(matcher.layout, keys, 'versions'),
    statements: datedRows(matcher.layout, keys, 'storedStatements'),
    rejects: rejects.map((reject) => showReject(reject, layout.time)),
    staged: ownStaged.map(({ run, line, record }) => ({ run, line, record })),
  };
}

function datedRows(
  { table, time }: RowLayout,
  keys: readonly MatchedKey[],
  part: 'versions' | 'storedStatements',
): Dated[] {
  const shape = new RowShape(table, table);
  return keys
    .flatMap(({ bsk, histories, rowMatches }) =>
      [...histories].flatMap(([domain, history]) =>
        history[part].flatMap(({ row, ...item }) =>
          row !== undefined && rowMatches.has(row) ? { ...item, row, bsk, domain } : [],
        ),
      ),
    )
    .sort((a, b) => a.bsk - b.bsk || compareText(a.knownFrom, b.knownFrom) || compareText(a.from, b.from))
    .map((item) => ({
      row: shape.row(item.row),
      domain: item.domain,
      from: time.show(item.from),
      to: time.show(item.to),
      knownFrom: timestampToIso(item.knownFrom),
      knownTo: timestampToIso(item.knownTo),
      run: item.openedRun,
    }));
}
