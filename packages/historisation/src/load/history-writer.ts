import type { RowLayout } from '../definition/row-layout.js';
import { linkRows } from '../references/link-rows.js';
import type { KeyedRevision, TableStores } from '../storage/stores.js';
import { claimApplier } from '../timeline/apply-claims.js';
import { type Footprint, FootprintBuilder } from '../timeline/footprint.js';
import { earliest } from '../timeline/intervals.js';
import {
  type Claim,
  noHistory,
  type Revision,
  type StatingRun,
  type Version,
  withArrivals,
} from '../timeline/key-history.js';
import { type LiveReading, liveClaims } from '../timeline/present-state.js';
import { byStart } from '../timeline/timeline.js';
import type { KeyWriters } from './key-writers.js';
import { standingFullRuns } from './standing-full-runs.js';

export interface KeyClaims {
  readonly bsk: number;
  /** In order of time, and never empty. */
  readonly claims: readonly Claim[];
}

export interface WriterContext {
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly keys: KeyWriters;
  readonly domain: string;
  readonly run: StatingRun;
  /** The table has no history and no indexes yet. */
  readonly isFirstRun: boolean;
  /** Set for a delta from an incremental source. */
  readonly live?: LiveReading | undefined;
}

/** Applies a run's claims to stored history, a batch of keys at a time. */
export class HistoryWriter {
  readonly #context: WriterContext;
  readonly #footprint: FootprintBuilder;
  #arrivals: ReadonlyMap<number, string> | undefined;
  #applier: { readonly since: string; readonly apply: ReturnType<typeof claimApplier> } | undefined;

  constructor(context: WriterContext) {
    this.#context = context;
    this.#footprint = new FootprintBuilder(context.run.date, context.layout.openEnd);
  }

  /** `report` hears what each key's claims did, with the versions that were believed before. */
  async write<Item extends KeyClaims>(
    batch: readonly Item[],
    report: (item: Item, believed: readonly Version[], revision: Revision) => void,
  ): Promise<void> {
    if (batch.length === 0) return;
    const { layout, stores, keys, domain, run, isFirstRun, live } = this.#context;
    const firsts = batch.map(({ claims }) => claims[0] as Claim);
    const since = earliest(firsts.map(({ date }) => date));
    const bsks = batch.map(({ bsk }) => bsk);
    const reachesBack = !this.#applier || since < this.#applier.since;
    // In this order they take one round trip: nothing can be sent behind a COPY until it has started.
    const [fullRuns, arrivals, stated, versions] = isFirstRun
      ? []
      : await Promise.all([
          reachesBack ? standingFullRuns(stores, layout.time, domain, since) : undefined,
          run.arrival ? (this.#arrivals ?? stores.control.arrivals(domain)) : undefined,
          stores.history.evidence(domain, bsks, since),
          stores.history.versions(domain, bsks, earliest(firsts.map(({ from }) => from))),
        ]);
    this.#arrivals = arrivals;
    const evidence = stated && arrivals ? withArrivals(stated, arrivals) : stated;
    if (!this.#applier || since < this.#applier.since)
      this.#applier = { since, apply: claimApplier(run, fullRuns ?? [], layout) };

    const revisions: KeyedRevision[] = [];
    for (const item of batch) {
      const { bsk, claims } = item;
      const history = versions
        ? { versions: versions.get(bsk)?.sort(byStart) ?? [], evidence: evidence?.get(bsk) ?? [] }
        : noHistory;
      const revision = this.#applier.apply(
        history,
        live ? liveClaims(claims, history, live, layout) : claims,
      );
      if (this.#footprint.add(bsk, revision)) revisions.push({ bsk, revision });
      report(item, history.versions, revision);
    }

    if (layout.table.references.length > 0) await linkRows(layout, stores, keys, newRows(revisions, run.id));
    stores.history.revise(domain, run, revisions);
  }

  footprint(): Footprint {
    return this.#footprint.build();
  }
}

/** Evidence counts too: a reversal can bring it into view. */
function newRows(revisions: readonly KeyedRevision[], run: number): Map<number, string[]> {
  const rows = new Map<number, string[]>();
  for (const { bsk, revision } of revisions) {
    const stated = [...revision.opened.filter(({ statedRun }) => statedRun === run), ...revision.evidence];
    const own = stated.flatMap(({ row }) => row ?? []);
    if (own.length > 0) rows.set(bsk, own);
  }
  return rows;
}
