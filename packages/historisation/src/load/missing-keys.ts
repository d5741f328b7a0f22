import { throwIfCancelled } from '@red/core';
import { inBatches, overlapping } from '../batches.js';
import { gone, unmatchable } from '../fingerprints/fingerprint.js';
import { mark } from '../fingerprints/key-marks.js';
import { keysIn } from '../timeline/footprint.js';
import { absence } from '../timeline/key-history.js';
import { mostEndedShare } from './hold-reasons.js';
import type { Scan } from './scan-delivery.js';

export interface MissingKeys {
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
  const { layout, stores, marks, run, domain, fingerprints, isFirstRun } = scan;
  if (!run.scope || isFirstRun) return { keys: [], alive: 0, ended: 0 };

  // A recognised key is alive, so with few candidates left there is no need to count.
  if (fingerprints?.warm) {
    const keys = marks.having(mark.candidate, mark.met);
    const ended = keys.length + markedDeleted;
    const alive = recognised - scan.ledger.counts().duplicate;
    if (ended <= mostEndedShare * alive) return { keys, alive, ended };
  }

  const [alive, corrected] = await Promise.all([
    stores.history.keysAlive(domain, layout.time.witness(run.date), run.stamp),
    stores.control.touchedKeys({ domain, correctedAfter: run.scope.from }),
  ]);
  let ended = markedDeleted;
  for (const bsk of alive) if ((marks.add(bsk, mark.candidate) & mark.met) === 0) ended++;
  for (const bsk of keysIn(corrected)) marks.add(bsk, mark.candidate);
  return { keys: marks.having(mark.candidate, mark.met), alive: alive.length, ended };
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
