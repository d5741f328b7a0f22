import { throwIfCancelled } from '@red/core';
import { inBatches, overlapping } from '../batches.js';
import { gone, unmatchable } from '../fingerprints/fingerprint.js';
import { KeyMarks, mark } from '../fingerprints/key-marks.js';
import { keysIn } from '../timeline/footprint.js';
import { absence } from '../timeline/key-history.js';
import { mostEndedShare } from './hold-reasons.js';
import type { Scan } from './scan-delivery.js';

interface MissingKeys {
  /** The keys that a full delivery lacks and on which its silence may have an effect. */
  readonly keys: readonly number[];
  /** How many keys were alive, and how many of them the delivery ends. Exact wherever that could hold it. */
  readonly alive: number;
  readonly ended: number;
}

export async function findMissingKeys(
  scan: Scan,
  recognised: number,
  markedDeleted: number,
): Promise<MissingKeys> {
  const { stores, marks, run, domain, fingerprints, isFirstRun } = scan;
  if (!run.scope || isFirstRun) return { keys: [], alive: 0, ended: 0 };

  // A recognised key is alive, so with few candidates left there is no need to count.
  if (fingerprints?.knowsAllKeys) {
    const keys = marks.having(mark.candidate, mark.met);
    const ended = keys.length + markedDeleted;
    const alive = recognised - scan.ledger.counts().duplicate;
    if (ended <= mostEndedShare * alive) return { keys, alive, ended };
  }

  const [{ keys, alive, ended }, corrected] = await Promise.all([
    countEnded(scan, run.stamp, markedDeleted),
    stores.control.touchedKeys({ domain, correctedAfter: run.scope.from }),
  ]);
  for (const bsk of [...keys, ...keysIn(corrected)]) marks.add(bsk, mark.candidate);
  return { keys: marks.having(mark.candidate, mark.met), alive, ended };
}

/** Sets a full delivery against the keys that were alive on its date just before a stamp. */
export async function countEnded(
  { layout, stores, marks, run, domain, comparison }: Scan,
  before: string,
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
  else if (run.scope)
    await stores.history.forEachKeyAlive(domain, layout.time.witness(run.date), before, take);
  return { keys, alive: comparison?.alive ?? alive, ended: keys.length + markedDeleted };
}

/** States that these keys are absent, and gives the number that this ended. */
export async function endMissingKeys(
  { history, run, log, signal }: Scan,
  keys: readonly number[],
): Promise<number> {
  const claims = run.scope ? [absence(run.scope, run.date)] : [];
  let ended = 0;
  const end = (batch: readonly number[]): Promise<void> => {
    throwIfCancelled(signal);
    return history.write(
      batch.map((bsk) => ({ bsk, claims })),
      ({ bsk }, _believed, { changed, evidence }) => {
        if (changed.length > 0) ended++;
        log?.add(bsk, evidence.length > 0 ? unmatchable : gone);
      },
    );
  };
  await overlapping(inBatches(keys, 1000), end);
  return ended;
}
