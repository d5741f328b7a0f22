import { hash } from 'node:crypto';
import { allowLateAwait } from '../allow-late-await.js';
import type { SqlDatabase, SqlQueries, Statement } from '../database/database.js';
import { sqlStateOf } from '../database/database-error.js';
import type { PoolUsage, Release } from '../pool/pool-usage.js';
import { sql } from '../sql/fragment.js';
import { closeGate, type LockCalls, type LockRequest, throughGate } from './lock-gates.js';

export const lockNotAvailable = '55P03';

/** Longer than Postgres's default `deadlock_timeout`, so that it still finds deadlocks. */
const longWait = '5s';
const briefWait = '50ms';

interface Limits {
  /**
   * Gives permits for a long wait. A transaction that gets none waits briefly, and then gives its connection back.
   * Unset for a joined transaction, which cannot do that and so waits in Postgres.
   */
  readonly pool: PoolUsage | undefined;
  readonly ddlMilliseconds: number;
  /** Gets the process id of the transaction, once that begins to change tables. */
  readonly onDdl: ((pid: string) => void) | undefined;
}

/** The advisory lock behind `tx.lock(name)`. */
export function lockKey(db: SqlDatabase, name: string): bigint {
  return BigInt.asIntN(64, BigInt(`0x${hash('sha256', `red\0${db.schema('adm')}\0${name}`).slice(0, 16)}`));
}

export function waitFor({ wait }: LockCalls): Statement {
  return { ...sql`select ${wait}`, forEffect: true, repeated: true };
}

export function advisoryLock(request: LockRequest): Statement {
  return waitFor(throughGate(request));
}

/** Limits the waits for locks in one attempt at a transaction, and notes which of them ran out. */
export class LockWaits {
  /** The advisory locks that the attempt asked for, in order. */
  readonly requested: LockRequest[] = [];
  /** The locks that it did not get. */
  readonly missed: bigint[] = [];
  /** Whether the attempt ended because one of these limits was reached. */
  timedOut = false;
  #takenFirst: readonly LockRequest[] = [];
  #changesTables = false;
  #hasClosedGate = false;
  #pending = 0;
  #releasePermit: Release | undefined;

  constructor(private readonly limits: Limits) {}

  /** Takes the locks that an earlier attempt needed, so that its work is not repeated only to wait again. */
  async takeFirst(tx: SqlQueries, requests: readonly LockRequest[]): Promise<void> {
    await Promise.all(requests.map((request) => this.lock(tx, request)));
    this.#takenFirst = requests;
  }

  lock(tx: SqlQueries, request: LockRequest): Promise<unknown> {
    const [key, shared] = request;
    const isSame = (other: LockRequest): boolean => other[0] === key && other[1] === shared;
    if (this.#takenFirst.some(isSame)) return Promise.resolve();
    // The next attempt must not take these first: they belong behind the gate.
    if (!this.#hasClosedGate && !this.requested.some(isSame)) this.requested.push(request);
    return this.#take(tx, key, throughGate(request));
  }

  closeGate(tx: SqlQueries, key: bigint): Promise<unknown> {
    this.#hasClosedGate = true;
    return this.#take(tx, key, closeGate(key));
  }

  #take(tx: SqlQueries, key: bigint, calls: LockCalls): Promise<unknown> {
    const { pool } = this.limits;
    if (this.#pending++ === 0) this.#releasePermit = pool?.permitLongWait();
    const locked = tx.query(
      this.#changesTables || !pool ? waitFor(calls) : limitedLock(calls, this.#releasePermit !== undefined),
    );
    const settled = (): void => {
      if (--this.#pending === 0) this.#releasePermit?.();
    };
    locked.then(settled, () => {
      this.missed.push(key);
      settled();
    });
    return locked;
  }

  limitAll(tx: SqlQueries): void {
    if (this.#changesTables) return;
    this.#changesTables = true;
    const { ddlMilliseconds, onDdl } = this.limits;
    const limited = tx.query<{ pid: string }>(
      sql`select pg_backend_pid() as pid, set_config('lock_timeout', ${String(ddlMilliseconds)}, true)`,
    );
    allowLateAwait(limited.then(([row]) => onDdl?.(row?.pid as string)));
  }

  /** `error` comes from the first statement that failed, even if the work caught it and threw another. */
  failedWith(error: unknown): void {
    const isLimited = this.#changesTables || (this.missed.length > 0 && this.limits.pool !== undefined);
    this.timedOut = isLimited && sqlStateOf(error) === lockNotAvailable;
  }
}

/** Sets `lock_timeout` for this one lock. A long wait uses the server's own `lock_timeout`, if one is set. */
function limitedLock(calls: LockCalls, isLong: boolean): Statement {
  const wait = isLong ? sql`coalesce(nullif(usual, '0'), ${longWait})` : sql`${briefWait}`;
  const statement = sql`
    select case when not ${calls.attempt} then concat(
      set_config('lock_timeout', ${wait}, true),
      ${calls.wait},
      set_config('lock_timeout', usual, true)) end
    from current_setting('lock_timeout') as usual`;
  return { ...statement, repeated: true };
}
