import { foldName } from '@red/core/internal';
import { type Reject, type ReplayOptions, replayRejects } from '@red/historisation';
import type { Assignment } from '../flag-values.js';
import { loadListing } from '../output/describe-runs.js';
import { describeCounts, describeNames } from '../output/describe-values.js';
import { usageError } from '../session/explain-error.js';
import { findTableToChange } from '../session/find-table.js';
import type { Session } from '../session/session.js';
import { findRun } from './runs.js';

interface ReplayFlags {
  readonly line?: number;
  readonly set?: readonly Assignment[];
  readonly unset?: readonly string[];
  readonly nullMarker?: string;
  readonly formats?: ReplayOptions['formats'];
  readonly discard?: boolean;
}

export async function replay(session: Session, flags: ReplayFlags, id: string): Promise<void> {
  if ((flags.set || flags.unset) && flags.line === undefined)
    throw usageError('Say which reject to fix: pass --line with its line from `red rejects`.');
  const db = await session.openToChange();
  const run = await findRun(db, Number(id));
  if (run.table === undefined) throw usageError(`Run ${run.id} is not a load, and has no rejects.`);

  const result = await replayRejects(db, await findTableToChange(session, db, run.table), {
    run: run.id,
    fix(fields, { line }) {
      if (flags.line !== undefined && line !== flags.line) return undefined;
      return flags.discard ? 'discard' : fixedFields(fields, flags);
    },
    formats: flags.formats,
    user: session.user,
    signal: session.signal,
  });
  const { output } = session;
  if (flags.discard) output.say(`Run ${result.id} discarded rejects of run ${run.id}.`);
  else output.say(`Run ${result.id} replayed rejects of run ${run.id}: ${describeCounts(result.counts)}.`);
  if (result.counts.rejected > 0)
    output.say(`\`red rejects --run ${result.id}\` lists what was rejected again.`);
  await session.printForPrograms(result, loadListing([result]));
}

function fixedFields(fields: Reject['fields'], { set = [], unset = [], nullMarker }: ReplayFlags): object {
  const values = new Map(Object.entries(fields));
  const asDelivered = (given: string): string =>
    Object.keys(fields).find((name) => foldName(name) === foldName(given)) ?? given;
  for (const name of unset) {
    if (values.delete(asDelivered(name))) continue;
    throw usageError(
      `The reject has no field ${JSON.stringify(name)}, only ${describeNames([...values.keys()])}.`,
    );
  }
  for (const [name, value] of set) values.set(asDelivered(name), value === nullMarker ? null : value);
  return Object.fromEntries(values);
}
