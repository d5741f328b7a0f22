import type { Database, Transaction } from '@red/core';
import { outerHandle } from '@red/core/internal';
import { type Heartbeat, heartbeatMilliseconds, maxSilenceMilliseconds } from './model/heartbeat.js';
import { mayStillRun } from './model/process-identity.js';
import { renewHeartbeat } from './store/postgres/heartbeats.js';
import { runStoreOf } from './store/store-of.js';

/** The runs that this handle is working on, each with the timer of its next heartbeat. */
function ownRuns(db: Database): Map<number, NodeJS.Timeout | undefined> {
  return db.slot('registry/own-runs', () => new Map(), { shared: true });
}

/** Only a server needs heartbeats, because no other process can open a folder or a database in memory. */
export function startHeartbeat(db: Database, id: number): void {
  if (db.kind === 'memory' || db.engine === 'embedded') {
    ownRuns(db).set(id, undefined);
    return;
  }
  const next = async (): Promise<void> => {
    // A run inside an application's transaction is not found before that commits, and nobody else sees it either.
    const running = await renewHeartbeat(outerHandle(db), id).catch(({ code }) => code !== 'DATABASE_CLOSED');
    if (running && ownRuns(db).has(id)) startHeartbeat(db, id);
    else stopHeartbeat(db, id);
  };
  ownRuns(db).set(id, setTimeout(next, heartbeatMilliseconds).unref());
}

export function stopHeartbeat(db: Database, id: number): void {
  clearTimeout(ownRuns(db).get(id));
  ownRuns(db).delete(id);
}

/** Splits the running runs into alive and dead. The result is not stored, so a run that was only slow can finish. */
export async function checkHeartbeats(tx: Transaction): Promise<{ alive: Heartbeat[]; dead: number[] }> {
  const alive: Heartbeat[] = [];
  const dead: number[] = [];
  for (const heartbeat of await runStoreOf(tx).heartbeats()) {
    const mayBeAlive =
      heartbeat.silentMilliseconds <= maxSilenceMilliseconds && mayStillRun(tx.db, heartbeat);
    if (heartbeat.isLocked || ownRuns(tx.db).has(heartbeat.id) || mayBeAlive) alive.push(heartbeat);
    else dead.push(heartbeat.id);
  }
  return { alive, dead };
}
