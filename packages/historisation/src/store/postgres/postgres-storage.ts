import type { SqlTransaction } from '@red/core';
import { relationsOf } from '../../views/sql/relations.js';
import type { Storage } from '../stores.js';
import { readPageSecret } from './page-secret.js';
import { indexPlanning } from './plan-by-index.js';
import { postgresCatalog } from './postgres-catalog.js';
import { postgresChecks } from './postgres-checks.js';
import { postgresClock } from './postgres-clock.js';
import { postgresControl } from './postgres-control.js';
import { postgresEditedKeys } from './postgres-edited-keys.js';
import { postgresFingerprints } from './postgres-fingerprints.js';
import { postgresFusions } from './postgres-fusions.js';
import { postgresHistory } from './postgres-history.js';
import { postgresLedger } from './postgres-ledger.js';
import { postgresLinks } from './postgres-links.js';
import { postgresRejects } from './postgres-rejects.js';
import { postgresRestriction } from './postgres-restriction.js';
import { postgresRetention } from './postgres-retention.js';
import { postgresStaging } from './postgres-staging.js';
import { relationsWithColumns } from './table-statements.js';

export function postgresStorage(tx: SqlTransaction): Storage {
  return {
    catalog: postgresCatalog(tx),
    clock: postgresClock(tx),
    editedKeys: postgresEditedKeys(tx),
    ledger: postgresLedger(tx),
    restriction: postgresRestriction(tx),
    retention: postgresRetention(tx),
    pageSecret: () => readPageSecret(tx.db, tx),
    table(table) {
      const planByIndex = indexPlanning(tx);
      return {
        history: postgresHistory(tx, table, planByIndex),
        checks: postgresChecks(tx, table, planByIndex),
        control: postgresControl(tx, table),
        staging: postgresStaging(tx, table),
        rejects: postgresRejects(tx, table),
        fingerprints: postgresFingerprints(tx, table),
        links: postgresLinks(tx, table),
        fusions: postgresFusions(tx, table.name),
        get relations() {
          const { storedRecords, rejects, control } = relationsOf(tx.db, table);
          return [...relationsWithColumns(tx.db, table), storedRecords, rejects, control];
        },
        keepUp: tx.keepUp,
      };
    },
  };
}
