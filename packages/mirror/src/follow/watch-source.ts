import { setTimeout } from 'node:timers/promises';
import { RedError } from '@red/core';
import { tableSummaries } from '@red/historisation/internal';
import type { Health } from '../model/mirror-record.js';
import { needsSnapshot } from '../model/plan-tables.js';
import type { Position } from '../model/position.js';
import { sizes } from '../model/sizes.js';
import { unpublish } from '../source/publication.js';
import { readSourceTables } from '../source/read-source-tables.js';
import { readSlot } from '../source/slot.js';
import { readWalEnd, type WalEnd } from '../source/transactions.js';
import { type MirrorRun, save } from './mirror-run.js';

/** Looks at the source beside the mirror's main work, also during a long snapshot or load. */
export class SourceWatcher {
  /** Set once the catalogue differs from what the mirror knows: the end of the WAL at that time. */
  changedAt: Position | undefined;
  /** No transaction with a lower id is open in the source. */
  oldestOpen = 0n;
  /** Why it could not go on. */
  error: unknown;
  readonly #stopping = new AbortController();
  readonly #ended: Promise<void>;
  /** The oldest end of the WAL that the mirror has not reached yet. */
  #goal: WalEnd | undefined;
  /** The source's time up to which history is known to be complete. */
  #completeAt: number | undefined;
  /** The source's time since which a snapshot has been due. */
  #dueSince: number | undefined;
  #health: Pick<Health, 'lagSeconds' | 'slot'>;

  constructor(private readonly run: MirrorRun) {
    const { health } = run.record;
    this.#health = {
      lagSeconds: health ? health.lagSeconds + (Date.now() - health.at) / 1000 : 0,
      slot: health?.slot,
    };
    this.#ended = this.#watch().catch((error: unknown) => {
      this.error = error;
    });
  }

  /** Stores the last health. A failure to do so must not hide why the mirror stops. */
  async stop(outcome: 'caught up' | 'stopped' | { readonly error: unknown }): Promise<void> {
    this.#stopping.abort();
    await this.#ended;
    if (outcome === 'caught up') await this.#measureSlot().catch(() => {});
    const failure = typeof outcome === 'object' && outcome.error;
    const error = failure instanceof RedError ? { code: failure.code, message: failure.message } : undefined;
    const lagSeconds = outcome === 'caught up' ? 0 : this.#health.lagSeconds;
    await save(this.run, {
      health: { ...this.#health, lagSeconds, at: Date.now(), isRunning: false, error },
    }).catch(() => {});
  }

  async #watch(): Promise<void> {
    const { signal } = this.#stopping;
    for (let beatAt = Number.NEGATIVE_INFINITY; !signal.aborted; ) {
      const start = performance.now();
      const end = await readWalEnd(this.run.control);
      this.oldestOpen = end.oldestOpen;
      this.#measureLag(end);
      await this.#checkCatalogue(end);
      // With thousands of tables, reading the catalogue must not keep the source busy.
      const pause = Math.max(
        sizes.catalogueInterval,
        Math.min(20 * (performance.now() - start), 4 * sizes.heartbeatInterval),
      );
      if (start - beatAt >= sizes.heartbeatInterval) {
        beatAt = start;
        await this.#measureSlot();
        await save(this.run, { health: { ...this.#health, at: Date.now(), isRunning: true } });
        await this.#checkDefinitions(end);
      }
      await setTimeout(pause, undefined, { signal }).catch(() => {});
    }
  }

  #measureLag(end: WalEnd): void {
    const { reached = '', record } = this.run;
    const goal = this.#goal;
    const hasCaughtUp = goal !== undefined && reached >= goal.position;
    if (hasCaughtUp) this.#completeAt = goal.time;
    if (hasCaughtUp || !goal) this.#goal = end;
    this.#completeAt ??= end.time - this.#health.lagSeconds * 1e6;
    const completeAt = Math.max(this.#completeAt, record.time ?? 0);
    const isCurrent = hasCaughtUp && end.time - goal.time < 2000 * sizes.catalogueInterval;
    const since = Math.min(isCurrent ? end.time : completeAt, this.#dueSince ?? end.time);
    this.#health = { ...this.#health, lagSeconds: Math.max(0, end.time - since) / 1e6 };
  }

  async #measureSlot(): Promise<void> {
    const slot = await readSlot(this.run.control, this.run.record.setup.slot as string);
    this.#health = {
      ...this.#health,
      slot: slot && { walBytes: slot.walBytes, spareBytes: slot.spareBytes },
    };
  }

  async #checkCatalogue(end: WalEnd): Promise<void> {
    const { control, server, record } = this.run;
    const { setup } = record;
    const sources = await readSourceTables(control, server, setup);
    // The application cannot update a published table that has lost its key, so this does not wait for a backlog.
    const keyless = sources.filter(({ unfit, publishedAs }) => unfit && publishedAs !== undefined);
    if (setup.choices.publication === undefined)
      for (const table of keyless) await unpublish(control, setup.slot as string, table);
    if (this.run.record.setup !== setup) return;
    const isDue = needsSnapshot(setup.tables, sources);
    this.#dueSince = isDue ? (this.#dueSince ?? end.time) : undefined;
    if (isDue) this.changedAt ??= end.position;
  }

  /** Somebody may have changed or dropped a table in the warehouse, or reversed one of its runs. */
  async #checkDefinitions(end: WalEnd): Promise<void> {
    const { db, definitions, record } = this.run;
    const summaries = await tableSummaries(db);
    const differs = record.setup.tables.some(({ target }) => {
      const [used, now] = [definitions.get(target?.name ?? ''), summaries.get(target?.name ?? '')];
      return used && (now?.table.version !== used.stored.version || now.lastReversal !== target?.reversal);
    });
    if (differs && this.run.definitions === definitions) this.changedAt ??= end.position;
  }
}
