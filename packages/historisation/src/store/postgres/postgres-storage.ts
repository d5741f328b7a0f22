import type { SqlTransaction } from '@red/core';
import type { Storage } from '../stores.js';
import { onShards } from './citus/on-shards.js';
import { postgresCatalog } from './postgres-catalog.js';
import { postgresClock } from './postgres-clock.js';
import { postgresControl } from './postgres-control.js';
import { postgresDisposal } from './postgres-disposal.js';
import { postgresFingerprints } from './postgres-fingerprints.js';
import { postgresFusions } from './postgres-fusions.js';
import { postgresHistory } from './postgres-history.js';
import { postgresLifecycle } from './postgres-lifecycle.js';
import { postgresLinks } from './postgres-links.js';
import { postgresStaging } from './postgres-staging.js';

export function postgresStorage(tx: SqlTransaction): Storage {
  return {
    catalog: postgresCatalog(tx),
    clock: postgresClock(tx),
    ...postgresLifecycle(tx),
    table: (table) => ({
      history: postgresHistory(onShards(tx, table), table),
      control: postgresControl(tx, table),
      staging: postgresStaging(onShards(tx, table), table),
      fingerprints: postgresFingerprints(tx, table),
      links: postgresLinks(onShards(tx, table), table),
      fusions: postgresFusions(tx, table.name),
      disposal: postgresDisposal(onShards(tx, table), table),
      keepUp: tx.keepUp,
    }),
  };
}
