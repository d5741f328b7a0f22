import { createHash } from 'node:crypto';
import { canonicalJson } from '@red/core/internal';
import type { FailedOutcome, LogEntry } from '@red/registry';
import type { Counts } from '../../model/records/records.js';
import type { LoadOutcome } from '../finish/end-run.js';
import type { LoadOptions } from '../plan/load-options.js';
import type { LoadPlan, Release } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';

// RED keeps no copy of a held delivery, which erasure and retention would have to reach. It notes enough in the run's
// log to show the delivery's effect, and to recognise it when it is read again for a release.

const noteCode = 'DELIVERY_NOTED';

/** What the run log keeps of a held delivery. It has no values of rows. */
export interface HeldNote {
  /** See `digestOfDelivery`. */
  readonly digest: string;
  /** Its `deleted` includes the keys that the delivery lacks. */
  readonly counts: Counts;
  /** Lists of `bsk`, as `packKeys` writes them. */
  readonly ends: string;
  readonly changes: string;
  /** Set if it was held during a release: what that release had let pass. */
  readonly released?: Release['inspected'] | undefined;
  /** The options that a release repeats. */
  readonly options: LoadOptions;
  readonly dateWasGiven: boolean;
  /** Its source gives only today's rows, so a later reading takes its place. */
  readonly isLive: boolean;
  /** The source's own `origin`, by which the command opens it again. */
  readonly origin?: unknown;
}

/** The load that reads the source: for a child table, its parent's. */
export function wholeOf(load: OpenLoad, loads: readonly OpenLoad[]): OpenLoad {
  return (load.plan.parent && loads[load.plan.parent.index]) ?? load;
}

/** Covers the content and how it is read, since another date format makes other rows of the same bytes. */
export function digestOfDelivery({ plan, extract }: OpenLoad): string {
  const { header, valueFormat, dialect } = extract;
  const parts = [
    extract.checksum(),
    header,
    valueFormat,
    dialect ?? null,
    plan.transform !== undefined,
    plan.children.map(({ list }) => list),
  ];
  return createHash('sha256')
    .update(canonicalJson(parts) as string)
    .digest('hex');
}

/** Call it in the load's transaction, before that is rolled back. */
export async function noteHeld(
  load: OpenLoad,
  loads: readonly OpenLoad[],
  outcome: LoadOutcome,
): Promise<FailedOutcome['entries']> {
  const whole = wholeOf(load, loads);
  const { plan } = whole;
  const { source } = plan;
  if (plan.replays !== undefined) return [];
  const { ended, ends, changes } = await outcome.effects();
  const note: HeldNote = {
    digest: digestOfDelivery(whole),
    counts: { ...outcome.counts, deleted: ended },
    ends: packKeys(ends),
    changes: packKeys(changes),
    released: plan.releases?.inspected,
    options: optionsToRepeat(plan),
    dateWasGiven: plan.dateWasGiven,
    isLive: 'cursorName' in source || ('live' in source && source.live === true && !plan.dateWasGiven),
    origin: 'origin' in source ? source.origin : undefined,
  };
  const message = 'What the delivery would do is noted, so that it can be inspected and released.';
  return [{ level: 'info', code: noteCode, message, details: JSON.parse(JSON.stringify(note)) }];
}

export function noteIn(log: readonly LogEntry[], run: number): HeldNote | undefined {
  return log.find((entry) => entry.run === run && entry.code === noteCode)?.details as HeldNote | undefined;
}

function optionsToRepeat(plan: LoadPlan): LoadOptions {
  const { unknownColumns, expectedRows, ifLoaded, cascade, stage, compareAll, endsMissing } = plan;
  const { mode, partial, dateColumn, sequenceColumn, deleted } = plan;
  return {
    ...{ unknownColumns, expectedRows, ifLoaded, cascade, stage, compareAll },
    ...(compareAll ? { keepMissing: !endsMissing } : { mode: mode === 'full' ? mode : 'delta' }),
    // A change log brings these itself.
    ...(!plan.changeLog && { partial, dateColumn, sequenceColumn, deleted }),
  };
}

/** One long word, so that an erasure, which searches the log for a person's key, takes none of the numbers for it. */
function packKeys(keys: readonly number[]): string {
  return keys.map((bsk) => `K${bsk.toString(36)}`).join('');
}

export function unpackKeys(packed: string): number[] {
  return Array.from(packed.matchAll(/K([0-9a-z]+)/g), ([, digits]) => Number.parseInt(digits as string, 36));
}
