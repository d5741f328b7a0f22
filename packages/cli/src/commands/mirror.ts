import { inMemory, RedError, reword } from '@red/core';
import {
  type MirrorProgress,
  type MirrorSettings,
  type MirrorStatus,
  mirror,
  mirrorDefinitions,
  mirrorStatus,
  removeMirror,
} from '@red/mirror';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import type { Assignment } from '../flag-values.js';
import { definitionsModule } from '../output/definitions-module.js';
import { countOf, describeCounts, describeInstant, describeNames } from '../output/describe-values.js';
import { byLines } from '../output/print-listing.js';
import { loadProgressBar } from '../output/progress-bar.js';
import { mirrorListing } from '../output/status-listings.js';
import type { Session } from '../session/session.js';

interface MirrorFlags extends Omit<MirrorSettings, 'rename'> {
  readonly schema?: readonly string[];
  readonly rename?: readonly Assignment[];
  readonly maxLag?: number;
  readonly maxWal?: number;
  readonly once?: boolean;
  readonly print?: boolean;
  readonly status?: boolean;
  readonly remove?: boolean;
}

export async function runMirror(session: Session, flags: MirrorFlags, url: string): Promise<ExitCode> {
  const { signal, output, user } = session;
  if (flags.status) return showStatus(session, flags, url);
  if (flags.remove) return remove(session, flags, url);
  const settings = await settingsOf(session, flags);
  if (flags.print) return print(session, settings, url);

  const db = await session.openOrCreate('to load');
  const { once } = flags;
  const status = await mirror(db, url, {
    ...settings,
    once,
    user,
    signal,
    onProgress: await progressPrinter(session, !once),
  });
  output.say(
    once
      ? `The mirror "${status.mirror}" has caught up with ${countOf(status.tables.length, 'table')}.`
      : `The mirror "${status.mirror}" has stopped.`,
  );
  output.say('The source keeps WAL for it until it runs again, or until --remove.');
  await session.printForPrograms(status, statusListing([status]));
  return !once || status.state !== 'incomplete' ? exitCodes.done : exitCodes.attention;
}

async function settingsOf(session: Session, flags: MirrorFlags): Promise<MirrorSettings> {
  const { name, timeZone, publication, include, exclude, asText, personal, visible, rename, reset } = flags;
  const warehouse = await session.warehouse();
  const tables = warehouse && (await import('@red/automation/internal')).tablesToMirror(warehouse);
  return {
    ...{ name, timeZone, publication, include, exclude, asText, personal, visible, reset, tables },
    ...{ schemas: flags.schema, rename: rename && Object.fromEntries(rename) },
    ...{ maxLagSeconds: flags.maxLag, maxWalMegabytes: flags.maxWal },
  };
}

async function print(session: Session, settings: MirrorSettings, url: string): Promise<ExitCode> {
  const { output, signal } = session;
  const db = (await session.ifExisting(session.openToRead())) ?? inMemory();
  const definitions = await mirrorDefinitions(db, url, { ...settings, signal });
  for (const { table, reason } of definitions.leftOut) output.say(`${table} is left out. ${reason}`);
  await output.writeExact(
    session.flags.format === 'json'
      ? `${JSON.stringify(definitions, null, 2)}\n`
      : definitionsModule(definitions.tables),
  );
  return exitCodes.done;
}

async function showStatus(session: Session, { name }: MirrorFlags, url: string): Promise<ExitCode> {
  const all = await mirrorStatus(await session.openToChange(), { url, signal: session.signal });
  const found = all.filter((each) => name === undefined || each.mirror === name);
  if (found.length === 0)
    throw new RedError('MIRROR_NOT_FOUND', 'The warehouse has no such mirror of this database.');
  await session.printResult(found, statusListing(found));
  for (const { table, reason } of found.flatMap(({ leftOut }) => leftOut))
    session.output.say(`${table} is left out. ${reason}`);
  return found.every(({ state }) => state === 'up to date') ? exitCodes.done : exitCodes.attention;
}

function statusListing(mirrors: readonly MirrorStatus[]): ReturnType<typeof byLines> {
  const { header, rows } = mirrorListing(mirrors);
  return byLines(header, rows);
}

async function remove(session: Session, { name, schema }: MirrorFlags, url: string): Promise<ExitCode> {
  const { output, signal } = session;
  // Without a warehouse, the error names the slots that are left in the source.
  const db = (await session.ifExisting(session.openToChange())) ?? inMemory();
  const removed = await removeMirror(db, url, { name, schemas: schema, signal });
  output.say(`Removed the mirror "${removed.mirror}". Its history stays.`);
  if (!removed.isSameServer)
    output.say(
      `It followed another server. If that still runs, drop the slot and the publication ${removed.slot} there.`,
    );
  await session.printForPrograms(removed, byLines(['mirror', 'slot'], [[removed.mirror, removed.slot]]));
  return exitCodes.done;
}

/** A mirror that stays running writes a log, so its lines begin with the time. Its changes only show on a terminal. */
async function progressPrinter(
  session: Session,
  isLog: boolean,
): Promise<(progress: MirrorProgress) => void> {
  const { output } = session;
  const showProgress = await loadProgressBar(output);
  const say = (line: string): void =>
    output.say(isLog ? `${describeInstant(new Date().toISOString())}  ${line}` : line);
  let changes = 0;
  return (event) => {
    if (event.type === 'progress') showProgress(event.progress);
    else if (event.type === 'notice') say(event.message);
    else if (event.type === 'following')
      say(`Following ${describeNames(event.tables) || 'no table yet'}. Ctrl-C stops it.`);
    else if (event.type === 'retrying')
      say(`${reword(event.error, session.wording)} Trying again in ${Math.ceil(event.delay / 1000)} s.`);
    else {
      for (const { table, run, counts, businessDate } of event.loads) {
        if (event.type === 'changes') changes += counts.read;
        if (event.type === 'snapshot' || counts.rejected > 0 || !isLog)
          say(
            `Run ${run} loaded ${event.type === 'snapshot' ? 'a snapshot' : 'changes'} of ${table}: ${describeCounts(counts) || 'no rows'}.`,
          );
        if (isLog) output.showStatus(`${countOf(changes, 'change')}, up to ${describeInstant(businessDate)}`);
      }
    }
  };
}
