import { auditFormat } from '@red/audit/internal';
import { type Format, type SqlTransaction, sql } from '@red/core';
import { historyFormat } from '@red/historisation/internal';
import { securityFormat } from '@red/security-views';
import { upgradeToVersion2 } from './gdpr-version-2.js';

function createTables(tx: SqlTransaction): Promise<void> {
  return tx.script(sql`
    create table ${tx.db.name('adm', 'subject_link')} (
      -- A regclass follows a rename, and survives a dump.
      relation regclass not null references ${tx.db.name('adm', 'tracked_table')} (relation) on update cascade,
      subject text not null,
      link jsonb not null,
      primary key (relation, subject)
    )`);
}

export const gdprFormat: Format = {
  component: 'gdpr',
  requires: [historyFormat, auditFormat, securityFormat],
  migrations: [createTables, upgradeToVersion2],
};
