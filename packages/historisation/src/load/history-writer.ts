import type { KeyWriters } from '../history/key-writers.js';
import { linkRows } from '../history/link-rows.js';
import { standingFullRuns } from '../history/standing-full-runs.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { statementApplier } from '../model/timeline/apply-statements.js';
import { earliest } from '../model/timeline/intervals.js';
import {
  type IncomingStatement,
  noHistory,
  type Revision,
  type StatingRun,
  type Version,
  withArrivals,
} from '../model/timeline/key-history.js';
import { type LiveReading, liveStatements } from '../model/timeline/present-state.js';
import { byStart } from '../model/timeline/timeline.js';
import { type TouchedKeys, TouchedKeysBuilder } from '../model/timeline/touched-keys.js';
import type { KeyedRevision, TableStores } from '../store/stores.js';

export interface KeyStatements {
  readonly bsk: number;
  /** In order of time, and never empty. */
  readonly incomingStatements: readonly IncomingStatement[];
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
  readonly #touched: TouchedKeysBuilder;
  #arrivals: ReadonlyMap<number, string> | undefined;
  #applier: { readonly since: string; readonly apply: ReturnType<typeof statementApplier> } | undefined;

  constructor(context: WriterContext) {
    this.#context = context;
    this.#touched = new TouchedKeysBuilder(context.run.date, context.layout.openEnd);
  }

  /** `report` hears what each key's claims did, with the versions that were believed before. */
  async write<Item extends KeyStatements>(
    batch: readonly Item[],
    report: (item: Item, believed: readonly Version[], revision: Revision) => void,
  ): Promise<void> {
    if (batch.length === 0) return;
    const { layout, stores, keys, domain, run, isFirstRun, live } = this.#context;
    const firsts = batch.map(({ incomingStatements }) => incomingStatements[0] as IncomingStatement);
    const since = earliest(firsts.map(({ date }) => date));
    const bsks = batch.map(({ bsk }) => bsk);
    const reachesBack = !this.#applier || since < this.#applier.since;
    // In this order they take one round trip: nothing can be sent behind a COPY until it has started.
    const [fullRuns, arrivals, stated, versions] = isFirstRun
      ? []
      : await Promise.all([
          reachesBack ? standingFullRuns(stores, layout.time, domain, since) : undefined,
          run.arrival ? (this.#arrivals ?? stores.control.arrivals(domain)) : undefined,
          stores.history.storedStatements(domain, bsks, since),
          stores.history.versions(domain, bsks, earliest(firsts.map(({ from }) => from))),
        ]);
    this.#arrivals = arrivals;
    const storedStatements = stated && arrivals ? withArrivals(stated, arrivals) : stated;
    if (!this.#applier || since < this.#applier.since)
      this.#applier = { since, apply: statementApplier(run, fullRuns ?? [], layout) };

    const revisions: KeyedRevision[] = [];
    for (const item of batch) {
      const { bsk, incomingStatements } = item;
      const history = versions
        ? {
            versions: versions.get(bsk)?.sort(byStart) ?? [],
            storedStatements: storedStatements?.get(bsk) ?? [],
          }
        : noHistory;
      const revision = this.#applier.apply(
        history,
        live ? liveStatements(incomingStatements, history, live, layout) : incomingStatements,
      );
      if (this.#touched.add(bsk, revision)) revisions.push({ bsk, revision });
      report(item, history.versions, revision);
    }

    if (layout.table.references.length > 0) await linkRows(layout, stores, keys, newRows(revisions, run.id));
    stores.history.revise(domain, run, revisions);
  }

  touched(): TouchedKeys {
    return this.#touched.build();
  }
}

/** Evidence counts too: a reversal can bring it into view. */
function newRows(revisions: readonly KeyedRevision[], run: number): Map<number, string[]> {
  const rows = new Map<number, string[]>();
  for (const { bsk, revision } of revisions) {
    const stated = [
      ...revision.opened.filter(({ statedRun }) => statedRun === run),
      ...revision.storedStatements,
    ];
    const own = stated.flatMap(({ row }) => row ?? []);
    if (own.length > 0) rows.set(bsk, own);
  }
  return rows;
}
