import type { Transaction } from '@red/core';
import { memorySecurity } from './memory-security.js';
import { postgresSecurity } from './postgres-security.js';
import type { SecurityStore } from './security-store.js';

export function securityStoreOf(tx: Transaction): SecurityStore {
  return tx.kind === 'memory' ? memorySecurity(tx) : postgresSecurity(tx);
}
