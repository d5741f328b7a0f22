import { connect } from '@red/core';
import postgres from 'postgres';
import { onTestFinished } from 'vitest';
import { serverUrl, uniquePrefix } from './adapters.js';

/** A warehouse on an application's own pool, which is ended after the test. */
export async function onPool(options, prefix = uniquePrefix()) {
  const pool = postgres(serverUrl, { onnotice: () => {}, ...options });
  onTestFinished(() => pool.end());
  return { pool, prefix, db: await connect(pool, { prefix }) };
}
