import type { Database, Transaction } from '@red/core';
import { heartbeatMilliseconds, maxSilenceMilliseconds, type Pulse } from './liveness.js';
import { beat } from './postgres/pulses.js';
import { runStoreOf } from './store-of.js';
import { mayStillRun } from './this-process.js';

/** The runs that this handle is working on, each with its next heartbeat. */
function watched(db: Database): Map<number, NodeJS.Timeout | undefined> {
  return db.slot('registry/watched', () => new Map());
}

export function watch(db: Database, id: number): void {
  if (db.kind === 'memory' || db.engine === 'embedded') {
    watched(db).set(id, undefined);
    return;
  }
  const next = async (): Promise<void> => {
    const running = await beat(db, id).catch(({ code }) => code !== 'DATABASE_CLOSED');
    if (running && watched(db).has(id)) watch(db, id);
    else unwatch(db, id);
  };
  watched(db).set(id, setTimeout(next, heartbeatMilliseconds).unref());
}

export function unwatch(db: Database, id: number): void {
  clearTimeout(watched(db).get(id));
  watched(db).delete(id);
}

/** The running runs that have a process, split by whether it is still at work. */
export async function takePulses(tx: Transaction): Promise<{ alive: Pulse[]; dead: number[] }> {
  const alive: Pulse[] = [];
  const dead: number[] = [];
  for (const pulse of await runStoreOf(tx).pulses()) {
    const isRecent = pulse.silentMilliseconds <= maxSilenceMilliseconds;
    if (watched(tx.db).has(pulse.id) || pulse.claimed || (isRecent && mayStillRun(tx.db, pulse)))
      alive.push(pulse);
    else dead.push(pulse.id);
  }
  return { alive, dead };
}
