import type { SqlDatabase, SqlTransaction } from '../database/database.js';

/** The stored format of one package. Migrations only go forward; the format's version is their number. */
export interface Format {
  readonly component: string;
  /** Formats whose objects these migrations use, beside that of core. */
  readonly requires?: readonly Format[];
  readonly migrations: readonly ((tx: SqlTransaction) => Promise<void>)[];
  /** Runs once for each handle, for what a restored dump may have put out of place. */
  readonly onFirstUse?: (db: SqlDatabase) => Promise<void>;
}
