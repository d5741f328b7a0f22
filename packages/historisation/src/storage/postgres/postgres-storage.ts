import type { SqlTransaction } from '@red/core';
import type { Storage } from '../stores.js';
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
      history: postgresHistory(tx, table),
      control: postgresControl(tx, table),
      staging: postgresStaging(tx, table),
      fingerprints: postgresFingerprints(tx, table),
      links: postgresLinks(tx, table),
      fusions: postgresFusions(tx, table.name),
      disposal: postgresDisposal(tx, table),
      keepUp: tx.keepUp,
    }),
  };
}
