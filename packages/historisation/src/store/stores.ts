import type { Fragment } from '@red/core';
import type { StoredTable } from '../model/table/stored-table.js';
import type { Catalog } from './ports/catalog.js';
import type { CheckStore } from './ports/check-store.js';
import type { Clock } from './ports/clock.js';
import type { ControlStore } from './ports/control-store.js';
import type { EditedKeys } from './ports/edited-keys.js';
import type { FingerprintStore } from './ports/fingerprint-store.js';
import type { FusionStore } from './ports/fusion-store.js';
import type { HistoryStore } from './ports/history-store.js';
import type { LinkStore } from './ports/link-store.js';
import type { LedgerStore, RestrictionStore, RetentionStore } from './ports/privacy-stores.js';
import type { RejectStore } from './ports/reject-store.js';
import type { StagingStore } from './ports/staging-store.js';

// What historisation needs from storage, within one transaction. `memory/` and `postgres/` implement it.
//
// A method that returns nothing queues its write. Later calls see the write. If it fails, so do they and the commit.

/** The stores of one table. */
export interface TableStores {
  readonly history: HistoryStore;
  readonly checks: CheckStore;
  readonly control: ControlStore;
  readonly staging: StagingStore;
  readonly rejects: RejectStore;
  readonly fingerprints: FingerprintStore;
  readonly links: LinkStore;
  readonly fusions: FusionStore;
  /** The Postgres tables that can hold its rows' values, for a VACUUM after an erasure. Empty in memory. */
  readonly relations: readonly Fragment[];
  /** Waits while too many writes are queued. */
  keepUp(): Promise<void>;
}

export interface Storage {
  readonly catalog: Catalog;
  readonly clock: Clock;
  readonly editedKeys: EditedKeys;
  readonly ledger: LedgerStore;
  readonly restriction: RestrictionStore;
  readonly retention: RetentionStore;
  /** The warehouse's secret, from which the keys of page tokens are derived. */
  pageSecret(): Promise<string>;
  table(table: StoredTable): TableStores;
}
