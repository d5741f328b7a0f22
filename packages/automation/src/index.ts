export { onRunCommitted, type Subscription, type SubscriptionOptions } from '@red/registry';
export { apply, type PlanOptions, plan } from './apply/apply.js';
export type { Plan, PlannedChange, ScriptedPlan } from './apply/planned-change.js';
export type { ApplyOptions } from './apply/reconcile.js';
export {
  addWorkingDays,
  businessDay,
  type Calendar,
  type CalendarDefinition,
  defineCalendar,
  isWorkingDay,
  type Weekday,
} from './calendar/calendar.js';
export { dueDate, type Expectation } from './calendar/expectation.js';
export type { Duration } from './calendar/schedule.js';
export { type CopyOptions, type CopyReport, copyWarehouse } from './copy/copy-warehouse.js';
export type { CopyProgress } from './copy/fill-target.js';
export { defineWarehouse } from './definition/define-warehouse.js';
export type { FailureHook, JobFailure } from './definition/failure-hook.js';
export type { Job, Warehouse } from './definition/warehouse.js';
export type {
  GroupMember,
  JobContext,
  MirrorDefinition,
  SourceDefinition,
  TaskDefinition,
  WarehouseDefinition,
} from './definition/warehouse-definition.js';
export type { Failure, JobEvent, JobLoad, JobOutcome, JobStatus } from './jobs/job-outcome.js';
export { type RunOptions, type RunReport, runJobs } from './runner/run-jobs.js';
export { type FeedFacts, type FeedStatus, feedStatus, type State } from './status/feed-status.js';
export { type JobSearch, jobLog } from './status/job-log.js';
export {
  type GroupStatus,
  type JobSummary,
  type MartSummary,
  type Status,
  type StatusOptions,
  status,
} from './status/status.js';
export type { TableStatus } from './status/table-status.js';
export type { JobLogEntry } from './storage/automation-store.js';
export { startWorker, type Worker, type WorkerOptions } from './worker/start-worker.js';
