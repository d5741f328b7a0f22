import type { Database } from '@red/core';
import type { ApplyTableOptions } from '@red/historisation';
import type { Warehouse } from '../definition/warehouse.js';
import type { Managed } from '../storage/automation-store.js';

export interface PlannedChange {
  readonly kind:
    | 'format'
    | 'codes'
    | 'table'
    | 'mart'
    | 'group'
    | 'grant'
    | 'protection'
    | 'retention'
    | 'erasure'
    | 'job'
    | 'loader'
    | 'definition';
  readonly name: string;
  readonly action: 'create' | 'change' | 'remove';
  readonly summary: string;
  /** The statements that make it. There are none in memory. */
  readonly sql: readonly string[];
}

export interface Plan {
  /** None where the warehouse is as its definition says. */
  readonly changes: readonly PlannedChange[];
  /** What is left as it is, although the definition differs. */
  readonly notes: readonly string[];
}

export type ChangeMade = Omit<PlannedChange, 'sql'>;

/** What each step of `apply` works with. */
export interface Reconciliation {
  /** All its transactions are one. */
  readonly db: Database;
  readonly warehouse: Warehouse;
  /** By the definition that was applied last. */
  readonly managed: Managed;
  /** Who applies it, and whether that is a job, which takes no protection away. */
  readonly options: ApplyTableOptions;
  /** Runs `work`, and enters the change that it reports, if any, with the statements that it sent. */
  step(work: () => Promise<ChangeMade | undefined>, options?: { readonly values: boolean }): Promise<void>;
  note(text: string): void;
}
