import { compareText, type Transaction, timestampToIso } from '@red/core';
import type { Reject, StoredTable } from '@red/historisation';
import {
  keyDomainOf,
  mentionOf,
  parentKeyReader,
  RowLayout,
  RowShape,
  readHistories,
  showReject,
  storageOf,
  storedDomains,
} from '@red/historisation/lifecycle';
import { lookupEncodedKeys } from '@red/surrogate-keys';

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

/** A key may have passed from one person to another, so each row is tested. The other's must not be given out. */
export async function exportTable(
  tx: Transaction,
  table: StoredTable,
  isRoot: boolean,
  bsks: readonly number[],
  owned: ReadonlyMap<string, ReadonlySet<number>>,
  names: ReadonlyMap<string, readonly string[]>,
): Promise<TableExport> {
  const [layout, shape, stores] = [
    new RowLayout(table),
    new RowShape(table, table),
    storageOf(tx).table(table),
  ];
  const isOwned = (bsk: number): boolean => owned.get(table.name)?.has(bsk) ?? false;
  const stored = [];
  for (const domain of storedDomains(layout)) {
    for (const [bsk, { versions, evidence }] of await readHistories(layout, stores, domain, bsks)) {
      for (const item of versions) stored.push({ ...item, bsk, domain, part: 'versions' as const });
      for (const { row, ...item } of evidence)
        if (row) stored.push({ ...item, row, bsk, domain, part: 'statements' as const });
    }
  }

  const own = new Set(isRoot ? stored : []);
  const references = isRoot ? [] : table.references.filter((reference) => owned.has(reference.table));
  for (const reference of references) {
    const parentKeyOf = parentKeyReader(layout, reference);
    const parents = await lookupEncodedKeys(
      tx,
      keyDomainOf(reference.table),
      stored.map(({ row }) => parentKeyOf(row.split('\t')) ?? '\\N'),
    );
    for (const [index, item] of stored.entries())
      if (owned.get(reference.table)?.has(parents[index] ?? 0)) own.add(item);
  }
  // A row that names no parent is the owner's of its key.
  const readers = references.map((reference) => parentKeyReader(layout, reference));
  for (const item of stored)
    if (isOwned(item.bsk) && readers.every((parentKeyOf) => parentKeyOf(item.row.split('\t')) === undefined))
      own.add(item);
  const shared = new Set(stored.filter((item) => !own.has(item)).map(({ bsk }) => bsk));
  const whole = bsks.filter((bsk) => isOwned(bsk) && !shared.has(bsk));

  const dated = (part: 'versions' | 'statements'): Dated[] =>
    [...own]
      .filter((item) => item.part === part)
      .sort((a, b) => a.bsk - b.bsk || compareText(a.knownFrom, b.knownFrom) || compareText(a.from, b.from))
      .map((item) => ({
        row: shape.row(item.row),
        domain: item.domain,
        from: layout.time.show(item.from),
        to: layout.time.show(item.to),
        knownFrom: timestampToIso(item.knownFrom),
        knownTo: timestampToIso(item.knownTo),
        run: item.openedRun,
      }));

  const mentions = references.flatMap(({ table }) =>
    (names.get(table) ?? []).map((name) => mentionOf(table, name)),
  );
  const found = await stores.disposal.rejectsOf(whole, mentions);
  // What a ragged record seems to mention may be any of its fields, so that alone does not make it this person's.
  const isOwn = ({ bsk, code, mentions: held }: (typeof found)[number]): boolean =>
    code === 'FIELD_COUNT'
      ? whole.includes(bsk ?? 0)
      : isRoot || held.length === 0 || held.some((each) => mentions.includes(each));
  const staged = await stores.disposal.stagedOf(whole);
  const others = new Set(found.filter((reject) => !isOwn(reject)).map(({ run, line }) => `${run} ${line}`));
  return {
    versions: dated('versions'),
    statements: dated('statements'),
    rejects: found.filter(isOwn).map((reject) => showReject(reject, layout.time)),
    staged: staged
      .filter(({ run, line }) => !others.has(`${run} ${line}`))
      .map(({ run, line, record }) => ({ run, line, record })),
  };
}
