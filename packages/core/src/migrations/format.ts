import type { SqlDatabase, SqlTransaction } from '../database/database.js';

/** The stored format of one package. Migrations only go forward; the format's version is their number. */
export interface Format {
  readonly component: string;
  /** Formats whose objects these migrations use, beside that of core. */
  readonly requires?: readonly Format[];
  readonly migrations: readonly ((tx: SqlTransaction) => Promise<void>)[];
  /**
   * Makes the views and functions again that are generated from stored definitions. It runs after the last migration
   * of an upgrade, so unlike a migration it can use today's code.
   */
  readonly rebuild?: (tx: SqlTransaction) => Promise<void>;
  /** Runs once for each handle, for what a restored dump may have put out of place. */
  readonly onFirstUse?: (db: SqlDatabase) => Promise<void>;
}
