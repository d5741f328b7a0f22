export * from '@red/surrogate-keys';
export { withoutErasedKeys } from '@red/surrogate-keys/erasure';
export type { CodeCategory } from './codes/code-category.js';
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
export { forgetUnmatched, forgetUnmatchedOfRuns, recordUnmatched } from './codes/work-list.js';
export type { Dataset, DatasetDefinition } from './datasets/dataset-store.js';
export { defineDataset, listDatasets, removeDataset } from './datasets/datasets.js';
export { registryLimits } from './limits.js';
export { redactRegistry } from './redaction/redact-registry.js';
export { defineReversal, type Reversal, type ReversalStep } from './reversal/define-reversal.js';
export {
  type ReversalResult,
  type ReverseOptions,
  reverseRun,
  reverseRunAndReport,
  reverseRunWithin,
} from './reversal/reverse-run.js';
export { commitRuns } from './runs/commit-runs.js';
export { type FailedOutcome, failRun, finishRun, type RunOutcome } from './runs/end-run.js';
export { expireRunLog } from './runs/expire-run-log.js';
export { findRuns, findRunsWithin, type RunSearch, runLogWithin } from './runs/find-runs.js';
export type { LogEntry, LogLevel } from './runs/log-entry.js';
export { runsFormat } from './runs/postgres/runs-format.js';
export { getRun, getRunGroup, type Lineage, lineage, type RunGroup, runLog } from './runs/read-runs.js';
export type { RunCounts, RunFile, RunHandle, RunInfo, RunParameters, RunStatus } from './runs/run.js';
export { onRunCommitted, type Subscription, type SubscriptionOptions } from './runs/run-commits.js';
export type { ActiveRun, LogOptions } from './runs/run-journal.js';
export { type RunLabels, type RunRequest, runLabelsShape } from './runs/run-labels.js';
export type { RunOptions } from './runs/run-options.js';
export {
  alreadyLoaded,
  type LoadedRun,
  lastStandingRunOfFile,
  standingRun,
  standingRunOfContent,
} from './runs/standing-run.js';
export { claimRun, startRun, startRunWithin } from './runs/start-run.js';
export { isGone, type ProcessIdentity, thisProcess } from './runs/this-process.js';
export type { RelatedRun } from './runs/walk-lineage.js';
export { type RunResult, withRestartableRun, withRun, withRunTransaction } from './runs/with-run.js';
