export {
  type BulkOptions,
  type DomainDefinition,
  ensureKeyDomain,
  type ImportCounts,
  type KeyDomain,
  type KeyDomainOptions,
  type KeyMappings,
  type KeyPart,
  type KeyProgress,
  type KeyWriter,
  keyDomain,
  keyDomainLock,
  keyMapRelation,
  keysFormat,
  lookupEncodedKeys,
  type NaturalKey,
  openKeyWriter,
  type StoredKey,
  useErasureSecret,
} from '@red/surrogate-keys';
export { CodeCategory } from './codes/code-category.js';
export type { Association, CodeChange, CodeReference } from './codes/code-change.js';
export type {
  AssociationInput,
  CategoryDefinition,
  CodeEdit,
  CodeInput,
  EditOptions,
  MatchInput,
} from './codes/code-edit.js';
export type { UnmatchedValue } from './codes/code-store.js';
export type { Context, ContextInput } from './codes/context.js';
export type { Code } from './codes/describe-code.js';
export type { MatchCode } from './codes/match-code.js';
export { type CategoryInfo, codeCategory, listCodeCategories } from './codes/open-category.js';
export { codesFormat } from './codes/postgres/codes-format.js';
export type {
  AssociatedOptions,
  ReadOptions,
  RecordingOptions,
  TranslateOptions,
} from './codes/read-options.js';
export { loadTranslator, type Translator } from './codes/translator.js';
export { recordUnmatched } from './codes/work-list.js';
export type { Dataset, DatasetDefinition } from './datasets/dataset-store.js';
export { defineDataset, listDatasets, removeDataset } from './datasets/datasets.js';
export { defineReversal, type Reversal, type ReversalStep } from './reversal/define-reversal.js';
export {
  type ReversalResult,
  type ReverseOptions,
  reverseRun,
  reverseRunWithin,
} from './reversal/reverse-run.js';
export { commitRuns } from './runs/commit-runs.js';
export { type FailedOutcome, failRun, finishRun, type RunOutcome } from './runs/end-run.js';
export { findRuns, findRunsWithin, type RunSearch, runLogWithin } from './runs/find-runs.js';
export type { LogEntry, LogLevel } from './runs/log-entry.js';
export { runsFormat } from './runs/postgres/runs-format.js';
export { getRun, getRunGroup, type Lineage, lineage, type RunGroup, runLog } from './runs/read-runs.js';
export type { RunCounts, RunFile, RunHandle, RunInfo, RunParameters, RunStatus } from './runs/run.js';
export { onRunCommitted, type Subscription, type SubscriptionOptions } from './runs/run-commits.js';
export type { ActiveRun, LogOptions } from './runs/run-journal.js';
export type { RunLabels, RunRequest } from './runs/run-labels.js';
export type { RunOptions } from './runs/run-options.js';
export {
  alreadyLoaded,
  type LoadedRun,
  lastStandingRunOfFile,
  standingRun,
  standingRunOfContent,
} from './runs/standing-run.js';
export { claimRun, startRun, startRunWithin } from './runs/start-run.js';
export type { ProcessIdentity } from './runs/this-process.js';
export type { RelatedRun } from './runs/walk-lineage.js';
export { type RunResult, withRun, withRunTransaction } from './runs/with-run.js';
