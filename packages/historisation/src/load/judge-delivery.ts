import { compareText } from '@red/core';
import type { Counts } from '../storage/records.js';
import { type Damage, holdReasons } from './hold-reasons.js';
import { countEnded, countEndedSince, endMissingKeys, findMissingKeys } from './missing-keys.js';
import type { OpenLoad } from './open-load.js';
import type { Scan } from './scan-delivery.js';

const undamaged: Damage = { keyless: 0, cutOff: false };

/**
 * Says why a delivery that has been read looks broken. Unless that holds it, it ends the keys that a full delivery
 * lacks, and gives their number.
 */
export async function judgeDelivery(
  scan: Scan,
  { run: { group }, replacedAt }: OpenLoad,
  read: Counts,
  recognised: number,
): Promise<{ readonly reasons: string[]; readonly ended: number }> {
  const { plan, run, ledger } = scan;
  const missing = await findMissingKeys(scan, recognised, read.deleted);
  const mayLack = run.scope && (missing.keys.length > 0 || replacedAt);
  const damage = mayLack
    ? { keyless: ledger.keylessRejects(), cutOff: await looksCutOff(scan, group) }
    : undamaged;

  // One that keeps an earlier place ends no key that a later delivery has, so only its effect tells how many it ends.
  if (mayLack && run.arrival) {
    const ended = await endMissingKeys(scan, missing.keys);
    const ending = await countEndedSince(scan, replacedAt ?? run.stamp);
    return { reasons: holdReasons(plan, read, ending, damage), ended };
  }
  const ending = damage.keyless > 0 || damage.cutOff ? await countEnded(scan, read.deleted) : missing;
  const reasons = holdReasons(plan, read, ending, damage);
  return { reasons, ended: reasons.length > 0 && !plan.force ? 0 : await endMissingKeys(scan, missing.keys) };
}

/** Compares a file of lines with the one that it replaces, else with the one before it, else with the next. */
async function looksCutOff({ extract, stores, domain, run }: Scan, group: number): Promise<boolean> {
  if (extract.hasFinalLineEnd?.() !== false) return false;
  const files = (await stores.control.list({ domain }))
    .filter(({ mode, reading }) => mode === 'full' && reading?.finalLineEnd !== undefined)
    .sort((left, right) => compareText(left.date, right.date));
  const standing = files.filter(({ reversedBy }) => !reversedBy);
  const forerunner =
    files.findLast((record) => record.group === group) ??
    standing.findLast(({ date }) => date <= run.date) ??
    standing[0];
  return forerunner?.reading?.finalLineEnd === true;
}
