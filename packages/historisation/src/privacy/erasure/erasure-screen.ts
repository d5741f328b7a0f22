import type { Reference, Transaction } from '@red/core';
import { decodeField } from '@red/core/internal';
import {
  keyedDigest,
  requireSecret,
  type StoredSecret,
  storedErasureSecret,
} from '@red/surrogate-keys/internal';
import { parentKeyReader } from '../../history/link-rows.js';
import { groupBy } from '../../model/batches.js';
import type { When } from '../../model/privacy/ownership-periods.js';
import {
  applies,
  type Hit,
  isSameSubject,
  isSubject,
  type Scrubbed,
  scrubRow,
} from '../../model/privacy/scrub-row.js';
import type { SubjectLink } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { storageOf } from '../../store/storage-of.js';
import { linesOfKeys } from './lines-of-keys.js';
import { type DatedRow, Ownership } from './ownership.js';

export async function digester(tx: Transaction): Promise<(text: string) => string> {
  const secret = requireSecret(tx.db, (await storedErasureSecret(tx)) as StoredSecret);
  return (text) => keyedDigest(secret, text);
}

/** Sets one table's rows against the ledger. Erasure and later loads both use it, and so agree on every row. */
export class ErasureScreen {
  readonly ownership: Ownership;
  readonly layout: RowLayout;
  /** Those through which a row can be an erased subject's. */
  readonly links: readonly SubjectLink[];
  readonly digestOf: (text: string) => string;

  constructor(
    ownership: Ownership,
    layout: RowLayout,
    links: readonly SubjectLink[],
    digestOf: (text: string) => string,
  ) {
    this.ownership = ownership;
    this.layout = layout;
    this.links = links;
    this.digestOf = digestOf;
  }

  /** Nothing where no erased key can be in the table's rows. Without the secret it refuses. */
  static async open(
    tx: Transaction,
    layout: RowLayout,
    erasedTables: readonly string[],
  ): Promise<ErasureScreen | undefined> {
    if (erasedTables.length === 0) return undefined;
    const { catalog, ledger } = storageOf(tx);
    const { name, references } = layout.table;
    const ownership = new Ownership(
      tx,
      references.length > 0 ? await catalog.definitions() : [],
      ledger,
      'take',
    );
    const links = ownership.linksOf(layout, erasedTables);
    if (links.length === 0 && !erasedTables.includes(name)) return undefined;
    return new ErasureScreen(ownership, layout, links, await digester(tx));
  }

  /** The references that lead to the subjects of this line's erasure. */
  owningReferences({ erasure }: ErasedKey): Reference[] {
    return this.layout.table.references.filter(({ table }) => this.ownership.leadsTo(table, erasure.table));
  }

  /**
   * Whether a row takes its key's line: `yes` if it is the subject's by its links, `no` if it names only other
   * parents. Where it names none, that goes `by time`.
   */
  takesLine(line: ErasedKey, fields: readonly string[], linked: readonly Hit[]): 'yes' | 'no' | 'by time' {
    if (isSubject(line) || linked.some(({ erased }) => isSameSubject(erased, line))) return 'yes';
    const names = (reference: Reference): boolean =>
      parentKeyReader(this.layout, reference)(fields) !== undefined;
    return this.owningReferences(line).some(names) ? 'no' : 'by time';
  }

  /** The erased keys that each of these rows holds: its own first, then those that it refers to. */
  async hits(rows: readonly DatedRow[]): Promise<Hit[][]> {
    const { ownership, layout } = this;
    const linked = await ownership.timely(layout, rows, await ownership.listed(layout, this.links, rows));
    const keys = rows.map(({ fields }) => layout.keyOf(fields));
    const lines = await linesOfKeys(ownership.tx, ownership.ledger, layout.table.name, keys);
    if (lines.size === 0) return linked;
    const taking = (answer: 'yes' | 'by time'): Hit[][] =>
      rows.map(({ fields }, index) =>
        (lines.get(keys[index] as string) ?? [])
          .filter((line) => this.takesLine(line, fields, linked[index] ?? []) === answer)
          .map((erased) => ({ erased })),
      );
    const byTime = await ownership.timely(layout, rows, taking('by time'));
    return taking('yes').map((own, index) => own.concat(byTime[index] ?? [], linked[index] ?? []));
  }

  scrub(fields: readonly string[], hits: readonly Hit[]): Scrubbed | undefined {
    return hits.length > 0 ? scrubRow(this.layout, fields, hits, this.digestOf) : undefined;
  }

  /** For each of these rejected or staged records, those of its mentions that make it a subject's. */
  async mentioned(
    records: readonly { readonly mentions?: readonly string[] | undefined; readonly when: When }[],
  ): Promise<Map<string, Hit>[]> {
    const { ownership, layout } = this;
    const listed = new Map<string, (Hit & { mention: string })[]>();
    const all = records.flatMap(({ mentions }) => mentions ?? []);
    for (const [field, ofTable] of groupBy(all, (mention) => mention.split('\t', 1)[0] as string)) {
      const table = decodeField(field) as string;
      const link = this.links.find((each) => each.table === table);
      if (!link && table !== layout.table.name) continue;
      const keys = ofTable.map((mention) => mention.slice(field.length + 1));
      for (const [key, lines] of await linesOfKeys(ownership.tx, ownership.ledger, table, keys)) {
        const mention = `${field}\t${key}`;
        listed.set(
          mention,
          lines.map((erased) => ({ erased, link, mention })).filter((hit) => applies(layout.table.name, hit)),
        );
      }
    }
    const found = records.map(({ mentions }) =>
      (mentions ?? []).flatMap((mention) => listed.get(mention) ?? []),
    );
    const timely = await ownership.timely(layout, records, found);
    return found.map(
      (hits, index) =>
        new Map(hits.filter((hit) => timely[index]?.includes(hit)).map((hit) => [hit.mention, hit])),
    );
  }
}
