import { isDeepStrictEqual } from 'node:util';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { readHistories, storedDomains } from '../../history/rewrite-histories.js';
import { groupBy } from '../../model/batches.js';
import { always, ever, type OthersPeriod, type When } from '../../model/privacy/ownership-periods.js';
import { type Hit, isSameSubject } from '../../model/privacy/scrub-row.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { Link } from '../../model/records/records.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { isBelieved, type KeyHistory } from '../../model/timeline/key-history.js';
import { storageOf } from '../../store/storage-of.js';
import { dependantLines, type HitRow } from './dependant-lines.js';
import type { ErasureScreen } from './erasure-screen.js';
import { type DatedRow, othersAmong } from './ownership.js';

/** All that is stored under a key, and whose it is. */
export interface JudgedKey {
  readonly bsk: number;
  /** In the key map, its natural key first. */
  readonly names: readonly string[];
  /** By domain. */
  readonly histories: ReadonlyMap<string, KeyHistory>;
  /** The rows that hold an erased key. A row that is stored for several times has the hits of all. */
  readonly rowHits: ReadonlyMap<string, readonly Hit[]>;
  /** The key by itself, unless only its digest is left. It has hits if it was never anybody else's. */
  readonly key: HitRow | undefined;
  /** Of the links that retention or a purge left without a row. */
  readonly linkHits: readonly Hit[];
  readonly lines: readonly ErasedKey[];
  /** The ledger has learnt something new of it. */
  readonly entered: boolean;
  linesAt(when: When): ErasedKey[];
}

interface StoredRow extends DatedRow, OthersPeriod {
  readonly bsk: number;
  readonly row: string;
  readonly believed: boolean;
}

type ListedRow = StoredRow & { readonly listed: readonly Hit[]; readonly hits: readonly Hit[] };

/** Reads these keys, and enters in the ledger those that have been a subject's. */
export async function judgeKeys(screen: ErasureScreen, keys: readonly number[]): Promise<JudgedKey[]> {
  const { layout, ownership } = screen;
  const { tx, ledger } = ownership;
  const stores = storageOf(tx).table(layout.table);
  const names = await keyNames(tx, keyDomainOf(layout.table.name)).of(keys);
  const stored = new Map<string, Map<number, KeyHistory>>();
  for (const domain of storedDomains(layout))
    stored.set(domain, await readHistories(layout, stores, domain, keys));

  const rows: StoredRow[] = [];
  for (const [domain, histories] of stored) {
    for (const [bsk, { versions, storedStatements }] of histories) {
      for (const item of [...versions, ...storedStatements]) {
        const { row, from, to } = item;
        const believed = !('kind' in item) && isBelieved(item);
        if (row !== undefined)
          rows.push({ bsk, domain, row, fields: row.split('\t'), from, to, when: from, believed });
      }
    }
  }
  for (const [bsk, [name]] of names) {
    if (name === undefined || isErasedName(name)) continue;
    const fields = fieldsOfKey(layout, name);
    rows.push({ bsk, domain: '', row: '', fields, ...layout.time.always, when: always, believed: false });
  }
  const listed = await ownership.listed(layout, screen.links, rows);
  const hits = await ownership.timely(layout, rows, listed);
  const rowsOf = groupBy(
    rows.map((row, index): ListedRow => ({ ...row, listed: listed[index] ?? [], hits: hits[index] ?? [] })),
    ({ bsk }) => bsk,
  );
  const links = groupBy(screen.links.length > 0 ? await stores.links.of(keys) : [], ({ bsk }) => bsk);
  const hitsOfLink = await linkHits(screen, [...links.values()].flat(), rowsOf);
  const lines = groupBy(await ledger.find(layout.table.name, keys), ({ bsk }) => bsk);

  const judged = keys.map((bsk) => ({
    bsk,
    names: names.get(bsk) ?? [],
    histories: new Map([...stored].map(([domain, histories]) => [domain, histories.get(bsk) as KeyHistory])),
    ...judgeKey(screen, bsk, rowsOf.get(bsk) ?? [], links.get(bsk) ?? [], hitsOfLink, lines.get(bsk) ?? []),
  }));
  ledger.add(judged.flatMap(({ entered, lines }) => (entered ? lines.filter(({ periods }) => periods) : [])));
  return judged;
}

interface LinkHits {
  readonly hits: readonly Hit[];
  /** A stored row shows it. */
  readonly shown: boolean;
}

