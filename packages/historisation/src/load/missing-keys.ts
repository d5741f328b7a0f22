import { nextMicrosecond, throwIfCancelled } from '@red/core/internal';
import { inBatches, overlapping } from '../model/batches.js';
import { sizes } from '../model/sizes.js';
import { absence } from '../model/timeline/key-history.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { gone, unmatchable } from './fingerprints/fingerprint.js';
import { KeyMarks, mark } from './fingerprints/key-marks.js';
import { type Ending, maxEndedShare } from './hold-reasons.js';
import type { Scan } from './scan-delivery.js';

/** The figures are exact wherever the share of ended keys could hold the delivery. */
interface MissingKeys extends Ending {
  /** The keys that a full delivery lacks and on which its silence may have an effect. */
  readonly keys: readonly number[];
}

export async function findMissingKeys(
  scan: Scan,
  recognised: number,
  markedDeleted: number,
): Promise<MissingKeys> {
  const { stores, marks, run, domain, fingerprints, isFirstRun } = scan;
  if (scan.plan.endsMissing && !run.scope && !isFirstRun) return countEnded(scan, markedDeleted);
  if (!run.scope || isFirstRun) return { keys: [], alive: 0, ended: 0, lacking: 0 };

  // A recognised key is alive, so with few candidates left there is no need to count.
  if (fingerprints?.knowsAllKeys) {
    const keys = marks.having(mark.candidate, mark.met);
    const ended = keys.length + markedDeleted;
    const alive = recognised - scan.ledger.counts().duplicate;
    if (ended <= maxEndedShare * alive) return { keys, alive, ended, lacking: keys.length };
  }

  const [{ keys, ...ending }, corrected] = await Promise.all([
    countEnded(scan, markedDeleted),
    stores.control.touchedKeys({ domain, correctedAfter: run.scope.from }),
  ]);
  for (const bsk of [...keys, ...keysIn(corrected)]) marks.add(bsk, mark.candidate);
  return { keys: marks.having(mark.candidate, mark.met), ...ending };
}

/** Sets a full delivery against the keys that were alive on its date just before its run. */
export async function countEnded(
  { layout, stores, marks, run, domain, comparison, plan }: Scan,
  markedDeleted: number,
): Promise<MissingKeys> {
  const seen = new KeyMarks();
  const keys: number[] = [];
  let alive = 0;
  function take(bsk: number): void {
    if (seen.add(bsk, mark.candidate) !== 0) return;
    alive++;
    if ((marks.get(bsk) & mark.met) === 0) keys.push(bsk);
  }
  if (comparison) comparison.missing.forEach(take);
  else if (run.scope || plan.endsMissing)
    await stores.history.forEachKeyAlive(domain, layout.time.witness(run.date), run.stamp, take);
  return {
    keys,
    alive: comparison?.alive ?? alive,
    ended: keys.length + markedDeleted,
    lacking: keys.length,
  };
}

/** The keys that were alive on a full delivery's date just before a stamp, and are not once it is written. */
export async function countEndedSince(
  { layout, stores, marks, run, domain }: Scan,
  before: string,
): Promise<Ending> {
  const within = layout.time.witness(run.date);
  const seen = new KeyMarks();
  let [alive, ended, lacking] = [0, 0, 0];
  await stores.history.forEachKeyAlive(domain, within, nextMicrosecond(run.stamp), (bsk) => {
    seen.add(bsk, mark.met);
  });
  await stores.history.forEachKeyAlive(domain, within, before, (bsk) => {
    const had = seen.add(bsk, mark.candidate);
    if (had & mark.candidate) return;
    alive++;
    if (had & mark.met) return;
    ended++;
    if ((marks.get(bsk) & mark.met) === 0) lacking++;
  });
  return { alive, ended, lacking };
}

/** States that these keys are absent, and gives the number that this ended. */
export async function endMissingKeys(
  { layout, history, run, log, signal }: Scan,
  keys: readonly number[],
): Promise<number> {
  const incomingStatements = [absence(layout.time.scope(run.date), run.date)];
  let ended = 0;
  const end = (batch: readonly number[]): Promise<void> => {
    throwIfCancelled(signal);
    return history.write(
      batch.map((bsk) => ({ bsk, incomingStatements })),
      ({ bsk }, _believed, { changed, storedStatements }) => {
        if (changed.length > 0) ended++;
        log?.add(bsk, storedStatements.length > 0 ? unmatchable : gone);
      },
    );
  };
  await overlapping(inBatches(keys, sizes.writeBatch), end);
  return ended;
}
