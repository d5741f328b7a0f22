import type { SqlDatabase, SqlTransaction } from '../database/database.js';

/** The stored format of one package. Migrations only go forward; the format's version is their number. */
export interface Format {
  readonly component: string;
  /** Formats whose objects these migrations use, besides core's format. */
  readonly requires?: readonly Format[];
  readonly migrations: readonly ((tx: SqlTransaction) => Promise<void>)[];
  /**
   * Regenerates the views and functions that come from stored definitions. It runs after the last migration of an
   * upgrade, so unlike a migration it can use the current code.
   */
  readonly rebuild?: (tx: SqlTransaction) => Promise<void>;
  /**
   * Runs once for each handle, to repair what the restore of a dump may have broken. It gives true if it has changed
   * something, so that it runs again if an application's transaction rolls that back.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that returns nothing must fit.
  readonly onFirstUse?: (db: SqlDatabase) => Promise<boolean | void>;
}
