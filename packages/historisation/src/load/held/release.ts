import { type Database, migrate, RedError, type Source, type Table } from '@red/core';
import { advise, checkInput, invalidOptions, remedy } from '@red/core/internal';
import { z } from 'zod';
import { historyFormat } from '../../store/postgres/history-format.js';
import type { LoadOutcome } from '../finish/end-run.js';
import { domainOfRun } from '../plan/describe-run.js';
import type { LoadOptions } from '../plan/load-options.js';
import type { Release } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import { digestOfDelivery, type HeldNote } from './held-note.js';
import { findHeldRun, type HeldRun } from './held-runs.js';

/** With `allowChanges`, a source may end and reject this many times what the held delivery did. */
const allowedGrowth = 1.1;

const optionsSchema = z.object({ release: z.int32().positive(), allowChanges: z.boolean().optional() });

/** Fails unless the run is held, and can still be released. */
export async function findReleasable(
  db: Database,
  id: number,
  allowChanges: boolean | undefined,
): Promise<HeldRun & { note: HeldNote }> {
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
  return { ...held, note };
}

/** The options under which a load repeats a held run: with its date, its place within that date, and its labels. */
export async function optionsOfRelease(
  db: Database,
  table: Table,
  source: Source,
  { release, allowChanges, ...given }: LoadOptions,
): Promise<{ readonly options: LoadOptions; readonly releases: Release }> {
  const id = checkInput(optionsSchema, { release, allowChanges }, 'The options of the release').release;
  const { run, note, error } = await findReleasable(db, id, allowChanges);
  if (run.table !== table.name)
    throw invalidOptions(`Run ${id} is a load of table "${run.table}", not of "${table.name}"`);

  // Rows that may have changed since are today's, and must not be recorded for the day of the hold.
  const keepsDate = !allowChanges || note.dateWasGiven;
  const { dataset, factFamily, parserVersion, channel, dependsOn } = run;
  const { job: _job, retryOf: _retryOf, ...parameters } = run.parameters;
  const options: LoadOptions = {
    ...{ ...note.options, dataset, factFamily, parserVersion, channel, dependsOn },
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
    domain: domainOfRun(run),
    businessDate: keepsDate ? run.businessDate : undefined,
    retryOf: keepsDate && !('cursorName' in Object(source)) ? id : undefined,
    parameters: { ...parameters, ...given.parameters, releases: id },
    force: true,
  };
  const checks = (error?.details.checks ?? []) as string[];
  return {
    options,
    releases: { run: id, digest: allowChanges ? undefined : note.digest, counts: note.counts, checks },
  };
}

/** Refuses a release that would load something other than what was held. Call it before the load commits. */
export async function checkRelease(load: OpenLoad, outcome: LoadOutcome): Promise<void> {
  const { releases, subject, source } = load.plan;
  if (!releases) return;
  const { run, digest, counts: held } = releases;
  const refuse = (change: string, mayBeAllowed: boolean = false): never => {
    const allow = mayBeAllowed
      ? advise` For a source that changes all the time, pass ${remedy.option('allowChanges', true)}.`
      : '';
    throw new RedError(
      'DELIVERY_CHANGED',
      advise`${subject} is not what run ${run} held: ${change}. History is unchanged. Load it as usual and, if it is held again, release that run.${allow}`,
      { details: { run } },
    );
  };
  if (digest !== undefined && digest !== digestOfDelivery(load))
    refuse('its content has changed, or is read in another way', !source.fileName);

  // The same content can have another effect, if history or the definition has changed since.
  const limit = digest === undefined ? allowedGrowth : 1;
  const [{ ended }, { rejected }] = [await outcome.effects(), outcome.counts];
  if (ended > limit * held.deleted) refuse(`it would now end ${ended} keys instead of ${held.deleted}`);
  if (rejected > limit * held.rejected)
    refuse(`${rejected} of its records are now rejected instead of ${held.rejected}`);
}
