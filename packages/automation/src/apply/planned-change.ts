import type { Database, Fragment, Remedy, SqlDatabase } from '@red/core';
import type { Advice } from '@red/core/internal';
import type { ApplyTableOptions } from '@red/historisation';
import type { Warehouse } from '../definition/warehouse.js';
import type { Managed } from '../storage/automation-store.js';

/** One change that `apply` makes, or that `plan` says it would make. */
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
    | 'application'
    | 'definition';
  readonly name: string;
  readonly action: 'create' | 'change' | 'remove';
  readonly summary: string;
  /** The SQL statements that make the change. Empty for `inMemory()`. */
  readonly sql: readonly string[];
}

/** What `apply` has changed, or what `plan` says it would change. */
export interface Plan {
  /** Empty if the warehouse already matches its definition. */
  readonly changes: readonly PlannedChange[];
  /** Differences from the definition that are left as they are, such as a table that it no longer lists. */
  readonly notes: readonly string[];
  /** What the notes advise, if anything. */
  readonly remedies?: readonly Remedy[];
}

/** What `plan` gives with `script: true`. */
export interface ScriptedPlan extends Plan {
  /** SQL that makes the changes in one transaction. It refuses a warehouse that has changed meanwhile. */
  readonly script: string;
}

interface StepOptions {
  /** False where bound values may be personal data. */
  readonly showValues?: boolean;
  /** What a script does in place of the step's statements. */
  readonly inScript?: ((db: SqlDatabase) => Fragment) | undefined;
}

/** What a step changed, or nothing if the warehouse already matched. */
export type StepResult = Omit<PlannedChange, 'sql'> | undefined;

/** What each step of `apply` works with. */
export interface ApplyContext {
  /** Every transaction on this handle joins the one transaction of `apply`. */
  readonly db: Database;
  readonly warehouse: Warehouse;
  /** What the previous definition created, as opposed to what people created by hand. */
  readonly managed: Managed;
  /** The `user`, and `keepProtection` if a job applies the definition. A job never takes protection away. */
  readonly options: ApplyTableOptions;
  /** Runs `work`. If it returns a change, adds that to the plan, with the statements that `work` sent. */
  step(work: () => Promise<StepResult>, options?: StepOptions): Promise<void>;
  note(note: string | Advice): void;
}
