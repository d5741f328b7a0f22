import { z } from 'zod';
import { storableName, storableText } from '../../storable-text.js';
import type { RunFile, RunParameters } from './run.js';

/** The labels by which `findRuns` finds a run, and the runs that it depends on. */
export interface RunLabels {
  readonly dataset?: string | undefined;
  readonly factFamily?: string | undefined;
  readonly parserVersion?: string | undefined;
  readonly channel?: string | undefined;
  readonly user?: string | undefined;
  readonly parameters?: RunParameters | undefined;
  /** The run groups whose data this run reads. */
  readonly dependsOn?: readonly number[] | undefined;
}

/** Describes a run for `startRun`. */
export interface RunRequest extends RunLabels {
  readonly kind: string;
  readonly table?: string | undefined;
  readonly businessDate?: string | undefined;
  readonly file?: RunFile | undefined;
  /** `false` for a run that outlives this process. It has no heartbeat, and stays running until a call ends it. */
  readonly watched?: boolean | undefined;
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
