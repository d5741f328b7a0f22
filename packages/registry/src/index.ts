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
export type { CodeCategory } from './codes/code-category.js';
export type { Association, CodeChange, CodeReference } from './codes/model/code-change.js';
export type {
  AssociationInput,
  CategoryDefinition,
  CodeEdit,
  CodeInput,
  EditOptions,
  MatchInput,
} from './codes/model/code-edit.js';
export type { Context, ContextInput } from './codes/model/context.js';
export type { Code } from './codes/model/describe-code.js';
export type { MatchCode } from './codes/model/match-code.js';
export { type CategoryInfo, codeCategory, listCodeCategories } from './codes/open-category.js';
export type {
  AssociatedOptions,
  ReadOptions,
  RecordingOptions,
  TranslateOptions,
} from './codes/read-options.js';
export type { UnmatchedValue } from './codes/store/code-store.js';
export { codesFormat } from './codes/store/postgres/codes-format.js';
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
export { findRuns } from './runs/find-runs.js';
export type { LogEntry, LogLevel } from './runs/model/log-entry.js';
export type {
  LoadedRun,
  RunCounts,
  RunFile,
  RunHandle,
  RunInfo,
  RunLabels,
  RunParameters,
  RunStatus,
} from './runs/model/run.js';
export { alreadyLoaded } from './runs/model/run-errors.js';
export type { RunRequest, RunSearch } from './runs/model/run-labels.js';
export { onRunCommitted, type Subscription, type SubscriptionOptions } from './runs/on-run-committed.js';
export { getRun, getRunGroup, type Lineage, lineage, type RunGroup, runLog } from './runs/read-runs.js';
export { standingRun, standingRunOfContent } from './runs/standing-run.js';
export { claimRun, startRun, startRunWithin } from './runs/start-run.js';
export { runsFormat } from './runs/store/postgres/runs-format.js';
export type { RelatedRun } from './runs/walk-lineage.js';
export type { ActiveRun, LogOptions } from './with-run/run-journal.js';
export type { RunOptions } from './with-run/run-options.js';
export { type RunResult, withRun, withRunTransaction } from './with-run/with-run.js';
