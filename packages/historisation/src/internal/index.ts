// For RED's other packages, which are released together with this one. It can change in any release.

export { type RecordWriter, writtenRecords } from '../delivery/written-records.js';
export { purgedLoadAmong } from '../load/admit/purged-load.js';
export { findHeldRun } from '../load/held/held-runs.js';
export { findReleasable } from '../load/held/release.js';
export { runLoads } from '../load/load.js';
export { domainOfRun, filePartOfRun } from '../load/plan/describe-run.js';
export { loadOptionsSchema } from '../load/plan/load-options.js';
export { type LoadPlan, planLoad } from '../load/plan/load-plan.js';
export {
  type AcceptedValues,
  type Entitlement,
  isAttribute,
  type ReaderAttribute,
  withAttributes,
} from '../model/access/entitlement.js';
export {
  type Attributes,
  checkReader,
  type ListedValue,
  nameSchema,
  type Reader,
  readerIn,
  readerJson,
} from '../model/access/reader.js';
export { type JudgedRow, visibleRow } from '../model/access/visible-row.js';
export { inBatches } from '../model/batches.js';
export { withLastHold } from '../model/privacy/ledger-entries.js';
export { namingColumns } from '../model/privacy/person-names.js';
export {
  type Erasure,
  type ErasureRule,
  forever,
  type RetentionRule,
} from '../model/records/privacy-records.js';
export { sizes } from '../model/sizes.js';
export { checkTable } from '../model/table/check-table.js';
export { isDescribedAlike, withoutDescriptions } from '../model/table/descriptions.js';
export { isPersonal } from '../model/table/personal-columns.js';
export { weakenings } from '../model/table/protection.js';
export { RowLayout } from '../model/table/row-layout.js';
export {
  canFilterOn,
  type MaskLevel,
  maskLevelsOf,
  rowFilter,
  type SecuredColumn,
  type SecuredShape,
} from '../model/table/secured-shape.js';
export { securedName, securedTable } from '../model/table/secured-table.js';
export { keyDomainOf, tableLock } from '../model/table/stored-table.js';
export { canWiden } from '../model/table/widening.js';
export { zoneOfToday } from '../model/timeline/business-time.js';
export {
  eraseFromMarts,
  eraseFromMartsReading,
  type MartErasure,
} from '../privacy/derived/erase-from-marts.js';
export { addSubjects } from '../privacy/erasure/add-subjects.js';
export {
  type ErasureResult,
  eraseEverywhere,
  eraseLinkedAgain,
} from '../privacy/erasure/erase-everywhere.js';
export type { ErasureTargets } from '../privacy/erasure/erase-history.js';
export { type ErasureScope, lockScope } from '../privacy/erasure/lock-scope.js';
export { readEverywhere } from '../privacy/export/read-everywhere.js';
export type { SubjectRows } from '../privacy/export/read-subject.js';
export { saveHeldKeys } from '../privacy/holds/held-keys.js';
export { hideRestricted } from '../privacy/holds/hide-restricted.js';
export { adoptRules, holdsToday, ruleForToday } from '../privacy/ledger/erasure-rules.js';
export { findErasedSubjects } from '../privacy/ledger/find-entries.js';
export { inEveryCase, knownSubjects } from '../privacy/ledger/subjects.js';
export { holdsKnownKeys, openLinked } from '../privacy/linked/find-linked.js';
export { withFormerKeys } from '../privacy/linked/former-keys.js';
export { heldOwners } from '../privacy/linked/held-owners.js';
export { linksBelow, readLinksBelow, type ScopedLink } from '../privacy/linked/links-below.js';
export {
  type LinkRecord,
  linkName,
  type StoredLink,
  storedLinks,
} from '../privacy/linked/stored-links.js';
export { readSubjectTables, trackedParents } from '../privacy/linked/tracked-keys.js';
export { expireTable, type RetentionPass, type TableExpiry } from '../privacy/retention/expire-table.js';
export { withoutErasedValues } from '../privacy/text/erase-from-grants.js';
export { actorPseudonyms, actorsAmong, namesOfKey } from '../privacy/text/erase-names.js';
export { feedChanges } from '../read/change-feed.js';
export { diffStream } from '../read/diff.js';
export { countMissingReferences } from '../read/missing-references.js';
export { streamParts } from '../read/open-list.js';
export { type PresentState, presentStates } from '../read/present-state.js';
export type { ListOptions } from '../read/read-options.js';
export { showReject } from '../read/rejects.js';
export { RowShape } from '../read/row-shape.js';
export { heldEntitlements } from '../read/secured/held-entitlements.js';
export { checkMartReadOptions, readSecuredMart } from '../read/secured/read-secured-mart.js';
export {
  checkSecuredReadOptions,
  readSecuredTable,
} from '../read/secured/read-secured-table.js';
export { type TableSummary, tableSummaries } from '../read/table-summaries.js';
export { followErasedKeys, type KeyChange } from '../repair/follow-erased-keys.js';
export { refreshKind, refreshReversal } from '../reversal/refresh-reversal.js';
export { applyOptionsSchema, pendingChange } from '../schema/apply-table.js';
export { indexTable } from '../schema/index-table.js';
export type { TableChange } from '../schema/install-table.js';
export { definitionsLock } from '../schema/install-table.js';
export { lockForChange } from '../schema/lock-for-change.js';
export { keptWarnings, logWeakening } from '../schema/log-weakening.js';
export type { JobStore } from '../store/jobs/job-store.js';
export { jobStoreOf, jobStoreOutsideTransaction } from '../store/jobs/job-store-of.js';
export { createJobTables, jobColumns, upgradeJobTables } from '../store/jobs/job-tables.js';
export { adoptDefinitions } from '../store/postgres/copied-definitions.js';
export { historyFormat } from '../store/postgres/history-format.js';
export { purgeStatistics } from '../store/postgres/purge-statistics.js';
export type {
  Attribution,
  GrantRecord,
  NewGrant,
  SecurityStore,
  Terms,
} from '../store/security/security-store.js';
export { securityStoreOf } from '../store/security/security-store-of.js';
export { createSecurityTables, padded } from '../store/security/security-tables.js';
export { upgradeSecurity } from '../store/security/upgrade-security.js';
export { storageOf } from '../store/storage-of.js';
export { refreshMart } from '../views/marts/fill-mart.js';
export {
  changeMartDescriptions,
  installMart,
  postponeMarts,
  rebuildMart,
  setMartsAside,
  uninstallMart,
} from '../views/marts/install-mart.js';
export { martSource } from '../views/marts/mart-source.js';
export { type MartProbe, probeMart } from '../views/marts/probe-mart.js';
export {
  lacksSubject,
  martLock,
  type StoredMart,
  storedMarts,
  withDownstream,
} from '../views/marts/stored-mart.js';
export { printSecuredViews } from '../views/print-secured-views.js';
export { rebuildSecuredViews } from '../views/rebuild-secured-views.js';
export { actAsFunction, actingSetting } from '../views/secured/acting-reader.js';
export { admitApplications, admitReaders } from '../views/secured/admit-readers.js';
export { lookupText } from '../views/secured/reader-rights.js';
export { bindCopiedGrants, orphanedGrantsQuery } from '../views/secured/role-binding.js';
export { fixedSettings, ownSessionFunction } from '../views/secured/rows-functions.js';
export { securityIsInstalled } from '../views/secured/secured-relations.js';
export { dimensionSuffix, hasDimension } from '../views/table-views/dimension-view.js';
