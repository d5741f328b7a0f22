import { type Database, migrate, RedError, type Source, type Table } from '@red/core';
import { advise, checkInput, invalidOptions, remedy } from '@red/core/internal';
import { getRun, type RunInfo } from '@red/registry';
import { z } from 'zod';
import { historyFormat } from '../../store/postgres/history-format.js';
import type { LoadOutcome } from '../finish/end-run.js';
import { domainOfRun } from '../plan/describe-run.js';
import type { LoadOptions } from '../plan/load-options.js';
import type { Release } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import { digestOfDelivery, type HeldNote, wholeOf } from './held-note.js';
import { findHeldRun, type HeldRun } from './held-runs.js';

/** With `allowChanges`, a source may end and reject this many times what the held delivery did. */
const allowedGrowth = 1.1;

const optionsSchema = z.object({ release: z.int32().positive(), allowChanges: z.boolean().optional() });

interface Releasable extends HeldRun {
  readonly note: HeldNote;
  /** The run to repeat: the held one or, if that is of a child table, its parent's. */
  readonly whole: RunInfo;
}

/** Fails unless the run is held, and can still be released. */
export async function findReleasable(
  db: Database,
  id: number,
  allowChanges: boolean | undefined,
): Promise<Releasable> {
  await migrate(db, historyFormat);
  const { replacedBy, note, ...held } = await findHeldRun(db, id);
  if (replacedBy !== undefined)
    throw new RedError(
      'ALREADY_LOADED',
      `Run ${replacedBy} has taken the place of the held run ${id}. Nothing was loaded.`,
      { details: { run: replacedBy } },
    );
  if (!note)
    throw invalidOptions(
      `Run ${id} cannot be released, because it is a replay or an earlier version of RED held it. Try its load again`,
    );
  if (allowChanges && held.run.file)
    throw invalidOptions(
      'A file that has changed is a new delivery, so changes cannot be allowed. Load it as usual',
    );
  const { partOf } = held.run.parameters;
  return { ...held, note, whole: typeof partOf === 'number' ? await getRun(db, partOf) : held.run };
}

/** The options under which a load repeats a held run: with its date, its place within that date, and its labels. */
export async function optionsOfRelease(
  db: Database,
  table: Table,
  source: Source,
  { release, allowChanges, ...given }: LoadOptions,
): Promise<{ readonly options: LoadOptions; readonly releases: Release }> {
  const id = checkInput(optionsSchema, { release, allowChanges }, 'The options of the release').release;
  const { run: held, whole: run, note, error } = await findReleasable(db, id, allowChanges);
  if (run.table !== table.name)
    throw invalidOptions(`Run ${id} is released by a load of table "${run.table}", not of "${table.name}"`);

  // Rows that may have changed since are today's, and must not be recorded for the day of the hold.
  const keepsDate = !allowChanges || note.dateWasGiven;
  const { dataset, factFamily, parserVersion, channel, dependsOn } = run;
  const { job: _job, retryOf, ...parameters } = run.parameters;
  const firstAttempt = parameters.releases !== undefined && typeof retryOf === 'number' ? retryOf : run.id;
  const options: LoadOptions = {
    ...{ ...note.options, dataset, factFamily, parserVersion, channel, dependsOn },
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
    domain: domainOfRun(run),
    businessDate: keepsDate ? run.businessDate : undefined,
    retryOf: keepsDate && !('cursorName' in Object(source)) ? firstAttempt : undefined,
    parameters: { ...parameters, ...given.parameters, releases: id },
    force: true,
  };
  const checks = (error?.details.checks ?? []) as string[];
  const inspected = { ...note.released, [held.table as string]: { counts: note.counts, checks } };
  return { options, releases: { run: id, digest: allowChanges ? undefined : note.digest, inspected } };
}

/**
 * Refuses a release that would load something other than what was held. The delivery is held again for a reason that nobody
 * has seen: a hold ends a load before its assertions run, and before its child tables are loaded.
 */
export async function judgeRelease(
  load: OpenLoad,
  loads: readonly OpenLoad[],
  outcome: LoadOutcome,
): Promise<LoadOutcome> {
  const whole = wholeOf(load, loads);
  const { releases, source } = whole.plan;
  if (!releases) return outcome;
  const { run, digest, inspected } = releases;
  const refuse = (change: string, mayBeAllowed: boolean = false): never => {
    const allow = mayBeAllowed
      ? advise` For a source that changes all the time, pass ${remedy.option('allowChanges', true)}.`
      : '';
    throw new RedError(
      'DELIVERY_CHANGED',
      advise`${load.plan.subject} is not what run ${run} held: ${change}. History is unchanged. Load it as usual and, if it is held again, release that run.${allow}`,
      { details: { run } },
    );
  };
  if (digest !== undefined && digest !== digestOfDelivery(whole))
    refuse('its content has changed, or is read in another way', !source.fileName);

  const heldAgain = outcome.reasons.length > 0 ? { ...outcome, record: undefined } : outcome;
  const { name } = load.plan.table;
  if (!Object.hasOwn(inspected, name)) return heldAgain;
  const { counts: held, checks } = inspected[name] as Release['inspected'][string];

  // The same content can have another effect, if history or the definition has changed since.
  const limit = digest === undefined ? allowedGrowth : 1;
  const [{ ended }, { rejected }] = [await outcome.effects(), outcome.counts];
  if (ended > limit * held.deleted) refuse(`it would now end ${ended} keys instead of ${held.deleted}`);
  if (rejected > limit * held.rejected)
    refuse(`${rejected} of its records are now rejected instead of ${held.rejected}`);
  return outcome.checks.every((check) => checks.includes(check)) ? outcome : heldAgain;
}