async function linkHits(
  { links: subjectLinks, ownership, layout }: ErasureScreen,
  links: readonly Link[],
  rowsOf: ReadonlyMap<number, readonly ListedRow[]>,
): Promise<Map<Link, LinkHits>> {
  const found = new Map<Link, LinkHits>();
  for (const link of subjectLinks.filter(({ through }) => through.length === 0)) {
    const open: Link[] = [];
    for (const each of links.filter(({ reference }) => reference === link.reference)) {
      const isIt = (hit: Hit): boolean => hit.link === link && hit.erased.bsk === each.parentBsk;
      const row = rowsOf.get(each.bsk)?.find(({ when, listed }) => when !== always && listed.some(isIt));
      if (row) found.set(each, { hits: row.listed.filter(isIt), shown: true });
      else open.push(each);
    }
    const lines = groupBy(
      await ownership.ledger.find(
        link.table,
        open.map(({ parentBsk }) => parentBsk),
      ),
      ({ bsk }) => bsk,
    );
    const listed = open.map(({ parentBsk }) =>
      (lines.get(parentBsk) ?? []).map((erased) => ({ erased, link })),
    );
    const hits = await ownership.timely(
      layout,
      open.map(() => ({ when: ever })),
      listed,
    );
    for (const [index, each] of open.entries()) found.set(each, { hits: hits[index] ?? [], shown: false });
  }
  return found;
}

function judgeKey(
  screen: ErasureScreen,
  bsk: number,
  all: readonly ListedRow[],
  links: readonly Link[],
  hitsOfLink: ReadonlyMap<Link, LinkHits>,
  present: readonly ErasedKey[],
): Omit<JudgedKey, 'bsk' | 'names' | 'histories'> {
  const { layout, ownership } = screen;
  const keyRow = all.find(({ when }) => when === always);
  const rows = all.filter((row) => row !== keyRow);
  const left = links
    .map((link) => hitsOfLink.get(link))
    .flatMap((found) => (!found || found.shown ? [] : found.hits));
  // A link to a subject whose line is there may be one that this very erasure is about to remove.
  const undated = [...(rows.length === 0 ? (keyRow?.hits ?? []) : []), ...left].filter(
    ({ erased }) => !present.some((line) => isSameSubject(line, erased)),
  );
  const [name, scrubbed] = [keyRow?.fields, keyRow && screen.scrub(keyRow.fields, keyRow.hits)?.fields].map(
    (fields) => fields && layout.keyOf(fields),
  );
  const lines = dependantLines(screen, bsk, present, [
    ...rows.map((row) => ({ ...row, start: row })),
    { fields: keyRow?.fields ?? fieldsOfKey(layout, '\\N'), hits: undated },
  ]).map((line): ErasedKey => {
    if (!line.periods) return line;
    const { references } = line.periods;
    const shared = links.some(
      (link) =>
        references.includes(link.reference) &&
        !hitsOfLink.get(link)?.hits.some(({ erased }) => isSameSubject(erased, line)),
    );
    // A pseudonym may still hold the key of a second subject.
    const pseudonym = scrubbed && line.pseudonym === name ? scrubbed : line.pseudonym;
    return { ...line, pseudonym, periods: { ...line.periods, shared } };
  });

  const believed = rows.filter((row) => row.believed);
  const others = new Map(lines.map((line) => [line, othersAmong(layout, line, believed)]));
  const withOwn = ({ fields, hits, when }: ListedRow): Hit[] => [
    ...lines.flatMap((erased) => {
      const answer = screen.takesLine(erased, fields, hits);
      return answer === 'yes' || (answer === 'by time' && ownership.isTheirs(erased, others, layout, when))
        ? { erased }
        : [];
    }),
    ...hits,
  ];
  const rowHits = new Map<string, Hit[]>();
  for (const row of rows) {
    const [known, hits] = [rowHits.get(row.row) ?? [], withOwn(row)];
    if (hits.length > known.length) rowHits.set(row.row, hits);
  }
  return {
    rowHits,
    key: keyRow && { fields: keyRow.fields, hits: withOwn(keyRow) },
    linkHits: left,
    lines,
    entered: lines.some(
      ({ periods, pseudonym }, index) =>
        pseudonym !== present[index]?.pseudonym || !isDeepStrictEqual(periods, present[index]?.periods),
    ),
    linesAt: (when) => lines.filter((line) => ownership.isTheirs(line, others, layout, when)),
  };
}
