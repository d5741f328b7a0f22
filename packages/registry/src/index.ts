export * from '@red/surrogate-keys';
export { registryLimits } from './limits.js';
export { defineReversal, type Reversal, type ReversalStep } from './reversal/define-reversal.js';
export {
  type ReversalResult,
  type ReverseOptions,
  reverseRun,
  reverseRunWithin,
} from './reversal/reverse-run.js';
export { type FailedOutcome, failRun, finishRun, type RunOutcome } from './runs/end-run.js';
export type { LogEntry, LogLevel } from './runs/log-entry.js';
export { runsFormat } from './runs/postgres/runs-format.js';
export type { RunCounts, RunFile, RunHandle, RunInfo, RunParameters, RunStatus } from './runs/run.js';
export { type RunLabels, type RunRequest, runLabelsShape } from './runs/run-labels.js';
export { alreadyLoaded, type LoadedRun, standingRun, standingRunOfContent } from './runs/standing-run.js';
export { claimRun, startRun } from './runs/start-run.js';
