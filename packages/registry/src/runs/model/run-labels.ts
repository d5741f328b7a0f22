import { z } from 'zod';
import { storableName, storableText } from '../../schemas.js';
import type { RunFile, RunLabels, RunStatus } from './run.js';

/** Describes a run for `startRun`. */
export interface RunRequest extends RunLabels {
  readonly kind: string;
  readonly table?: string | undefined;
  readonly businessDate?: string | undefined;
  readonly file?: RunFile | undefined;
  /** `false` for a run that outlives this process. It has no heartbeat, and stays running until a call ends it. */
  readonly watched?: boolean | undefined;
}

/** The conditions of `findRuns`. A run must meet all of them. Ranges include their start and exclude their end. */
export interface RunSearch extends RunLabels {
  readonly group?: number | undefined;
  readonly kind?: string | undefined;
  readonly table?: string | undefined;
  readonly file?: string | undefined;
  readonly checksum?: string | undefined;
  readonly status?: RunStatus | readonly RunStatus[] | undefined;
  /** Runs that depend directly on any of these groups. */
  readonly dependsOn?: readonly number[] | undefined;
  readonly startedFrom?: string | Date | undefined;
  readonly startedTo?: string | Date | undefined;
  readonly businessFrom?: string | undefined;
  readonly businessTo?: string | undefined;
  /** For the next page, the id of the last run of this one. */
  readonly before?: number | undefined;
  readonly limit?: number | undefined;
}

export const runId = z.int32().positive();
const label = storableName.optional();

export const runLabelsShape = {
  dataset: label,
  factFamily: label,
  parserVersion: label,
  channel: label,
  user: label,
  parameters: z.record(storableName, z.union([storableText, z.number(), z.boolean()])).optional(),
  dependsOn: z.array(runId).readonly().optional(),
};
