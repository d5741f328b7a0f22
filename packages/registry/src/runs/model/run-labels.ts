import { z } from 'zod';
import { storableName, storableText } from '../../storable-text.js';
import type { RunFile, RunLabels } from './run.js';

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
