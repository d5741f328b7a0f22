import { setTimeout } from 'node:timers/promises';
import { tablesOf } from '../model/judge-health.js';
import { blocked } from '../model/mirror-errors.js';
import { publicationOf } from '../model/mirror-record.js';
import { needsSnapshot } from '../model/plan-tables.js';
import type { Position } from '../model/position.js';
import { sizes } from '../model/sizes.js';
import { isSame } from '../model/source-table.js';
import { createPublication, dropPublication, publishTables, readPublication } from '../source/publication.js';
import { readSourceTables } from '../source/read-source-tables.js';
import { dropSlot } from '../source/slot.js';
import { openSnapshot, type Snapshot } from '../source/snapshot.js';
import { flushWal, nextTransaction } from '../source/transactions.js';
import { chooseTables } from './choose-tables.js';
import { followStream } from './follow-stream.js';
import { hasSlot } from './has-slot.js';
import { loadSnapshot } from './load-snapshot.js';
import { type MirrorRun, save } from './mirror-run.js';
import { takeInTables } from './take-in-tables.js';
import type { SourceWatcher } from './watch-source.js';

// A mirror from top to bottom. It follows the stream until the source's catalogue changes. Then it takes a snapshot,
// follows the stream exactly up to that, loads what the WAL could not tell, and goes on.

const waitingNotice = 'A snapshot waits for open transactions or for maintenance in the source.';
/** In milliseconds. A stream does not pause for a snapshot for longer than this. */
const longestWait = 60_000;

/** Returns only with `once`, when history has all that was committed at the start. */
export async function followSource(run: MirrorRun, watcher: SourceWatcher): Promise<void> {
  /** After a snapshot has failed, the next waits for this time, and until the transactions before this one have ended. */
  let retry: { maxWait: number; time: number; transaction: bigint } | undefined;
  let announced: unknown;
  for (;;) {
    const isNew = !(await hasSlot(run));
    if (isNew) await startSlot(run);
    else await resumeTables(run);
    watcher.changedAt = undefined;
    if (isNew && run.once) return;

    const { tables } = tablesOf(run.record.setup);
    if (!run.once && !isSame(announced, tables)) run.report({ type: 'following', tables });
    announced = tables;
    const now = run.once ? await flushWal(run.control) : undefined;
    await followStream(run, (): Position | undefined => {
      if (watcher.error) throw watcher.error;
      const mayTry = !retry || (performance.now() >= retry.time && watcher.oldestOpen >= retry.transaction);
      return now ?? (mayTry ? watcher.changedAt : undefined);
    });

    if (!(await hasSlot(run))) continue;
    await resumeTables(run);
    const sources = await readSourceTables(run.control, run.server, run.record.setup);
    const maxWait = retry?.maxWait ?? sizes.snapshotWait;
    const isDone =
      !needsSnapshot(run.record.setup.tables, sources) ||
      (await takeSnapshot(run, run.once ? undefined : maxWait));
    if (isDone && run.once) return;
    retry = isDone
      ? undefined
      : {
          maxWait: Math.min(2 * maxWait, longestWait),
          time: performance.now() + maxWait,
          transaction: await nextTransaction(run.control),
        };
  }
}

/** Applies this call's options to the tables as they were at the stored position. */
async function resumeTables(run: MirrorRun): Promise<void> {
  const { tables } = run.record.setup;
  const setup = await takeInTables(
    run,
    tables.map(({ source }) => source),
    'stream',
  );
  if (!isSame(setup, run.record.setup)) await save(run, { setup });
}

/** A table must be published before the snapshot that starts it. */
async function publishChosen(run: MirrorRun): Promise<boolean> {
  const { control, server, record } = run;
  if (record.setup.choices.publication !== undefined) return true;
  const { tables } = await chooseTables(run, record, await readSourceTables(control, server, record.setup));
  const chosen = tables.filter(({ name }) => name !== undefined).map(({ source }) => source);
  const isDone = await publishTables(control, record.setup.slot as string, chosen);
  if (!isDone) run.report({ type: 'notice', message: waitingNotice });
  return isDone;
}

/** Makes the slot anew, and loads the snapshot at which it begins. */
async function startSlot(run: MirrorRun): Promise<void> {
  const { control } = run;
  const { setup } = run.record;
  const [slot, name] = [setup.slot as string, publicationOf(setup) as string];
  // A slot can only read with a publication that is older than itself.
  if (name === slot && !(await readPublication(control, name))) await createPublication(control, name);
  if (name !== slot) await dropPublication(control, slot);
  for (; ; await setTimeout(sizes.retryDelay)) {
    await dropSlot(control, slot);
    if (!(await publishChosen(run))) continue;
    const publication = await readPublication(control, name);
    if (!publication) throw blocked(`The source has no publication "${name}" any more. Have it made again`);
    const snapshot = (await waitForSnapshot(run, { slot })) as Snapshot;
    const loading = loadSnapshot(run, snapshot, { publicationOid: publication.oid });
    if (await loading.finally(snapshot.connection.close)) return;
  }
}

/** False if open transactions or another change of a table were in the way. */
async function takeSnapshot(run: MirrorRun, maxWait: number | undefined): Promise<boolean> {
  const snapshot = (await publishChosen(run)) && (await waitForSnapshot(run, { maxWait }));
  if (!snapshot) return false;
  try {
    await followStream(run, () => snapshot.position);
    return await loadSnapshot(run, snapshot);
  } finally {
    await snapshot.connection.close();
  }
}

async function waitForSnapshot(
  run: MirrorRun,
  options: { slot?: string; maxWait?: number | undefined },
): Promise<Snapshot | undefined> {
  const notify = (): void => run.report({ type: 'notice', message: waitingNotice });
  const timer = globalThis.setTimeout(notify, 5000);
  const snapshot = await openSnapshot(run.url, { ...options, signal: run.signal }).finally(() =>
    clearTimeout(timer),
  );
  if (!snapshot) notify();
  return snapshot;
}
