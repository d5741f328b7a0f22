import { sql } from '@red/core';
import { expect } from 'vitest';

const waiting = sql`select from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))`;

/** Resolves once another connection waits for a lock of this transaction. */
export const blocksSomebody = (tx) => expect.poll(() => tx.query(waiting)).not.toEqual([]);
