import type { Reference } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import type { NewReject } from '../../delivery/parsed-record.js';
import { groupBy, inBatches } from '../../model/batches.js';
import { sizes } from '../../model/sizes.js';
import { parentKeyReader } from '../../model/table/row-layout.js';
import {
  absence,
  covers,
  type IncomingStatement,
  type StoredStatement,
  type Version,
} from '../../model/timeline/key-history.js';
import { byStart } from '../../model/timeline/timeline.js';
import type { Target } from '../admit/open-targets.js';
import type { HistoryWriter } from '../apply/history-writer.js';
import type { KeyStatements } from '../classify/classify-records.js';
import type { MissingKeys } from '../finish/missing-keys.js';
import type { OpenLoad } from '../receive/open-load.js';
import { KeySet } from '../tally/key-set.js';
import type { Listing, ParentRecords } from './parent-records.js';

type Listings = ReadonlyMap<number, readonly Listing[]>;

/** A stored child, with the parents that it has ever had. */
interface Child {
  readonly bsk: number;
  readonly parents: readonly number[];
  readonly versions: readonly (Version & { readonly parent: number | undefined })[];
}

/** Deals with the stored children for which a delivery has no item. */
export class UnlistedChildren {
  private readonly reference: Reference;
  /** It has no items, and follows a full delivery that came late. */
  private readonly isFollowUp: boolean;

  constructor(
    private readonly parents: ParentRecords,
    private readonly load: OpenLoad,
    private readonly target: Target,
    private readonly history: HistoryWriter,
    private readonly delivered: KeySet,
  ) {
    this.reference = load.plan.parent?.reference as Reference;
    this.isFollowUp = !load.childRecords;
  }

  /** Call it before the missing keys are sought. It gives the number of rows that it has ended. */
  async settle(missing: MissingKeys, rejects: readonly NewReject[]): Promise<number> {
    const { plan, childRecords } = this.load;
    const endsAllMissing = plan.mode === 'full' || plan.endsMissing;
    if (!endsAllMissing) {
      // An item without a readable key may be any child of its parent.
      const unsure = rejects.flatMap(({ key, line }) =>
        key === undefined && childRecords ? childRecords.parentOf(line) : [],
      );
      return this.end(new Set([...(childRecords?.unlisted ?? []), ...unsure]));
    }
    await missing.keepUnchanged(await this.ofRejectedParents());
    return 0;
  }

  /** The children whose parent's record is rejected. A full delivery must not end them. */
  private async ofRejectedParents(): Promise<KeySet> {
    const { stores, run, isFirstRun } = this.target;
    const kept = new KeySet();
    for (const batch of inBatches(isFirstRun ? [] : this.parents.unacceptedKeys())) {
      const rejected = new Set<unknown>(batch);
      for (const { bsk, versions } of await this.read(
        await stores.links.referring(this.reference.name, batch),
      )) {
        const version = versions.find((each) => covers(each, run.date));
        if (!version || rejected.has(version.parent)) kept.add(bsk);
      }
    }
    return kept;
  }

  /**
   * For a delta: states the absence of each child that a delivered parent lacks, and gives the number of rows that this
   * ends. A child that has ended already gets the statement too, so that reversing the earlier run does not bring it back.
   */
  private async end(unlisted: ReadonlySet<number>): Promise<number> {
    const { layout, stores, signal } = this.target;
    let ended = 0;
    for (const batch of inBatches([...(await this.parents.listings(unlisted))], sizes.writeBatch)) {
      throwIfCancelled(signal);
      const own = new Map(batch);
      const later = await this.parents.laterListings(layout.table.name, own);
      // A delivered child can only be absent at another date of its parent.
      const withOtherDates = batch.flatMap(([bsk, listings]) =>
        listings.length > 1 || later.has(bsk) ? bsk : [],
      );
      const [all, dated] = await Promise.all(
        [this.isFollowUp ? [] : [...own.keys()], withOtherDates].map((parents) =>
          parents.length > 0 ? stores.links.referring(this.reference.name, parents) : [],
        ),
      );
      const keys = new Set([...(all ?? []).filter((bsk) => !this.delivered.has(bsk)), ...(dated ?? [])]);
      for (const part of inBatches([...keys]))
        ended += await this.endAmong(part, this.isFollowUp ? new Map() : own, later);
    }
    return ended;
  }

  private async endAmong(keys: readonly number[], own: Listings, later: Listings): Promise<number> {
    const { layout, stores, domain, run } = this.target;
    const stored = await stores.history.storedStatements(domain, keys, layout.time.beginning);
    const revised: KeyStatements[] = [];
    let ended = 0;
    for (const { bsk, parents, versions } of await this.read(keys)) {
      const statements = stored.get(bsk) ?? [];
      const written = statements.filter(({ openedRun }) => openedRun === run.id);
      // Its item was rejected, which says nothing about the row.
      if (this.delivered.has(bsk) && written.length === 0) continue;
      const absences = new Map<string, IncomingStatement>();
      for (const parent of parents) {
        const lacking = [
          ...(own.get(parent) ?? []).filter(({ date }) => !written.some(({ from }) => from === date)),
          // A delivery that comes late may bring a child which the later ones lacked when it was still unknown.
          ...(this.isFollowUp || this.delivered.has(bsk) ? (later.get(parent) ?? []) : []).filter(
            ({ date }) => !statements.some(({ from }) => from === date),
          ),
        ];
        for (const { date, sequence } of lacking) {
          const version = versions.find((each) => covers(each, date));
          if (version ? version.parent !== parent : parents.length > 1) continue;
          absences.set(date, { ...absence(layout.time.covered(date), date), sequence });
        }
      }
      if (absences.size === 0) continue;
      if (versions.some((version) => [...absences.keys()].some((date) => covers(version, date)))) ended++;
      revised.push({ bsk, statements: [...written.map(asIncoming), ...absences.values()].sort(byStart) });
    }
    const bsks = revised.map(({ bsk }) => bsk);
    if (bsks.length > 0) await this.history.replacing(bsks, () => this.history.writeStatements(revised));
    return ended;
  }

  private async read(keys: readonly number[]): Promise<Child[]> {
    if (keys.length === 0) return [];
    const { layout, stores, domain } = this.target;
    const { name, table } = this.reference;
    const links = (await stores.links.of(keys)).filter(({ reference }) => reference === name);
    const stored = await stores.history.versions(domain, keys, layout.time.beginning);
    const readKey = parentKeyReader(layout, this.reference);
    const keyOf = ({ row }: Version): string | undefined => readKey(row.split('\t'));
    const parentKeys = [...new Set([...stored.values()].flat().flatMap((version) => keyOf(version) ?? []))];
    const resolved = await this.target.keys.resolve(table, parentKeys);
    const parentByKey = new Map<unknown, number | undefined>(
      parentKeys.map((key, index) => [key, resolved[index]]),
    );
    return [...groupBy(links, ({ bsk }) => bsk)].map(([bsk, ofKey]) => ({
      bsk,
      parents: [...new Set(ofKey.map(({ parentBsk }) => parentBsk))],
      versions: (stored.get(bsk) ?? []).map((version) => ({
        ...version,
        parent: parentByKey.get(keyOf(version)),
      })),
    }));
  }
}

function asIncoming({
  kind,
  from,
  to,
  date,
  sequence,
  row,
  line,
  columns,
}: StoredStatement): IncomingStatement {
  return { kind, from, to, date, sequence, row, line, columns };
}
