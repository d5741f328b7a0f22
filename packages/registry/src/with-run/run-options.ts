import { signalOption } from '@red/core/internal';
import { z } from 'zod';
import { type RunLabels, reversalKind } from '../runs/model/run.js';
import { runLabelsShape } from '../runs/model/run-labels.js';
import { onFirstUse, storableName } from '../schemas.js';

/** The options of `withRun` and `withRunTransaction`. */
export interface RunOptions extends RunLabels {
  /** Names the kind of work, such as `import`. It also selects the reversal that undoes the run. */
  readonly kind: string;
  readonly table?: string | undefined;
  readonly businessDate?: string | undefined;
  /** A file is loaded once for each target and business date. The target defaults to the table, else the kind. */
  readonly file?:
    | { readonly name: string; readonly checksum?: string | undefined; readonly target?: string | undefined }
    | undefined;
  /** `'skip'` accepts a loaded file whose checksum is the same. */
  readonly ifLoaded?: 'fail' | 'skip' | 'reverse' | undefined;
  /** With `ifLoaded: 'reverse'`, reverses the earlier run's dependants too. */
  readonly cascade?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

export const runOptionsSchema = onFirstUse(() =>
  z.strictObject({
    ...runLabelsShape,
    kind: storableName.refine((kind) => kind !== reversalKind, 'is kept for reversals'),
    table: storableName.optional(),
    businessDate: z.iso.date().optional(),
    file: z
      .strictObject({
        name: storableName,
        checksum: storableName.optional(),
        target: storableName.optional(),
      })
      .optional(),
    ifLoaded: z.enum(['fail', 'skip', 'reverse']).optional(),
    cascade: z.boolean().optional(),
    signal: signalOption,
  }),
);
