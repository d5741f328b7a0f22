import { z } from 'zod';
import { storableName, storableText } from '../storable-text.js';
import type { RunFile, RunParameters } from './run.js';

/** What a run can later be found by, and what it builds on. */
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

export interface RunRequest extends RunLabels {
  readonly kind: string;
  readonly table?: string | undefined;
  readonly businessDate?: string | undefined;
  readonly file?: RunFile | undefined;
  /** `false` for a run that outlives this process, and so stays running until something ends it. */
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
