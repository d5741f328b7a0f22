import { z } from 'zod';
import { throwIfCancelled } from '../cancellation.js';
import { checkInput } from '../check-input.js';
import type { Layer, SqlDatabase, Statement, TransactionOptions } from '../database/database.js';
import { databaseError } from '../database/database-error.js';
import { prefixOption, schemaName } from '../database/schema-name.js';
import { createSlots } from '../database/slots.js';
import { type Connection, cancelOnAbort, type Driver } from '../driver/driver.js';
import type { LockWaits } from '../locks/lock-waits.js';
import { restartOnLockWait, type Work } from '../locks/restart-on-lock-wait.js';
import { turnOffAutomaticChanges } from '../migrations/automatic-changes.js';
import { installWarehouse } from '../migrations/install-warehouse.js';
import { CloseGuard } from '../pool/close-guard.js';
import { type Holder, PoolUsage } from '../pool/pool-usage.js';
import { checkFragment, identifier } from '../sql/fragment.js';
import { batchSettings } from '../transaction/settings.js';
import { runSqlTransaction } from '../transaction/sql-transaction.js';

/** The options of `connect` and `openEmbedded`. */
export interface DatabaseOptions {
  /** Lets one database hold several warehouses: with `'sales'` the schemas are `sales_psa`, `sales_adm` and so on. */
  readonly prefix?: string | undefined;
  /** With `false`, first use creates and changes nothing. A load that needs a change fails with `APPLY_NEEDED`. */
  readonly automaticChanges?: boolean | undefined;
  /**
   * With `false`, a warehouse that does not exist yet is `WAREHOUSE_NOT_FOUND`, and nothing is created.
   * With `'on apply'` `apply` creates it, and until then only `apply` and `plan` work on the handle.
   */
  readonly create?: boolean | 'on apply' | undefined;
}

const optionsSchema = z.strictObject({
  prefix: prefixOption,
  automaticChanges: z.boolean().default(true),
  create: z.union([z.boolean(), z.literal('on apply')]).default(true),
});

/** Makes a handle from a driver, and installs or checks the warehouse. It closes the driver if that fails. */
export async function openDatabase(driver: Driver, options: DatabaseOptions = {}): Promise<SqlDatabase> {
  try {
    const { prefix, automaticChanges, create } = checkInput(optionsSchema, options, 'The database options');
    const db = createHandle(driver, prefix);
    if (!automaticChanges) turnOffAutomaticChanges(db);
    await installWarehouse(db, create);
    return db;
  } catch (error) {
    await driver.close();
    throw error;
  }
}

function createHandle(driver: Driver, prefix: string): SqlDatabase {
  const closeGuard = new CloseGuard();
  const pool = driver.usage ?? new PoolUsage(1);
  const schema = (layer: Layer): string => schemaName(prefix, layer);
  const names = createSlots();
  let closing: Promise<void> | undefined;

  function withConnection<T>(
    options: TransactionOptions,
    work: (connection: Connection, holder: Holder) => Promise<T>,
  ): Promise<T> {
    const { signal } = options;
    const acquire = (): Promise<Connection> =>
      driver.acquire(signal).catch((error: unknown) => {
        throw databaseError(error, signal);
      });
    return pool.use({ handle: closeGuard, options, acquire }, work);
  }

  async function query<Row>(statement: Statement, { signal }: TransactionOptions = {}): Promise<Row[]> {
    checkFragment(statement);
    return withConnection({ signal }, async (connection) => {
      throwIfCancelled(signal);
      const stopCancelling = cancelOnAbort(connection, signal);
      try {
        const statements = statement.withSettings ? [batchSettings, statement] : [statement];
        return (await connection.query(statements)).at(-1) as Row[];
      } catch (error) {
        throw databaseError(error, signal, false, [statement]);
      } finally {
        stopCancelling();
      }
    });
  }

  function transaction<T>(work: Work<T>, options: TransactionOptions = {}): Promise<T> {
    const attempt = (each: Work<T>, waits?: LockWaits): Promise<T> =>
      withConnection(options, (connection, holder) =>
        runSqlTransaction(db, connection, holder, each, options, waits),
      );
    // An embedded database has no other session to wait for. The restarts get a handle without the close guard,
    // because a transaction that has begun may finish after `close` was called.
    return options.restartable && driver.engine === 'server'
      ? restartOnLockWait({ ...db, query, transaction }, pool, attempt, work, options)
      : attempt(work);
  }

  const db: SqlDatabase = {
    kind: 'postgres',
    engine: driver.engine,
    schema,
    name: (layer, object) => names(`${layer} ${object}`, () => identifier(schema(layer), object)),
    slot: createSlots(),
    query: (statement, options) => closeGuard.run(() => query(statement, options), options?.signal),
    transaction: (work, options) => closeGuard.run(() => transaction(work, options), options?.signal),
    close: async () => {
      await closeGuard.close();
      closing ??= driver.close();
      await closing;
    },
  };
  return db;
}
