import { sqlStateOf } from '../database/database-error.js';
import { RedError } from '../red-error.js';

const deadlock = '40P01';
const maxAttempts = 10;

/**
 * Repeats a transaction that Postgres ended to break a deadlock. RED takes its locks in a fixed order, with one
 * exception: work that finds stored rows to erase locks their child tables late.
 */
export async function retryOnDeadlock<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      // A joined transaction keeps its earlier locks, so it would meet the same deadlock again.
      const isJoined = error instanceof RedError && error.code === 'TRANSACTION_CONFLICT';
      if (sqlStateOf(error) !== deadlock || isJoined || attempts === maxAttempts) throw error;
    }
  }
}
